"""Hash banks: the PDQ hashes of known pictures. No picture is kept.

An entry names its `source`, such as the task in which it was blocked, so that reversing that
decision takes out exactly what it put in. Removed entries stay on record.
"""

import functools
import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shokado.functions.stores.backends import database, existing_database
from shokado.functions.stores.database import Database, Transaction
from shokado.specs.policies import Category, Name
from shokado.specs.refusals import Refusal
from shokado.specs.validation import parse

DEFAULT_CATEGORY = "known-content"
_WORDS = 16
_ONE_BIT_OFF = np.array([0, *(1 << bit for bit in range(16))], np.uint16)
# After a change, one request builds the new index and the others wait for it.
_indexing = threading.Lock()


@dataclass(frozen=True)
class Entry:
    id: int
    bank: str
    category: str
    pdq: str
    source: str
    added_at: str


class _Destination(BaseModel):
    bank: Name
    category: Category
    source: str = Field(max_length=500)


def add(
    bank: str,
    hashes: Iterable[str],
    category: str = DEFAULT_CATEGORY,
    source: str = "",
    tx: Transaction | None = None,
) -> int:
    """Add hashes of 64 hex digits, and say how many were new. With `tx`, in its commit."""
    parse(_Destination, {"bank": bank, "category": category, "source": source})
    rows = [(bank, category, _checked(pdq), source, _now()) for pdq in hashes]
    insert = """INSERT INTO bank_entries (bank, category, pdq, source, added_at)
        VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"""
    return _change(insert, rows, tx)


def remove(
    bank: str, ids: Sequence[int] = (), source: str | None = None, tx: Transaction | None = None
) -> int:
    """Take out entries by id, or all from one source, and say how many."""
    update = "UPDATE bank_entries SET removed_at = ? WHERE bank = ? AND removed_at IS NULL AND"
    if source is not None:
        return _change(f"{update} source = ?", [(_now(), bank, source)], tx)
    return _change(f"{update} id = ?", [(_now(), bank, one) for one in ids], tx)


def entries(bank: str | None = None) -> list[Entry]:
    query = """SELECT id, bank, category, pdq, source, added_at FROM bank_entries
        WHERE removed_at IS NULL AND bank = coalesce(?, bank) ORDER BY id"""
    stored = existing_database()
    return [Entry(*row) for row in stored.read(query, (bank,))] if stored else []


class Index:
    """Exact search within 31 bits that reads about 0.4% of the entries.

    Two hashes that differ in at most 31 of 256 bits differ in at most one bit of at least one of
    their sixteen 16-bit words, so only the entries that nearly share a word are compared.
    """

    def __init__(self, found: list[Entry], revision: int) -> None:
        self.entries, self.revision = found, revision
        self._words = _as_words("".join(entry.pdq for entry in found))
        self._order = np.argsort(self._words.T, axis=1, kind="stable")
        self._sorted = np.take_along_axis(self._words.T, self._order, axis=1)

    def near(self, pdq: str, distance: int) -> list[tuple[Entry, int]]:
        query = _as_words(pdq)[0]
        candidates: list[int] = []
        for word, order, ordered in zip(query, self._order, self._sorted, strict=True):
            probes = word ^ _ONE_BIT_OFF
            starts, ends = ordered.searchsorted(probes), ordered.searchsorted(probes, "right")
            for start, end in zip(starts[starts < ends], ends[starts < ends], strict=True):
                candidates += order[start:end].tolist()
        rows = np.unique(np.array(candidates, np.intp))
        differing = np.unpackbits((self._words[rows] ^ query).view(np.uint8), axis=1).sum(axis=1)
        close = np.flatnonzero(differing <= distance)
        return [(self.entries[rows[i]], int(differing[i])) for i in close]


def index() -> Index:
    """The banks as they are now: the revision is read on every call."""
    stored = existing_database()
    latest = stored.read("SELECT revision, changed_at FROM bank_revision")[0] if stored else (0, "")
    with _indexing:
        return _index_at(stored, *latest)


@functools.lru_cache(maxsize=1)
def _index_at(stored: Database | None, revision: int, changed_at: str) -> Index:
    return Index(entries(), revision)


def _change(statement: str, rows: Sequence[tuple[object, ...]], tx: Transaction | None) -> int:
    if tx is None:
        with database().transaction("banks") as own:
            return _change(statement, rows, own)
    if changed := tx.write_many(statement, rows):
        tx.write("UPDATE bank_revision SET revision = revision + 1, changed_at = ?", (_now(),))
    return changed


def _checked(pdq: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", pdq):
        raise Refusal("bad_request", "A PDQ hash is 64 hex digits.", "Correct or drop that line.")
    return pdq.lower()


def _as_words(hex_digits: str) -> NDArray[np.uint16]:
    return np.frombuffer(bytes.fromhex(hex_digits), np.uint16).reshape(-1, _WORDS)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
