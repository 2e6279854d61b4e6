"""Costly intermediates, kept by content hash, options and model version within a size limit."""

import contextlib
import hashlib
import os
import pickle
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from stat import S_ISREG
from typing import Any, TypeVar

from shokado.functions.steps import count
from shokado.specs.settings import settings

T = TypeVar("T")
# Parts must have a stable repr. The first names the kind of entry, such as "transcript/1".
Key = tuple[object, ...]

KEPT_AFTER_EVICTION = 0.9
# Measuring the folder is slow, so a process first fills its share of the room that it last saw.
WRITERS = 16
_allowances: dict[Path, int] = {}


def cached(key: Key, compute: Callable[[], T]) -> T:
    value: T | None = recall(key)
    if value is None:
        value = compute()
        remember(key, value)
    return value


def recall(key: Key) -> Any:
    """The stored value, or None."""
    if not settings().cache_bytes:
        return None
    path = _path(key)
    try:
        value = pickle.loads(path.read_bytes())
        os.utime(path)
    except Exception:  # Missing, or written by another release: computing it again is the cure.
        value = None
    count("cache_misses" if value is None else "cache_hits")
    return value


def remember(key: Key, value: object) -> None:
    if not settings().cache_bytes:
        return
    data, path = pickle.dumps(value, pickle.HIGHEST_PROTOCOL), _path(key)
    if len(data) > settings().cache_bytes * KEPT_AFTER_EVICTION:
        return
    # A full disk costs the cache entry, not the request.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        draft = path.with_name(f"draft-{uuid.uuid4().hex}")
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        allowance = _allowances.get(path.parent, 0) - len(data)
        _allowances[path.parent] = allowance if allowance >= 0 else _evict() // WRITERS


def forget_unused_since(moment: float) -> None:
    for used_at, _, path in _entries():
        if used_at < moment:
            path.unlink(missing_ok=True)


def _evict() -> int:
    """Past the limit, drop the entries used longest ago. Returns the bytes of room left."""
    entries, limit = sorted(_entries()), settings().cache_bytes
    total = sum(size for _, size, _ in entries)
    if total > limit:
        for _, size, path in entries:
            if total <= limit * KEPT_AFTER_EVICTION:
                break
            path.unlink(missing_ok=True)
            total -= size
    return limit - total


def _entries() -> Iterator[tuple[float, int, Path]]:
    """When each was last used, its size and its path. Other processes may be evicting too."""
    for path in _folder().glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if S_ISREG((stat := path.stat()).st_mode):
                yield stat.st_mtime, stat.st_size, path


def _folder() -> Path:
    return settings().home / "cache" / "v1"


def _path(key: Key) -> Path:
    return _folder() / hashlib.sha256(repr(key).encode()).hexdigest()
