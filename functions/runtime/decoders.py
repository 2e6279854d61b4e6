"""Warm subprocesses for native decoders, so that a crash or a hang costs one request."""

import contextlib
import fcntl
import functools
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from shokado.functions.runtime.child_environment import child_environment
from shokado.functions.runtime.runners import not_installed, shortage
from shokado.functions.runtime.service_link import WANTS_BLOB, service_link
from shokado.functions.runtime.steps import Trace, tracing
from shokado.functions.runtime.turns import FairThreads, Turn
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

FindBlob = Callable[[str], Path]

WATCH_EVERY_S = 0.05
# A decoder that has grown past this is replaced, since allocators seldom give memory back.
RETIRE_ABOVE_BYTES = 512 * 2**20

log = logging.getLogger("shokado")


@dataclass
class Outcome:
    value: Any = None
    refusal: Refusal | None = None
    timings: dict[str, float] = field(default_factory=dict)
    counters: Counter[str] = field(default_factory=Counter)


def pack_call(work: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
    return pickle.dumps((work, args, kwargs), pickle.HIGHEST_PROTOCOL)


class Decoder:
    def __init__(self, find_blob: FindBlob | None) -> None:
        self._find_blob = find_blob
        ours, theirs = socket.socketpair()
        with theirs:
            program = f"import {__name__} as d; d.serve({theirs.fileno()}, {bool(find_blob)})"
            self.process = subprocess.Popen(
                [sys.executable, "-c", program],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                env=child_environment(),
            )
        self.connection = Connection(ours.detach())
        self.watched = psutil.Process(self.process.pid)

    def call(self, packed: bytes, cancelled: threading.Event) -> bytes:
        deadline = time.monotonic() + settings().decode_timeout_s
        try:
            self.connection.send_bytes(packed)
            while (message := self._receive(deadline, cancelled)).startswith(WANTS_BLOB):
                self.connection.send_bytes(pickle.dumps(self._blob_for(message)))
            return message
        except (EOFError, OSError):
            raise self._why_it_ended() from None

    def _receive(self, deadline: float, cancelled: threading.Event) -> bytes:
        limits = settings()
        while True:
            has_message = self.connection.poll(WATCH_EVERY_S)
            if time.monotonic() > deadline:
                raise Refusal(
                    "timeout",
                    f"Decoding took more than {limits.decode_timeout_s:g} seconds.",
                    "Send a smaller file, or raise SHOKADO_DECODE_TIMEOUT_S.",
                )
            if has_message:
                return self.connection.recv_bytes()
            if cancelled.is_set():
                raise _cancelled()
            if self.memory_bytes() > limits.decode_memory_bytes:
                raise _out_of_memory()

    def _blob_for(self, message: bytes) -> Path | Refusal:
        assert self._find_blob
        try:
            return self._find_blob(message.removeprefix(WANTS_BLOB).decode("ascii", "replace"))
        except Refusal as refusal:
            return refusal

    def _why_it_ended(self) -> Refusal:
        with contextlib.suppress(subprocess.TimeoutExpired):
            # A crash is another signal. SIGTERM can land before `serve` ignores it.
            if self.process.wait(1) in (-signal.SIGKILL, -signal.SIGTERM):
                cause = "The decoder was stopped from outside, as when memory runs out."
                return Refusal("unavailable", cause, "Try again shortly.")
        return Refusal(
            "corrupt",
            "The decoder crashed on this file.",
            "Export the file again from its source, or convert it to another format.",
        )

    def memory_bytes(self) -> int:
        with contextlib.suppress(psutil.Error):
            return int(self.watched.memory_info().rss)
        return 0

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.connection.close()


class DecoderPool:
    """Decoders start on first use and stay. One more than `size` is kept for short work.

    `warm_up` is a packed call, which starts that one once long work has taken all the others.
    """

    def __init__(
        self, size: int, find_blob: FindBlob | None = None, warm_up: bytes | None = None
    ) -> None:
        self._size, self._find_blob, self._warm_up = size, find_blob, warm_up
        self._threads = FairThreads(size + 1, 1, "decoder")
        # The one used last is used next, while it is warm.
        self._free: list[Decoder] = []
        self._long = self._short = 0
        self._gets_short_work = False
        self._lock = threading.Lock()

    def submit(self, packed: bytes, cancelled: threading.Event, turn: Turn) -> Future[bytes]:
        """Take `pack_call`'s bytes and give a pickled `Outcome`. Neither is opened here."""
        return self._threads.submit(turn, functools.partial(self._run, packed, cancelled, turn))

    def run(self, packed: bytes, cancelled: threading.Event, turn: Turn | None = None) -> bytes:
        return self.submit(packed, cancelled, turn or Turn()).result()

    def _run(self, packed: bytes, cancelled: threading.Event, turn: Turn) -> bytes:
        if cancelled.is_set():
            return pickle.dumps(Outcome(refusal=_cancelled()))
        decoder, is_fit = self._take(packed, turn), False
        try:
            if decoder and decoder.process.poll() is not None:
                decoder.stop()
                decoder = None
            decoder = decoder or Decoder(self._find_blob)
            outcome = decoder.call(packed, cancelled)
            is_fit = decoder.memory_bytes() < RETIRE_ABOVE_BYTES
            return outcome
        except Refusal as refusal:
            return pickle.dumps(Outcome(refusal=refusal))
        finally:
            if decoder and not is_fit:
                decoder.stop()
            with self._lock:
                self._count(turn, -1)
                self._free += [decoder] if decoder and is_fit else []

    def _take(self, packed: bytes, turn: Turn) -> Decoder | None:
        with self._lock:
            self._count(turn, 1)
            self._gets_short_work |= turn.is_short and packed != self._warm_up
            # Long work can spare a second to start a decoder, so it leaves the last warm one.
            is_kept = self._gets_short_work and len(self._free) + self._short == 1
            decoder = self._free.pop() if self._free and (turn.is_short or not is_kept) else None
            if self._long == self._size and self._warm_up and not (self._free or self._short):
                self.submit(self._warm_up, threading.Event(), Turn(is_short=True))
        return decoder

    def _count(self, turn: Turn, change: int) -> None:
        self._short += change * turn.is_short
        self._long += change * (not turn.is_short)

    def close(self) -> None:
        with self._lock:
            free, self._free = self._free, []
        for decoder in free:
            decoder.stop()


def _cancelled() -> Refusal:
    return Refusal("cancelled", "The caller went away.", "Send the request again.")


def _out_of_memory() -> Refusal:
    return Refusal(
        "too_large",
        f"Decoding needs more than {settings().decode_memory_bytes:,} bytes of memory.",
        "Send a smaller file or budget, or raise SHOKADO_DECODE_MEMORY_BYTES.",
    )


def serve(descriptor: int, asks_for_blobs: bool) -> None:
    """The subprocess's whole life."""
    # These reach the whole process group; the service ends its decoders after it has drained.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _exit_with_parent()
    connection = Connection(descriptor)
    service_link.connection = connection if asks_for_blobs else None
    with contextlib.suppress(EOFError, OSError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))


def _exit_with_parent() -> None:
    """Standard input is a pipe that nobody writes to, and that closes when the parent dies."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
    # Hung native code may never let that thread run. On Linux, SIGIO ends the process regardless.
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _answer(packed: bytes) -> bytes:
    with tracing(Trace()) as trace:
        outcome = Outcome(timings=trace.timings, counters=trace.counters)
        try:
            work, args, kwargs = pickle.loads(packed)
            outcome.value = work(*args, **kwargs)
        except Refusal as refusal:
            outcome.refusal = refusal
        except ImportError as error:
            outcome.refusal = not_installed(error)
        except MemoryError:
            outcome.refusal = _out_of_memory()
        except Exception as error:
            log.exception("A decoder failed")
            outcome.refusal = shortage(error) or Refusal(
                "corrupt",
                f"The decoder failed on this file with {type(error).__name__}.",
                "Export the file again from its source, or convert it to another format.",
            )
    return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)
