"""Stopping on SIGTERM without losing work."""

import asyncio
import contextlib
import fcntl
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

LOOK_FOR_CALLERS_S = 0.1
_draining = threading.Event()
_in_hand: set[asyncio.Timeout] = set()


def drain_on_sigterm(
    is_caller: bool, notice_s: float | None = None, then: Callable[[], None] | None = None
) -> None:
    """Call it at start-up. Uvicorn, which finishes the calls in hand, hears of the signal later.

    First the balancers get their notice. On one machine every service gets the signal at once, so
    a callee also waits for the gateway and the worker, whose work may need further calls.
    """
    stop_server = signal.getsignal(signal.SIGTERM)
    if not callable(stop_server) or threading.current_thread() is not threading.main_thread():
        return  # The app is mounted in a server that someone else stops.
    loop, callers = asyncio.get_running_loop(), _open_callers_lock()
    if is_caller:
        fcntl.flock(callers, fcntl.LOCK_SH)  # Held until the process ends, however it ends.

    def drain() -> None:
        time.sleep(settings().drain_notice_s if notice_s is None else notice_s)
        try:
            if not is_caller:
                _wait_for_callers(callers)
            if then:
                then()
        finally:
            with contextlib.suppress(RuntimeError):  # Ctrl-C has stopped it meanwhile.
                loop.call_soon_threadsafe(stop)

    def stop() -> None:
        stop_server(signal.SIGTERM, None)
        loop.call_later(settings().drain_s, _give_up)

    def on_sigterm(*_: object) -> None:
        if not _draining.is_set():
            _draining.set()
            threading.Thread(target=drain, name="drain", daemon=True).start()

    signal.signal(signal.SIGTERM, on_sigterm)


def _give_up() -> None:
    for deadline in _in_hand:
        deadline.reschedule(0)


def _open_callers_lock() -> int:
    # The one folder that the services of one `bentoml serve` share with no other server.
    folder = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
    return os.open(folder / "callers.lock", os.O_CREAT | os.O_RDWR, 0o600)


def _wait_for_callers(callers: int) -> None:
    deadline = time.monotonic() + settings().drain_s
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(callers, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return fcntl.flock(callers, fcntl.LOCK_UN)
        time.sleep(LOOK_FOR_CALLERS_S)


class Drain:
    """While draining, fails `/readyz` and has callers reconnect, which takes them elsewhere.

    `reconnect_every` does the same to one call in so many at any time.
    """

    def __init__(self, app: ASGIApp, reconnect_every: int | None = None) -> None:
        self.app = app
        self.reconnect_every = reconnect_every
        self._calls = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        is_due = self.reconnect_every and next(self._calls) % self.reconnect_every == 0
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            if message["type"] == "http.response.start" and (is_due or _draining.is_set()):
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        if _draining.is_set() and scope["path"] == "/readyz":
            return await PlainTextResponse("Draining.\n", 503)(scope, receive, answer)
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                _in_hand.add(deadline)
                await self.app(scope, receive, answer)
        except TimeoutError:
            if not deadline.expired():
                raise
            if not has_answered:
                await _cut_short(scope["path"])(scope, receive, answer)
        finally:
            _in_hand.discard(deadline)


def _cut_short(path: str) -> ASGIApp:
    from shokado.bentos.api.errors import refusal_response

    cause = "The server is stopping, and could not finish this request first."
    return refusal_response(Refusal("unavailable", cause, "Send it again."), path)
