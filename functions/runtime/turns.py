"""Whose work runs next: keys take turns, and some threads are kept for short work."""

import contextlib
import contextvars
import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
# Nothing tells how long a file will take before it is opened, but one this small seldom takes long.
SHORT_BYTES = 128 * 1024


class Turn(NamedTuple):
    owner: str = ""
    is_short: bool = False


@dataclass
class Requester:
    """For whom a request or a task runs, and the size of the files that it has admitted."""

    owner: str = ""
    file_bytes: int = 0

    def turn(self, more_bytes: int = 0) -> Turn:
        return Turn(self.owner, self.file_bytes + more_bytes <= SHORT_BYTES)


_requester: contextvars.ContextVar[Requester | None] = contextvars.ContextVar("for", default=None)


def requester() -> Requester:
    return _requester.get() or Requester()


@contextlib.contextmanager
def working_for(owner: str) -> Iterator[None]:
    token = _requester.set(Requester(owner))
    try:
        yield
    finally:
        _requester.reset(token)


class _Job(NamedTuple):
    number: int
    work: Callable[[], Any]
    future: Future[Any]


class FairThreads:
    """Of `size` threads, long work leaves `kept` free. The key that runs least goes next."""

    def __init__(self, size: int, kept: int, name: str) -> None:
        self._size, self._most_long = size, size - kept
        self._threads = ThreadPoolExecutor(size, name)
        self._waiting: dict[Turn, deque[_Job]] = {}
        self._running: Counter[Turn] = Counter()
        self._served: dict[str, int] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def submit(self, turn: Turn, work: Callable[[], T]) -> Future[T]:
        """Work whose future is cancelled while it waits never runs."""
        future: Future[T] = Future()
        with self._lock:
            self._waiting.setdefault(turn, deque()).append(_Job(next(self._numbers), work, future))
            self._start_next()
        return future

    def _start_next(self) -> None:
        while self._running.total() < self._size and (turn := self._next_turn()):
            job = self._waiting[turn].popleft()
            if not self._waiting[turn]:
                del self._waiting[turn]
            if job.future.set_running_or_notify_cancel():
                self._running[turn] += 1
                self._served[turn.owner] = next(self._numbers)
                self._threads.submit(self._run, turn, job)

    def _next_turn(self) -> Turn | None:
        def place(turn: Turn) -> tuple[int, int, int]:
            running = sum(self._running[Turn(turn.owner, short)] for short in (False, True))
            return running, self._served.get(turn.owner, 0), self._waiting[turn][0].number

        long = sum(count for turn, count in self._running.items() if not turn.is_short)
        allowed = (turn for turn in self._waiting if turn.is_short or long < self._most_long)
        return min(allowed, key=place, default=None)

    def _run(self, turn: Turn, job: _Job) -> None:
        try:
            job.future.set_result(job.work())
        except BaseException as error:
            job.future.set_exception(error)
        finally:
            with self._lock:
                self._running[turn] -= 1
                self._start_next()
