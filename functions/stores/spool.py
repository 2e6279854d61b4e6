"""An upload on its way into the blob store: hashed as it arrives, and never held whole."""

import hashlib
import tempfile
from pathlib import Path

from shokado.functions.media import Media
from shokado.functions.stores.blobs import blobs, spool_folder
from shokado.specs.settings import settings


class Spool:
    def __init__(self) -> None:
        descriptor, name = tempfile.mkstemp(dir=spool_folder())
        self._path = Path(name)
        self._file = open(descriptor, "wb")  # noqa: SIM115 - it outlives this call
        self._hash = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        settings().check_bytes(self.size)
        self._hash.update(data)
        self._file.write(data)

    def store(self) -> Media:
        self._file.close()
        blobs().put(self._path, self._hash.hexdigest())
        return Media(blob=self._hash.hexdigest())

    def discard(self) -> None:
        """Safe to call after `store`."""
        self._path.unlink(missing_ok=True)
        self._file.raw.close()


def store_bytes(data: bytes) -> Media:
    spool = Spool()
    try:
        spool.write(data)
        return spool.store()
    finally:
        spool.discard()
