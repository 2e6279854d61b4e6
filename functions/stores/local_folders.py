"""What a machine keeps on its own disk and can do without: the cache, and copies from S3."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from shokado.functions.stores.blobs import spool_folder
from shokado.specs.settings import settings

EVICT_ABOVE, KEPT_AFTER_EVICTION = 0.95, 0.9
# Measuring a folder is slow, so a process first fills its share of the room that it last saw.
WRITERS = 16
TIDY_EVERY_S = 300

log = logging.getLogger("shokado")
_allowances: dict[Path, int] = {}
_measuring = threading.Lock()
_tidying = threading.Lock()


def cache_folder() -> Path:
    return settings().home / "cache" / "v1"


def copies_folder() -> Path:
    return settings().home / "copies" / "v1"


def loose_upload_s() -> float:
    """No record holds the upload of a synchronous request, so its age must cover the request."""
    return max(settings().upload_retention_s, settings().request_timeout_s)


def keep_within(folder: Path, limit: int, added: int, spare_s: float = 0) -> None:
    """Call after adding bytes. Drops the files used longest ago, but none used in `spare_s`."""
    _allowances[folder] = _allowances.get(folder, 0) - added
    if _allowances[folder] < 0 and _measuring.acquire(blocking=False):
        try:
            room = _evict(folder, limit, time.time() - spare_s if spare_s else float("inf"))
            _allowances[folder] = max(room, int(limit * (1 - EVICT_ABOVE))) // WRITERS
        finally:
            _measuring.release()


def tidy(now: float) -> None:
    """Apply retention to this machine. Transcripts and page text are a file's content too."""
    for folder, keep_s in (
        (spool_folder(), loose_upload_s()),  # Uploads that a crash cut short.
        (copies_folder(), loose_upload_s()),
        (cache_folder(), settings().file_retention_s),
    ):
        for used_at, _, path in _files(folder):
            if used_at < now - keep_s:
                Path(path).unlink(missing_ok=True)


def keep_tidy() -> None:
    """For a machine that may have no worker to apply retention. It starts once per process."""

    def loop() -> None:
        while True:
            time.sleep(TIDY_EVERY_S)
            try:
                tidy(time.time())
            except OSError:
                log.exception("Cannot tidy the data folder")

    if _tidying.acquire(blocking=False):
        threading.Thread(target=loop, name="tidy", daemon=True).start()


def _evict(folder: Path, limit: int, used_before: float) -> int:
    """Returns the bytes of room left."""
    files = sorted(_files(folder))
    total = sum(size for _, size, _ in files)
    if total > limit * EVICT_ABOVE:
        for used_at, size, path in files:
            if total <= limit * KEPT_AFTER_EVICTION or used_at >= used_before:
                break
            Path(path).unlink(missing_ok=True)
            total -= size
    return limit - total


def _files(folder: Path) -> Iterator[tuple[float, int, str]]:
    """When each was last used, its size and its path. Other processes may be evicting too."""
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                if entry.is_file():
                    yield (stat := entry.stat()).st_mtime, stat.st_size, entry.path
