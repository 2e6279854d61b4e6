"""Uploads that are kept under a `file_id`, for their owner to use again."""

import secrets
import time

from shokado.functions.stores.backends import records
from shokado.functions.stores.blobs import blobs, missing_blob
from shokado.functions.stores.records import FileRecord
from shokado.specs.settings import settings


def register_file(digest: str, owner: str, name: str) -> str:
    """Name a stored blob, which keeps it for `file_retention_s`."""
    blobs().touch(digest)
    file_id = f"file_{secrets.token_hex(16)}"
    records().add_file(FileRecord(file_id, owner, digest, storable_name(name), time.time()))
    return file_id


def storable_name(name: str) -> str:
    return name.encode(errors="replace").decode().replace("\0", "?")[:255]


def resolve_file(file_id: str, owner: str | None) -> tuple[str, str]:
    """The digest and the name. An `owner` of None sees every file."""
    file = records().file(file_id) if file_id.isascii() else None
    oldest = time.time() - settings().file_retention_s
    # Another's file looks like a missing one, so that an id tells a stranger nothing.
    if file is None or owner not in (None, file.owner) or file.created_at < oldest:
        raise missing_blob()
    blobs().touch(file.digest)  # It must outlast the request that is about to read it.
    return file.digest, file.name
