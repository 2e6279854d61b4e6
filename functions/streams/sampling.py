"""Which frames of a live stream to look at, and what time they have."""

import time

import numpy as np
from numpy.typing import NDArray

from shokado.functions.video.watch import has_changed, shrunk
from shokado.specs.payloads import Picture

# Timestamps that jump further than this, or back, belong to a new timeline.
_JUMP_S = 10.0
_REORDER_S = 1.0
_SPELL_S = 1.0


class Sampler:
    """Takes `fps` frames a second, and says which of them show something new."""

    def __init__(self, fps: float, slack: float = 0.002) -> None:
        """A frame may come early by `slack` of a period."""
        self.period_s = 1 / fps
        self._slack_s = slack * self.period_s
        self._due_s: float | None = None
        self._last: NDArray[np.int16] | None = None

    def is_due(self, time_s: float) -> bool:
        return self._due_s is None or time_s >= self._due_s - self._slack_s

    def take(self, time_s: float) -> bool:
        if not self.is_due(time_s):
            return False
        on_beat = self._due_s is not None and time_s - self._due_s < self.period_s / 2
        self._due_s = (self._due_s if on_beat and self._due_s else time_s) + self.period_s
        return True

    def is_new(self, picture: Picture) -> bool:
        """Against the last new frame, so that a slow change adds up."""
        small = shrunk(picture)
        if self._last is None or self._last.shape != small.shape or has_changed(self._last, small):
            self._last = small
            return True
        return False


class Timeline:
    """A source's timestamps as seconds from its first frame, held against the wall clock."""

    def __init__(self) -> None:
        self._shift_s: float | None = None
        self._latest_s = 0.0
        self._zero_at: float | None = None
        # When this spell began, the stream's time then, and how much of it went on waiting.
        self._spell_at, self._spell_from_s, self._waited_s = time.monotonic(), 0.0, 0.0

    def restart(self) -> None:
        """The next timestamp follows the last one, whatever it says."""
        self._shift_s = None

    def skip(self, seconds: float) -> None:
        """Leave room for a stretch that will never come."""
        if self._zero_at is not None:
            self._latest_s += seconds
            self.caught_up()

    def advance(self, stamp_s: float, step_s: float) -> float:
        """Place the next picture's timestamp. `step_s` is how long a picture lasts."""
        ahead_s = None if self._shift_s is None else self.at(stamp_s) - self._latest_s
        if ahead_s is None or not -_REORDER_S <= ahead_s <= _JUMP_S:
            resume_s = 0.0
            if self._zero_at is not None:
                resume_s = max(self._latest_s + step_s, time.monotonic() - self._zero_at)
            self._shift_s = resume_s - stamp_s
        self._latest_s = max(self._latest_s, self.at(stamp_s))
        if self._zero_at is None:
            self.caught_up()
        return self.at(stamp_s)

    @property
    def is_set(self) -> bool:
        return self._shift_s is not None

    def at(self, stamp_s: float) -> float:
        return stamp_s + (self._shift_s or 0.0)

    def caught_up(self) -> None:
        self._zero_at = time.monotonic() - self._latest_s

    def note_wait(self, waited_s: float) -> None:
        """Lag is the source's own if the reader mostly waits and still gains no ground.

        One slow read proves nothing: on a busy machine the reader may have been waiting for a core.
        """
        self._waited_s += waited_s
        if (spell_s := time.monotonic() - self._spell_at) < _SPELL_S:
            return
        is_gaining = self._latest_s - self._spell_from_s > 1.25 * spell_s
        if self._waited_s > spell_s / 2 and not is_gaining:
            self.caught_up()
        self._spell_at, self._spell_from_s, self._waited_s = time.monotonic(), self._latest_s, 0.0

    def lag_s(self) -> float:
        """How far the reader is behind the source. Below zero, it is ahead of real time."""
        return time.monotonic() - (self._zero_at or 0.0) - self._latest_s
