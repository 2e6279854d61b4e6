"""A short queue that drops its oldest item when it is full."""

import threading
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


class Backlog(Generic[T]):
    def __init__(self, size: int) -> None:
        self._items: deque[T] = deque()
        self._size, self._is_closed = size, False
        self._changed = threading.Condition()

    def put(self, item: T) -> T | None:
        """Returns the item that was dropped, if one was."""
        with self._changed:
            if self._is_closed:
                return item
            self._items.append(item)
            self._changed.notify()
            return self._items.popleft() if len(self._items) > self._size else None

    def take(self, wait_s: float | None = None) -> T | None:
        """None once it is closed and empty, or after `wait_s`."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._is_closed, wait_s)
            return self._items.popleft() if self._items else None

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        """What is in it can still be taken."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
