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

from shokado.specs.settings import settings

LOOK_FOR_CALLERS_S = 0.1
_draining = threading.Event()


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
                loop.call_soon_threadsafe(stop_server, signal.SIGTERM, None)

    def on_sigterm(*_: object) -> None:
        if not _draining.is_set():
            _draining.set()
            threading.Thread(target=drain, name="drain", daemon=True).start()

    signal.signal(signal.SIGTERM, on_sigterm)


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


class ShedConnections:
    """While draining, fails `/readyz` and has callers reconnect, which takes them elsewhere."""

    def __init__(self, app: ASGIApp, one_in: int | None = None) -> None:
        self.app = app
        self.one_in = one_in
        self._calls = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_due = self.one_in is not None and next(self._calls) % self.one_in == 0
        if scope["type"] != "http" or not (is_due or _draining.is_set()):
            return await self.app(scope, receive, send)

        async def send_and_close(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        is_refused = _draining.is_set() and scope["path"] == "/readyz"
        answer = PlainTextResponse("Draining.\n", 503) if is_refused else self.app
        await answer(scope, receive, send_and_close)
