"""A stream's recent events, for any number of listeners who come and go."""

import asyncio
import contextlib
import itertools
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from shokado.specs.streams import StreamEvent

_LAST_TYPES = ("ended", "failed")


class Entry(NamedTuple):
    id: int
    type: str
    json: str


def _entry(event: StreamEvent) -> Entry:
    return Entry(event.id, event.type, event.model_dump_json(exclude_none=True))


class EventLog:
    """A slow listener never holds up the stream: it loses the oldest events, and is told so."""

    def __init__(self, most_bytes: int) -> None:
        self._entries: deque[Entry] = deque()
        self._bytes, self._most_bytes = 0, most_bytes
        self._lock = threading.Lock()
        self._wakers: set[Callable[[], object]] = set()
        self._last_id = 0
        self._is_closed = False

    def add(self, event: StreamEvent) -> None:
        with self._lock:
            if self._is_closed:
                return
            self._last_id = event.id = self._last_id + 1
            self._entries.append(_entry(event))
            self._bytes += len(self._entries[-1].json)
            while self._bytes > self._most_bytes and len(self._entries) > 1:
                self._bytes -= len(self._entries.popleft().json)
            self._is_closed = event.type in _LAST_TYPES
            wakers = list(self._wakers)
        for wake in wakers:
            with contextlib.suppress(RuntimeError):  # The listener's loop has closed.
                wake()

    def after(self, last_id: int) -> tuple[list[Entry], bool]:
        """The events after this one, and whether no more will come."""
        with self._lock:
            count = max(0, self._last_id - last_id)
            entries = list(itertools.islice(reversed(self._entries), count))[::-1]
            if missed := count - len(entries):
                gap = StreamEvent(id=last_id + missed, type="missed", events=missed)
                entries.insert(0, _entry(gap))
            return entries, self._is_closed

    async def follow(self, last_id: int, quiet_s: float) -> AsyncIterator[Entry | None]:
        """Events until the last one, and None whenever there has been none for `quiet_s`."""
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            loop.call_soon_threadsafe(arrived.set)

        with self._lock:
            self._wakers.add(wake)
            last_id = min(last_id, self._last_id)
        try:
            while True:
                arrived.clear()
                entries, is_closed = self.after(last_id)
                for entry in entries:
                    last_id = entry.id
                    yield entry
                if is_closed:
                    return
                try:
                    await asyncio.wait_for(arrived.wait(), quiet_s)
                except TimeoutError:
                    yield None
        finally:
            with self._lock:
                self._wakers.discard(wake)
