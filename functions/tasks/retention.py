"""Removes what has outlived its setting."""

import contextlib
import time

from shokado.functions import cache
from shokado.functions.runners import chunks
from shokado.functions.stores.backends import records
from shokado.functions.stores.blobs import blobs, spool_folder
from shokado.specs.settings import settings

DIGESTS_PER_QUERY = 500


def clear_expired(now: float | None = None) -> None:
    now, limits = now or time.time(), settings()
    records().expire(now - limits.file_retention_s, now - limits.result_retention_s, now)
    # No record holds the upload of a synchronous request, so its age must cover the request.
    uploads_before = now - max(limits.upload_retention_s, limits.request_timeout_s)
    for digests in chunks(list(blobs().stored_before(uploads_before)), DIGESTS_PER_QUERY):
        for digest in set(digests) - records().held(digests):
            blobs().delete(digest, if_stored_before=uploads_before)
    _clear_spool(uploads_before)
    # Transcripts and page text are a file's content too.
    cache.forget_unused_since(now - limits.file_retention_s)


def _clear_spool(before: float) -> None:
    """Uploads that a crash cut short."""
    for path in spool_folder().iterdir():
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and path.stat().st_mtime < before:
                path.unlink()
