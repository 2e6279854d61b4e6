"""Where the compressed stream says that the picture may have changed.

An encoder pays for a new picture once: with a keyframe ahead of its schedule, or with a predicted
frame nearly as large as a keyframe. Only anchors, the frames stored ahead of those shown before
them, are compared, since the frames in between are small whatever they show.
"""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shokado.functions.video.index import FrameIndex, Ints

# Where keyframes are closer than this, as in MJPEG, only some of them are looked at first.
CLOSEST_KEYS_S = 0.4
FLANK = 3
# B frames can move a scheduled keyframe by this many frames.
REORDERING = 3
# A spike's size, over that of the next keyframe and of the anchors around it.
SPIKE_OF_KEY, SPIKE, CLEAR_SPIKE = 0.45, 1.5, 2.0
SLIDE_OF_KEY, SLIDE_SPIKE = 0.02, 8.0
KEY_SIZE_JUMP, STEADY = 1.15, 1.35
# With anchors this near a keyframe's size, or packets this even, a cut would not show.
BLIND_OF_KEY, BLIND_VARIATION = 0.75, 0.01
STILL_OF_KEY = 0.01
SWELL_OF_KEY, SWELL_S = 0.5, 0.5


@dataclass(frozen=True)
class Spike:
    frame: int
    # The anchor before it. The new picture starts after that, and no later than `frame`.
    after: int
    is_clear: bool


@dataclass(frozen=True)
class Stretch:
    """The frames from one keyframe up to the next, or to the end."""

    first: int
    stop: int
    spikes: tuple[Spike, ...]
    ends_early: bool  # the next keyframe is ahead of schedule
    ends_calm: bool  # and dwarfs the anchors on one side, which it would not in fast motion
    ends_shifted: bool  # sizes hold one level up to the next keyframe, and another after it
    is_blind: bool  # sizes say nothing here
    is_still: bool  # next to nothing was coded
    swell: float  # how many times over sizes rise for a moment, as in a dissolve
    anchors: int


def read_hints(index: FrameIndex) -> list[Stretch]:
    sizes = index.sizes[index.packet_of].astype(np.float64)
    keys = np.union1d(index.keyframes(), [0]).astype(np.int64)
    anchors = np.setdiff1d(np.flatnonzero(index.is_anchor), keys)
    before, after = _flanks(sizes[anchors])
    starts = _spaced(index, keys)
    early = _early_keys(index, keys) if len(starts) == len(keys) else set()
    swelling = _swelling(index, sizes, keys)

    stretches = []
    for first, stop in itertools.pairwise([*starts, len(index)]):
        inside = slice(*np.searchsorted(anchors, [first, stop]))
        own = sizes[anchors[inside]]
        # The next keyframe shows the new shot, so it says what a cut to it would cost.
        key_size = sizes[stop] if stop < len(index) else sizes[first] / 2
        cut_size = min(key_size, 4 * sizes[first])
        if stop in early or (early and stop == len(index)):
            # That keyframe shows another shot, and this encoder marks most cuts by itself.
            cut_size = max(key_size, sizes[first])
        is_spike = (own >= SPIKE_OF_KEY * cut_size) & (own >= SPIKE * after[inside])
        is_clear = (own >= CLEAR_SPIKE * after[inside]) & (own >= SPIKE * before[inside])
        is_slide = (own >= SLIDE_OF_KEY * key_size) & (
            own >= SLIDE_SPIKE * np.maximum(before[inside], after[inside])
        )
        frames = [first, *anchors[inside].tolist()]
        spikes = [
            Spike(frames[at + 1], frames[at], bool(is_clear[at] or is_slide[at]))
            for at in np.flatnonzero(is_spike | is_slide)
        ]
        around = sizes[anchors[max(0, inside.stop - FLANK) : inside.stop + FLANK]]
        quieter = min(map(_typical, (around[:FLANK], around[FLANK:])))
        inner_keys = keys[slice(*np.searchsorted(keys, [first, stop + 1]))]
        stretches.append(
            Stretch(
                first=first,
                stop=stop,
                spikes=tuple(spikes),
                ends_early=stop in early,
                ends_calm=bool(key_size >= 1.25 * CLEAR_SPIKE * quieter),
                ends_shifted=_shifts(own, sizes[anchors[inside.stop :][: 2 * FLANK]]),
                is_blind=_is_blind(sizes[first:stop], own, sizes[inner_keys], key_size),
                is_still=bool(_typical(own) <= STILL_OF_KEY * sizes[first]),
                swell=float(swelling[first:stop].max()),
                anchors=len(own) + len(inner_keys) - 1,
            )
        )
    return stretches


def _typical(sizes: NDArray[np.float64]) -> float:
    return float(np.median(sizes)) if len(sizes) else 0.0


def _shifts(own: NDArray[np.float64], following: NDArray[np.float64]) -> bool:
    if min(len(own), len(following)) < 2 * FLANK:
        return False
    levels = [_typical(part) for part in np.array_split(own, 3)]
    steady, following_level = max(levels) <= STEADY * min(levels), _typical(following)
    return steady and not min(levels) / SPIKE < following_level < max(levels) * SPIKE


def _flanks(sizes: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each anchor, the median size of the few before it and of the few after it."""
    if len(sizes) < 2:
        return np.zeros_like(sizes), np.zeros_like(sizes)
    padded = np.pad(sizes, FLANK, "reflect")
    medians = np.median(np.lib.stride_tricks.sliding_window_view(padded, FLANK), axis=1)
    return medians[: len(sizes)], medians[FLANK + 1 :]


def _spaced(index: FrameIndex, keys: Ints) -> list[int]:
    times_s = index.times_s[keys]
    if len(keys) < 3 or np.median(np.diff(times_s)) >= CLOSEST_KEYS_S:
        return [int(key) for key in keys]
    _, firsts = np.unique(times_s // CLOSEST_KEYS_S, return_index=True)
    return [int(key) for key in np.union1d(keys[firsts], keys[-1:])]


def _early_keys(index: FrameIndex, keys: Ints) -> set[int]:
    """Keyframes that no fixed interval explains, in frames or in seconds."""
    gaps, gaps_s = np.diff(keys), np.diff(index.times_s[keys])
    if not len(gaps):
        return set()
    longest, longest_s, counts = int(gaps.max()), float(gaps_s.max()), Counter(gaps.tolist())
    at_limit = (gaps >= longest - REORDERING) | (gaps_s >= 0.98 * longest_s)
    is_round = longest % 10 == 0 or longest % 12 == 0 or abs(longest_s - round(longest_s)) < 0.02
    if at_limit.sum() == 1 and not is_round:
        # One odd longest gap is a shot's length, not a setting.
        return {int(key) for key in keys[1:]}
    return {
        int(key)
        for key, gap, is_due in zip(keys[1:], gaps, at_limit, strict=True)
        if not is_due and key % longest and counts[gap] < max(3, len(gaps) / 3)
    }


def _is_blind(
    sizes: NDArray[np.float64],
    anchors: NDArray[np.float64],
    keys: NDArray[np.float64],
    key_size: float,
) -> bool:
    if len(keys) > 2:
        # With many keyframes, a new picture shows as a jump in their size.
        return bool(np.abs(np.diff(np.log(keys))).max() > np.log(KEY_SIZE_JUMP))
    if _typical(anchors) >= BLIND_OF_KEY * max(key_size, sizes[0]):
        return True
    # A constant bit rate pads every packet to one size.
    usual = _typical(sizes)
    is_even = np.mean(np.abs(sizes - usual) <= BLIND_VARIATION * usual) > 0.5
    return bool(len(sizes) > FLANK and is_even and usual > STILL_OF_KEY * sizes[0])


def _swelling(index: FrameIndex, sizes: NDArray[np.float64], keys: Ints) -> NDArray[np.float64]:
    """By frame: what the second around it costs, over the dearer of those on either side."""
    predicted = sizes.copy()
    predicted[keys] = 0
    slots = (index.times_s // SWELL_S).astype(np.int64)
    # One large packet is a spike, not a swell, so each slot's largest is left out.
    largest = np.zeros(slots[-1] + 1)
    np.maximum.at(largest, slots, predicted)
    per_slot = np.bincount(slots, predicted) - largest
    second = np.convolve(np.pad(per_slot, 5, "reflect" if len(per_slot) > 1 else "edge"), [1, 1])
    middle, earlier, later = (second[6 + shift :][: len(per_slot)] for shift in (0, -4, 4))
    key_size = sizes[keys[np.searchsorted(keys, np.arange(len(sizes)), "right") - 1]]
    rise = middle / (np.maximum(earlier, later) + 1)
    return np.where(middle[slots] >= SWELL_OF_KEY * key_size, rise[slots], 0.0)
