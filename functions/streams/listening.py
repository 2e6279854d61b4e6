"""A live sound track as slices of a few seconds, cut at pauses."""

from collections.abc import Iterator

import av
import numpy as np

from shokado.functions.audio.mono import Samples, ToMono
from shokado.functions.audio.pauses import cut_at_pauses
from shokado.specs.payloads import SAMPLE_RATE

# Whisper costs the same for any length up to 30 s, so this trades delay against cost.
SLICE_S = 8.0
_LONGEST_PAUSE_S = 1.0
_GAP_S = 0.5
Slices = Iterator[tuple[float, Samples]]


class Slicer:
    def __init__(self) -> None:
        self._mono: ToMono | None = None
        self._held = np.zeros(0, np.float32)
        self._start_s = self._end_s = 0.0

    def add(self, frame: av.AudioFrame, time_s: float) -> Slices:
        if self._mono is None or not self._mono.takes(frame) or abs(time_s - self._end_s) > _GAP_S:
            yield from self.finish()
            self._mono, self._start_s = ToMono(frame), time_s
        self._end_s = time_s + frame.samples / frame.sample_rate
        if (block := self._mono.add(frame)) is not None:
            self._held = np.concatenate([self._held, block])
            yield from self._cut(final=False)

    def finish(self) -> Slices:
        if self._mono is not None:
            self._held, self._mono = np.concatenate([self._held, self._mono.finish()]), None
            yield from self._cut(final=True)

    def _cut(self, final: bool) -> Slices:
        """Give the windows that are over. One that may go on stays held."""
        held = self._held
        windows = cut_at_pauses(held, SLICE_S, _LONGEST_PAUSE_S)
        open_from = (
            len(held) if final else max(0, len(held) - round(_LONGEST_PAUSE_S * SAMPLE_RATE))
        )
        if windows and windows[-1].stop > open_from:
            open_from = windows.pop().start
        for window in windows:
            yield self._start_s + window.start / SAMPLE_RATE, held[window]
        self._held, self._start_s = held[open_from:], self._start_s + open_from / SAMPLE_RATE
