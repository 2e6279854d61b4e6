"""Decoded frames of any layout, sample format and rate, to mono float32 at 16 kHz."""

from typing import Any

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from shokado.specs.payloads import SAMPLE_RATE
from shokado.specs.refusals import corrupt

Samples = NDArray[np.float32]

RATES_HZ = range(1_000, 1_536_001)
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
# Codec frames are gathered to this many samples: few calls, and the block stays in the cache.
_BLOCK_SAMPLES = 16_384
# Every so many samples are enough to compare channels. A prime does not lock on to a tone.
_PROBE_STRIDE = 61
_OPPOSED = -0.5


class ToMono:
    """Converts a run of frames that share one format. `finish` gives what is still held."""

    def __init__(self, frame: av.AudioFrame) -> None:
        self.rate = frame.sample_rate
        if self.rate not in RATES_HZ:
            raise corrupt("sound", f"its sample rate is given as {self.rate} Hz")
        self.channels = frame.layout.nb_channels
        self.mended_samples = 0
        self._format = frame.format.name
        self._planar = frame.format.is_planar
        self._type = np.dtype(_SAMPLE_TYPES[self._format.removesuffix("p")])
        self._waiting: list[NDArray[Any]] = []
        self._waiting_samples = 0
        self._products = np.zeros((self.channels, self.channels))
        self._resampler = (
            soxr.ResampleStream(self.rate, SAMPLE_RATE, 1) if self.rate != SAMPLE_RATE else None
        )

    def takes(self, frame: av.AudioFrame) -> bool:
        return (
            frame.sample_rate == self.rate
            and frame.format.name == self._format
            and frame.layout.nb_channels == self.channels
        )

    def add(self, frame: av.AudioFrame) -> Samples | None:
        """A block of samples, once enough frames have come."""
        self._waiting.append(self._by_channel(frame))
        self._waiting_samples += frame.samples
        return self._convert(last=False) if self._waiting_samples >= _BLOCK_SAMPLES else None

    def finish(self) -> Samples:
        return self._convert(last=True)

    def _by_channel(self, frame: av.AudioFrame) -> NDArray[Any]:
        count = frame.samples
        planes: Any = frame.planes
        if self._planar:
            return np.array([np.frombuffer(plane, self._type, count) for plane in planes])
        packed = np.frombuffer(planes[0], self._type, count * self.channels)
        return packed.reshape(count, self.channels).T

    def _convert(self, last: bool) -> Samples:
        waiting, self._waiting, self._waiting_samples = self._waiting, [], 0
        mono = np.zeros(0, np.float32)
        if waiting:
            mono = self._mix(waiting[0] if len(waiting) == 1 else np.concatenate(waiting, axis=1))
        if self._resampler is not None:
            mono = self._resampler.resample_chunk(mono, last=last)
        full_scale = 1.0 if self._type.kind == "f" else 2.0 ** (8 * self._type.itemsize - 1)
        mono *= np.float32(1 / (full_scale * self.channels))
        return mono

    def _mix(self, raw: NDArray[Any]) -> Samples:
        """The sum of the channels, in the source's own scale."""
        with np.errstate(over="ignore"):
            channels = raw.astype(np.float32)
        if self._type.kind == "u":
            channels -= 128
        elif self._type.kind == "f":
            # Some programs write floats on an integer scale, so only the absurd is a fault.
            faulty = ~(np.abs(channels) <= 2.0**31)
            if faults := int(np.count_nonzero(faulty)):
                channels[faulty] = 0
                self.mended_samples += faults
        mono: Samples = channels[0]
        if self.channels > 1:
            for channel, opposed in zip(channels[1:], self._opposed(channels), strict=True):
                mono = mono - channel if opposed else mono + channel
        return mono

    def _opposed(self, channels: Samples) -> list[bool]:
        """For each channel after the first, whether adding it would cancel sound.

        A miswired microphone inverts a channel, and the plain mean is then silence.
        """
        probe = channels[:, ::_PROBE_STRIDE].astype(np.float64)
        self._products = 0.8 * self._products + probe @ probe.T
        power = self._products.diagonal()
        loudest = power.argmax()
        inverted = self._products[loudest] < _OPPOSED * np.sqrt(power * power[loudest])
        return list(inverted[1:] != inverted[0])
