"""Hash banks: the PDQ hashes of known pictures, in SQLite. No picture is kept.

An entry names its `source`, such as the task in which it was blocked, so that reversing that
decision takes out exactly what it put in. Removed entries stay on record.
"""

import contextlib
import functools
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shokado.functions.moderation.folder import moderation_folder
from shokado.specs.policies import Category, Name
from shokado.specs.refusals import Refusal
from shokado.specs.validation import parse

BANK_FORMAT = 1
DEFAULT_CATEGORY = "known-content"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, bank TEXT NOT NULL, category TEXT NOT NULL,
    pdq TEXT NOT NULL, source TEXT NOT NULL, added_at TEXT NOT NULL, removed_at TEXT);
CREATE UNIQUE INDEX IF NOT EXISTS live ON entries (bank, source, pdq, category)
    WHERE removed_at IS NULL;
CREATE TABLE IF NOT EXISTS changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL);
PRAGMA user_version = {BANK_FORMAT};
COMMIT;
"""
_WORDS = 16
_ONE_BIT_OFF = np.array([0, *(1 << bit for bit in range(16))], np.uint16)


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
    bank: str, hashes: Iterable[str], category: str = DEFAULT_CATEGORY, source: str = ""
) -> int:
    """Add hashes of 64 hex digits, and say how many were new."""
    parse(_Destination, {"bank": bank, "category": category, "source": source})
    rows = [(bank, category, _checked(pdq), source, _now()) for pdq in hashes]
    insert = "INSERT OR IGNORE INTO entries (bank, category, pdq, source, added_at)"
    return _change(f"{insert} VALUES (?, ?, ?, ?, ?)", rows)


def remove(bank: str, ids: Sequence[int] = (), source: str | None = None) -> int:
    """Take out entries by id, or all from one source, and say how many."""
    update = "UPDATE entries SET removed_at = ? WHERE bank = ? AND removed_at IS NULL AND"
    if source is not None:
        return _change(f"{update} source = ?", [(_now(), bank, source)])
    return _change(f"{update} id = ?", [(_now(), bank, one) for one in ids])


def entries(bank: str | None = None) -> list[Entry]:
    if not _path().exists():
        return []
    with _database() as db:
        rows = db.execute(
            "SELECT id, bank, category, pdq, source, added_at FROM entries"
            " WHERE removed_at IS NULL AND bank = coalesce(?, bank) ORDER BY id",
            (bank,),
        )
        return [Entry(*row) for row in rows]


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
    if not _path().exists():
        return _index_at(_path(), 0, "")
    with _database() as db:
        latest = db.execute("SELECT revision, at FROM changes ORDER BY 1 DESC LIMIT 1").fetchone()
    return _index_at(_path(), *(latest or (0, "")))


@functools.lru_cache(maxsize=1)
def _index_at(path: Path, revision: int, changed_at: str) -> Index:
    return Index(entries(), revision)


def _change(statement: str, rows: Sequence[tuple[object, ...]]) -> int:
    with _database() as db, db:
        changed = max(db.executemany(statement, rows).rowcount, 0)
        if changed:
            db.execute("INSERT INTO changes (at) VALUES (?)", (_now(),))
        return changed


@contextlib.contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    try:
        _path().parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(_path(), timeout=30)) as db:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found == 0:
                db.executescript(_SCHEMA)
            elif found != BANK_FORMAT:
                raise sqlite3.DatabaseError(f"they have format {found}, not {BANK_FORMAT}")
            yield db
    except (sqlite3.Error, OSError) as error:
        raise Refusal(
            "unavailable",
            f"The hash banks cannot be used: {getattr(error, 'strerror', error)}.",
            "Restore banks.sqlite3 in the moderation folder, or use the release that wrote it.",
        ) from None


def _checked(pdq: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", pdq):
        raise Refusal("bad_request", "A PDQ hash is 64 hex digits.", "Correct or drop that line.")
    return pdq.lower()


def _as_words(hex_digits: str) -> NDArray[np.uint16]:
    return np.frombuffer(bytes.fromhex(hex_digits), np.uint16).reshape(-1, _WORDS)


def _path() -> Path:
    return moderation_folder() / "banks.sqlite3"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
