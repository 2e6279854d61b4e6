"""Tasks a second through each queue, and files a second into each blob store, with no work done."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from loadtest.harness import Row, Unavailable
from shokado.functions.stores.backends import queue
from shokado.functions.stores.spool import store_bytes
from shokado.functions.tasks.accept import new_task
from shokado.specs.settings import settings
from tests.support.cluster import stores
from tests.support.tasks import eventually

TASKS, PER_COMMIT = 3200, 16
FILES, FILE_BYTES = 300, 200_000
THREADS = 8
QUEUES = {"sqlite": "SQLite", "postgresql": "PostgreSQL", "kafka": "PostgreSQL and mock Kafka"}
BLOB_STORES = {"folder": "a folder", "s3": "SeaweedFS and PostgreSQL"}


@contextlib.contextmanager
def using(name: str) -> Iterator[None]:
    try:
        with stores(name) as chosen, pytest.MonkeyPatch.context() as patch:
            for setting, value in chosen.items():
                patch.setenv(f"SHOKADO_{setting.upper()}", str(value))
            settings.cache_clear()
            yield
    except pytest.skip.Exception as reason:
        raise Unavailable(reason) from None
    finally:
        settings.cache_clear()


def per_second(work: Callable[[], object], times: int) -> float:
    work()  # Connects, and joins the consumer group.
    started = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda _: work(), range(times - 1)))
    return (times - 1) / (time.perf_counter() - started)


def accept() -> None:
    queue().submit([new_task([], {"text": "A title"}, "bench") for _ in range(PER_COMMIT)])


def finish() -> None:
    lease = eventually(lambda: queue().take("normal"))
    queue().complete(lease, "{}")
    queue().forget(lease)


def rows() -> Iterator[Row]:
    """The test servers do not flush to disk, and share the cores with this process."""
    for name, label in QUEUES.items():
        with using(name):
            accepted = per_second(accept, TASKS // PER_COMMIT) * PER_COMMIT
            ended = per_second(finish, TASKS)
        yield Row(f"One process on {label}", f"{accepted:.0f} accepted/s, {ended:.0f} ended/s")
    for name, label in BLOB_STORES.items():
        with using(name):
            rate = per_second(lambda: store_bytes(os.urandom(FILE_BYTES)), FILES)
        yield Row(f"Storing 200 KB files in {label}", f"{rate:.0f}/s")
