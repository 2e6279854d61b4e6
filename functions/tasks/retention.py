"""Removes what has outlived its setting."""

import itertools
import time

from shokado.functions.stores.backends import records
from shokado.functions.stores.blobs import blobs
from shokado.functions.stores.direct_uploads import forget_uploads
from shokado.functions.stores.local_folders import loose_upload_s, tidy
from shokado.specs.settings import settings

DIGESTS_PER_QUERY = 500
# A cluster holds too many blobs to ask about each in every round.
CHECKS_PER_RETENTION = 8


def clear_expired(now: float | None = None) -> None:
    now, limits = now or time.time(), settings()
    tidy(now)
    records().expire(now - limits.file_retention_s, now - limits.result_retention_s, now)
    uploads_before = now - loose_upload_s()
    forget_uploads(uploads_before)
    old = blobs().stored_before(uploads_before)
    while digests := list(itertools.islice(old, DIGESTS_PER_QUERY)):
        held = records().held(digests)
        blobs().delete(*set(digests) - held, if_stored_before=uploads_before)
        blobs().postpone(list(held), now + limits.file_retention_s / CHECKS_PER_RETENTION)
