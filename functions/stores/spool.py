"""Content on its way into the blob store: hashed as it arrives, and never held whole."""

import contextlib
import hashlib
import uuid
from pathlib import Path
from typing import BinaryIO

from shokado.functions.stores.backends import records
from shokado.functions.stores.blobs import blobs, refusing_a_full_disk, spool_folder
from shokado.functions.stores.media import Media
from shokado.specs.settings import settings

# Until there is more than this, `write` leaves the disk alone, and so cannot stall an event loop.
HELD_IN_MEMORY = 64 * 1024


class Spool:
    def __init__(self, is_upload: bool = True) -> None:
        self._is_upload = is_upload
        self._held = bytearray()
        self._file: BinaryIO | None = None
        self._hash = hashlib.sha256()
        self._stored_at: float | None = None
        self.size = 0

    def write(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if self._is_upload:
            settings().check_bytes(self.size)
        self._hash.update(data)
        if self.size <= HELD_IN_MEMORY:
            self._held += data
        else:
            self._opened().write(data)

    def digest(self) -> str:
        return self._hash.hexdigest()

    def store(self) -> Media:
        with self._opened() as file:
            path = Path(file.name)
        self._stored_at = blobs().put(path, self.digest())
        self._file = None
        return Media(blob=self.digest())

    def take_back(self) -> None:
        """Delete what `store` stored, unless anything else has come to need the same content."""
        if self._stored_at is not None and not records().held([self.digest()]):
            blobs().take_back(self.digest(), self._stored_at)

    def discard(self) -> None:
        """Safe to call after `store`."""
        if file := self._file:
            Path(file.name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # On a full disk the last flush fails.
                file.close()

    def _opened(self) -> BinaryIO:
        if self._file is None:
            self._file = (spool_folder() / uuid.uuid4().hex).open("xb")
            self._file.write(self._held)
        return self._file


def store_bytes(data: bytes, is_upload: bool = True) -> Media:
    spool = Spool(is_upload)
    try:
        with refusing_a_full_disk():
            spool.write(data)
            return spool.store()
    finally:
        spool.discard()
