"""Blobs in S3, with their ages in PostgreSQL and a bounded copy on each machine that reads them.

A blob's row is written before its object and removed after it. So a crash leaves no object that
retention cannot find, and the row's lock orders an upload against a delete.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shokado.functions.stores.backends import database
from shokado.functions.stores.blobs import DIGEST, make_folder, missing_blob, refusing_a_full_disk
from shokado.functions.stores.bucket import bucket
from shokado.functions.stores.database import marks
from shokado.functions.stores.local_folders import copies_folder, keep_tidy, keep_within
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

# A path that was just handed out must last until its reader has opened it.
IN_USE_S = 60
ROWS_PER_PAGE = 500
DELETES_AT_ONCE = 16


class S3Blobs:
    def __init__(self) -> None:
        self._bucket = bucket()
        keep_tidy()

    def put(self, file: Path, digest: str) -> float | None:
        key, now = _key(digest), time.time()
        insert = "INSERT INTO blobs VALUES (?, ?) ON CONFLICT (digest) DO"
        if not (is_new := database().write(f"{insert} NOTHING", (digest, now))):
            database().write(f"{insert} UPDATE SET stored_at = excluded.stored_at", (digest, now))
        if self._bucket.size(key) != file.stat().st_size:
            self._bucket.write(key, file)
        with _new_copy(digest) as draft:
            shutil.move(file, draft)
        return now if is_new else None

    def take_back(self, digest: str, stored_at: float) -> None:
        with database().transaction(lock=None) as transaction:
            query = "DELETE FROM blobs WHERE digest = ? AND stored_at = ?"
            if transaction.write(query, (digest, stored_at)):
                self._remove(digest)

    def local_path(self, digest: str) -> Path:
        key, path = _key(digest), copies_folder() / digest
        if not _renewed(path):
            with _one_download(digest):
                if not _renewed(path):
                    self._download(key, digest)
        return path

    def touch(self, digest: str) -> None:
        key, renew = _key(digest), "UPDATE blobs SET stored_at = ? WHERE digest = ?"
        if not database().write(renew, (time.time(), digest)) or self._bucket.size(key) is None:
            raise missing_blob()

    def stored_before(self, moment: float) -> Iterator[str]:
        last = (0.0, "")
        while rows := database().read(
            """SELECT stored_at, digest FROM blobs
            WHERE stored_at < ? AND (stored_at, digest) > (CAST(? AS DOUBLE PRECISION), ?)
            ORDER BY stored_at, digest LIMIT ?""",
            (moment, *last, ROWS_PER_PAGE),
        ):
            yield from (row["digest"] for row in rows)
            last = (rows[-1]["stored_at"], rows[-1]["digest"])

    def postpone(self, digests: Sequence[str], until: float) -> None:
        rows = _unlocked(digests)
        database().write(f"UPDATE blobs SET stored_at = ? WHERE {rows}", (until, *digests, until))

    def delete(self, *digests: str, if_stored_before: float | None = None) -> None:
        before = float("inf") if if_stored_before is None else if_stored_before
        with database().transaction(lock=None) as transaction:
            rows = transaction.read(
                f"DELETE FROM blobs WHERE {_unlocked(digests)} RETURNING digest", (*digests, before)
            )
            with ThreadPoolExecutor(DELETES_AT_ONCE) as pool:
                list(pool.map(self._remove, [row["digest"] for row in rows]))

    def _remove(self, digest: str) -> None:
        self._bucket.delete(_key(digest))
        (copies_folder() / digest).unlink(missing_ok=True)

    def _download(self, key: str, digest: str) -> None:
        found = hashlib.sha256()
        with _new_copy(digest) as draft, draft.open("xb") as out:
            for chunk in self._bucket.read(key):
                found.update(chunk)
                out.write(chunk)
            if found.hexdigest() != digest:
                raise Refusal(
                    "unavailable",
                    "The stored file does not match its hash.",
                    f"Try again. If it goes on, delete {key} from the bucket and upload it again.",
                )
            # After a power cut, a copy that has its name must also have its content.
            out.flush()
            os.fsync(out.fileno())


def _key(digest: str) -> str:
    if not DIGEST.fullmatch(digest):
        raise missing_blob()
    return f"blobs/v1/{digest[:2]}/{digest}"


def _unlocked(digests: Sequence[str]) -> str:
    """Those stored before a moment, less any that an upload or another worker is changing."""
    return f"""digest IN (SELECT digest FROM blobs
        WHERE digest IN ({marks(digests)}) AND stored_at < ? FOR UPDATE SKIP LOCKED)"""


def _renewed(path: Path) -> bool:
    """Whether there is a copy. One that a power cut has left empty is none."""
    try:
        os.utime(path)
        return path.stat().st_size > 0 or path.name == hashlib.sha256().hexdigest()
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _new_copy(digest: str) -> Iterator[Path]:
    """Yields a draft to fill. A reader sees all of the copy or none."""
    draft = copies_folder() / f"draft-{uuid.uuid4().hex}"
    try:
        with refusing_a_full_disk():
            make_folder(draft.parent)
            yield draft
            size = draft.stat().st_size
            os.utime(draft)
            draft.replace(draft.with_name(digest))
    finally:
        draft.unlink(missing_ok=True)
    keep_within(draft.parent, settings().s3_local_bytes, size, IN_USE_S)


@contextlib.contextmanager
def _one_download(digest: str) -> Iterator[None]:
    """The decoders of one video all want it at once."""
    with refusing_a_full_disk():
        make_folder(locks := copies_folder() / "locks")
        lock = (locks / digest[:3]).open("w")
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
