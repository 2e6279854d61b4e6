"""The queue's depth, read at each scrape of a gateway: there may be no worker to report it."""

import asyncio
import logging
from typing import get_args

from shokado.functions.stores.backends import queue
from shokado.specs.settings import settings
from shokado.specs.tasks import Priority

# Well within Prometheus's 10 seconds: a database that hangs must not cost the other series.
LONGEST_READ_S = 3

log = logging.getLogger("shokado")
# `/metrics` needs no key, so scrapes that overlap share one read.
_reading: asyncio.Task[dict[Priority, int] | None] | None = None


async def with_queue_depth(page: str) -> str:
    """A depth that cannot be read is left out. A zero would scale the workers away."""
    global _reading
    if _reading is None or _reading.done():
        _reading = asyncio.create_task(asyncio.to_thread(_backlog))
    reading = _reading
    await asyncio.wait([reading], timeout=LONGEST_READ_S)
    backlog = reading.result() if reading.done() else None
    page += _gauge("readable", "1 if the task database answered", {"": int(backlog is not None)})
    page += _gauge("limit", "The depth at which tasks get 429", {"": settings().max_queued_tasks})
    if backlog is None:
        return page
    depths = {f'{{priority="{name}"}}': backlog.get(name, 0) for name in get_args(Priority)}
    return page + _gauge("depth", "Unfinished tasks", depths)


def _backlog() -> dict[Priority, int] | None:
    try:
        return queue().backlog()
    except Exception as error:
        log.warning("Cannot read the queue's depth: %s", type(error).__name__)
        return None


def _gauge(name: str, meaning: str, values: dict[str, int]) -> str:
    name = f"shokado_queue_{name}"
    samples = "".join(f"{name}{labels} {value}\n" for labels, value in values.items())
    return f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{samples}"
