"""Costly intermediates, kept by content hash, options and model version within a size limit."""

import contextlib
import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from shokado.functions.steps import count
from shokado.specs.settings import settings

T = TypeVar("T")
# Parts must have a stable repr. The first names the kind of entry, such as "transcript/1".
Key = tuple[object, ...]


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
    data, path = pickle.dumps(value, pickle.HIGHEST_PROTOCOL), _path(key)
    if len(data) > settings().cache_bytes:
        return
    # A full disk costs the cache entry, not the request.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "entry")
            draft.write_bytes(data)
            draft.replace(path)
        _evict(path.parent)


def _evict(folder: Path) -> None:
    entries = [(e.stat(), e.path) for e in os.scandir(folder) if e.is_file()]
    excess = sum(stat.st_size for stat, _ in entries) - settings().cache_bytes
    for stat, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
        if excess <= 0:
            break
        Path(path).unlink(missing_ok=True)
        excess -= stat.st_size


def _path(key: Key) -> Path:
    return settings().home / "cache" / "v1" / hashlib.sha256(repr(key).encode()).hexdigest()
