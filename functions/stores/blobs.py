"""Uploaded files, stored once by content hash."""

import contextlib
import errno
import functools
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

DIGEST = re.compile(r"[0-9a-f]{64}")


class Blobs(Protocol):
    def put(self, file: Path, digest: str) -> float | None:
        """Take over `file`, a finished temporary file in `spool_folder()`.

        On return the blob survives a power cut, so this waits for the disk. It gives the moment
        for `take_back`, or None where the blob was there already.
        """

    def take_back(self, digest: str, stored_at: float) -> None:
        """Undo a `put`, unless the blob has been stored or touched again since."""

    def local_path(self, digest: str) -> Path:
        """A path that decoders can open, or a `not_found` refusal."""

    def touch(self, digest: str) -> None:
        """Count the blob as stored just now, or refuse with `not_found`."""

    def stored_before(self, moment: float) -> Iterator[str]: ...

    def postpone(self, digests: Sequence[str], until: float) -> None:
        """A hint that these are needed: `stored_before` may count them as stored at `until`."""

    def delete(self, *digests: str, if_stored_before: float | None = None) -> None: ...


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, digest: str) -> Path:
        if not DIGEST.fullmatch(digest):
            raise missing_blob()
        return self.folder.joinpath(digest[:2], digest)

    def put(self, file: Path, digest: str) -> float | None:
        path = self._path(digest)
        with refusing_a_full_disk():
            try:
                self.touch(digest)
            except Refusal:
                return _store(file, path)
            file.unlink()
        return None

    def take_back(self, digest: str, stored_at: float) -> None:
        path = self._path(digest)
        with contextlib.suppress(FileNotFoundError), _locked(path.parent):
            if path.stat().st_mtime == stored_at:
                path.unlink()

    def local_path(self, digest: str) -> Path:
        path = self._path(digest)
        if not path.is_file():
            raise missing_blob()
        return path

    def touch(self, digest: str) -> None:
        path = self._path(digest)
        try:
            with _locked(path.parent):
                _stamp(path)
        except FileNotFoundError:
            raise missing_blob() from None

    def stored_before(self, moment: float) -> Iterator[str]:
        for path in self.folder.glob("??/*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime >= moment:
                    continue
                if DIGEST.fullmatch(path.name):
                    yield path.name
                else:
                    path.unlink()  # A draft that a crash left behind.

    def postpone(self, digests: Sequence[str], until: float) -> None:
        """The folder is walked whole in any case."""

    def delete(self, *digests: str, if_stored_before: float | None = None) -> None:
        for path in map(self._path, digests):
            with contextlib.suppress(FileNotFoundError), _locked(path.parent):
                if if_stored_before is None or path.stat().st_mtime < if_stored_before:
                    path.unlink()


def _stamp(path: Path) -> float:
    """The kernel's own clock for files ticks too slowly to tell two uploads apart."""
    os.utime(path, ns=(now := time.time_ns(), now))
    return path.stat().st_mtime


def _store(file: Path, path: Path) -> float | None:
    make_folder(path.parent)
    stored_at = _stamp(file)
    _flush(file)
    with _locked(path.parent) as folder:
        is_new = not path.exists()
        try:
            file.replace(path)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        else:
            os.fsync(folder)
            return stored_at if is_new else None
    # The spool is on another disk. A crash could cut a copy short, so it starts as a draft.
    draft = path.with_name(f"draft-{uuid.uuid4().hex}")
    try:
        shutil.move(file, draft)
        return _store(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """Keeps retention from deleting a blob in the moment that it is uploaded again."""
    import fcntl  # Only a server stores blobs, and `prepare` must also import on Windows.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Private to this user, and itself safe from a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _flush(folder.parent)


@contextlib.contextmanager
def refusing_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise storage_full() from None


def storage_full() -> Refusal:
    return Refusal(
        "storage_full",
        "The server's disk is full.",
        "Free space in its data folder, or shorten the SHOKADO_*_RETENTION_S settings.",
    )


def missing_blob() -> Refusal:
    return Refusal("not_found", "That file is not stored here, or has expired.", "Upload it again.")


def spool_folder() -> Path:
    """Where uploads are written until their hash is known."""
    folder = settings().home / "spool"
    make_folder(folder)
    return folder


def blobs() -> Blobs:
    if settings().s3_bucket:
        from shokado.functions.stores.s3_blobs import S3Blobs

        return S3Blobs()
    return _folder_blobs(settings().home)


@functools.lru_cache(maxsize=1)
def _folder_blobs(home: Path) -> FolderBlobs:
    return FolderBlobs(home / "blobs" / "v1")
