"""Running a verb for a request: on a thread, in a bounded queue, stopped if the caller leaves."""

import asyncio
import contextvars
import functools
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from fastapi import Request
from starlette.responses import StreamingResponse

from shokado.bentos.api.errors import to_refusal
from shokado.bentos.api.uploads import declared_size
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import Trace, tracing
from shokado.functions.runtime.turns import SHORT_BYTES, FairThreads, Turn, working_for
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

T = TypeVar("T")
CHECK_CALLER_EVERY_S = 0.5
# One thread in so many is kept for requests with small files.
SHORT_SHARE = 8
_accepted: Counter[str] = Counter()


def runners_of(app: Any) -> Runners:
    runners: Runners = app.state.runners
    return runners


@functools.cache
def _threads() -> FairThreads:
    size = settings().max_running_requests
    return FairThreads(size, size // SHORT_SHARE, "verb")


async def run_verb(request: Request, verb: Callable[[Runners], T]) -> T:
    """Call this after the request's body has been read."""
    # A signed link stands in for a key, so those requests have no caller, and share a turn.
    owner, trace = getattr(request.scope.get("caller"), "owner", ""), Trace()
    _check_room(owner)

    def traced() -> T:
        with tracing(trace), working_for(owner):
            return verb(runners_of(request.app))

    size = request.scope.get("form_bytes", declared_size(request))
    work = functools.partial(contextvars.copy_context().run, traced)
    running = asyncio.wrap_future(_threads().submit(Turn(owner, size <= SHORT_BYTES), work))
    _accepted[owner] += 1
    try:
        return await unless_caller_leaves(request, running)
    finally:
        _accepted[owner] -= 1
        trace.cancelled.set()


def _check_room(owner: str) -> None:
    """A full queue still takes a key that has less than its share, so none can shut others out."""
    room = settings().max_running_requests + settings().max_waiting_requests
    keys = len({owner, *+_accepted})
    if _accepted.total() >= room and _accepted[owner] >= room // keys:
        raise Refusal(
            "overloaded", "The server's queue is full.", "Try again shortly, or submit a task."
        )


async def unless_caller_leaves(request: Request, running: asyncio.Future[T]) -> T:
    """Wait for a result, but not past the deadline, nor for a caller who has gone."""
    limits, loop = settings(), asyncio.get_running_loop()
    deadline = loop.time() + limits.request_timeout_s
    try:
        while not (await asyncio.wait([running], timeout=CHECK_CALLER_EVERY_S))[0]:
            if await request.is_disconnected():
                raise Refusal("cancelled", "The caller went away.", "Send the request again.")
            if loop.time() > deadline:
                raise Refusal(
                    "timeout",
                    f"The request took more than {limits.request_timeout_s:g} seconds.",
                    "Submit it to /v1/tasks, or raise SHOKADO_REQUEST_TIMEOUT_S.",
                )
        return running.result()
    finally:
        running.cancel()


async def stream_verb(
    request: Request,
    verb: Callable[[Runners, Callable[[str], None]], None],
    error_event: Callable[[Refusal], str],
) -> StreamingResponse:
    """Server-sent events from a verb. A refusal before the first one keeps its HTTP status."""
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[str | None] = asyncio.Queue()

    def emit(event: str) -> None:
        loop.call_soon_threadsafe(events.put_nowait, event)

    running = asyncio.create_task(run_verb(request, lambda runners: verb(runners, emit)))
    running.add_done_callback(lambda _: events.put_nowait(None))
    first = await events.get()
    if first is None:
        running.result()

    async def body() -> AsyncIterator[str]:
        event = first
        try:
            while event is not None:
                yield event
                event = await events.get()
            if error := running.exception():
                yield error_event(to_refusal(error))
        finally:
            running.cancel()

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(body(), media_type="text/event-stream", headers=headers)


def sse(data: str, event: str | None = None) -> str:
    """`data` is one line, such as compact JSON."""
    return f"event: {event}\ndata: {data}\n\n" if event else f"data: {data}\n\n"
