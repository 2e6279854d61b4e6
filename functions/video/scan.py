"""Finding a video's transitions, and sample looks at its shots, with little decoding."""

import bisect
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from shokado.functions.steps import progress
from shokado.functions.video.hints import read_hints
from shokado.functions.video.looks import Look, Looker, distance
from shokado.functions.video.reader import Reader
from shokado.functions.video.suspects import OTHER_SHOT, Verdict, judge, starts_a_shot
from shokado.functions.video.transitions import BLEND_LENGTHS_S, Transition, find_transitions
from shokado.specs.settings import settings

# A video of fewer pixels than this decodes in about half a second, so hints are not worth a miss.
SMALL_VIDEO_PIXELS = 200_000_000
# Frames that nothing refers to are skipped, but never so many that a cut is placed later than this.
WIDEST_GAP_S = 0.14
# How far to decode past a keyframe, to tell a cut there from a flash.
PAST_KEY_S = 0.2
SAMPLE_EVERY_S, MOST_SAMPLES = 0.4, 4000
# Looks held at one time in a long run.
WINDOW = 1024


@dataclass
class Scan:
    transitions: set[Transition] = field(default_factory=set)
    samples: dict[int, Look] = field(default_factory=dict)


def scan(reader: Reader, span: range) -> Scan:
    scanner, choice = _Scanner(reader, span), settings().video_scan
    is_small = len(span) * reader.stream.width * reader.stream.height <= SMALL_VIDEO_PIXELS
    if choice == "full" or (choice == "auto" and is_small):
        scanner.examine(span.start, span.stop - 1, every_frame=is_small)
    else:
        scanner.follow_hints()
    return scanner.found


class _Scanner:
    def __init__(self, reader: Reader, span: range) -> None:
        self.found = Scan()
        self._reader, self._index, self._span, self._looker = reader, reader.index, span, Looker()
        self._keyframes = set(reader.index.keyframes().tolist())
        length_s = float(np.ptp(reader.index.times_s[[span[0], span[-1]]]))
        self._sample_every_s = max(SAMPLE_EVERY_S, length_s / MOST_SAMPLES)

    def follow_hints(self) -> None:
        index, span = self._index, self._span
        stretches = [s for s in read_hints(index) if s.stop > span.start and s.first < span.stop]
        ends = [stretch.first for stretch in stretches] + [stretches[-1].stop]
        keys = {look.frame: look for look in self._looks(n for n in ends if n < len(index))}
        self.found.samples |= keys
        verdicts = judge(index, self._reader.stream.codec_context.name, stretches, keys)
        last_seen = {last: self.examine(first, last) for first, last in self._runs(verdicts)}
        run_ends = sorted(last_seen)
        for verdict in verdicts:
            stretch, key = verdict.stretch, keys.get(verdict.stretch.stop)
            if verdict.cut is not None:
                self._add_cut(verdict.cut)
            elif key is not None and verdict.until != stretch.stop:
                before = keys.get(stretch.first)
                if verdict.until is not None:
                    at = min(bisect.bisect_left(run_ends, verdict.until), len(run_ends) - 1)
                    before = last_seen[run_ends[at]] or before
                if before is not None and starts_a_shot(stretch, before, key):
                    self._add_cut(key.frame)
                elif before is not None and distance(before, key) >= OTHER_SHOT:
                    # The spikes did not explain the change.
                    self.examine(stretch.first, self._past(stretch.stop))

    def examine(self, first: int, last: int, every_frame: bool = False) -> Look | None:
        """Decode a run, note its transitions, keep some of its looks, and return the last."""
        wanted = range(first, last + 1) if every_frame else self._close_enough(first, last)
        window: list[Look] = []
        settled_s = -math.inf
        for look in self._looks(wanted, passing=True):
            window.append(look)
            margin_s = BLEND_LENGTHS_S[-1]
            if len(window) >= WINDOW and look.time_s - window[0].time_s > 4 * margin_s:
                self._settle(window, settled_s, settled_s := look.time_s - margin_s)
                window = [kept for kept in window if kept.time_s >= settled_s - margin_s]
                progress("Finding scenes", look.frame - self._span.start, len(self._span))
        self._settle(window, settled_s, math.inf)
        return window[-1] if window else None

    def _settle(self, looks: list[Look], from_s: float, to_s: float) -> None:
        transitions, flashes = find_transitions(looks)
        self.found.transitions |= {t for t in transitions if from_s <= t.time_s < to_s}
        cuts_s = {transition.time_s for transition in transitions}
        kept_s = -math.inf
        for look in looks:
            is_due = look.time_s - kept_s >= self._sample_every_s or look.time_s in cuts_s
            is_free = look.frame in self.found.samples
            if look.frame in flashes:
                self.found.samples.pop(look.frame, None)
            elif (is_due or is_free) and from_s <= look.time_s < to_s:
                self.found.samples[look.frame], kept_s = look, look.time_s

    def _runs(self, verdicts: list[Verdict]) -> list[tuple[int, int]]:
        runs: list[tuple[int, int]] = []
        for verdict in verdicts:
            if verdict.until is None:
                continue
            first, last = verdict.stretch.first, verdict.until
            if last == verdict.stretch.stop:
                last = self._past(last)
            if runs and first <= runs[-1][1]:
                first, earlier_last = runs.pop()
                last = max(last, earlier_last)
            runs.append((first, last))
        return [(first, min(last, self._past(self._span.stop))) for first, last in runs]

    def _past(self, frame: int) -> int:
        frame = min(frame, len(self._index) - 1)
        return self._index.frame_at(float(self._index.times_s[frame]) + PAST_KEY_S)

    def _close_enough(self, first: int, last: int) -> list[int]:
        """The anchors, which are decoded anyway, and enough others to leave no wide gap."""
        packets, times_s = self._index.packet_of[first : last + 1], self._index.times_s
        is_anchor = packets == np.minimum.accumulate(packets[::-1])[::-1]
        wanted = [first]
        for frame in range(first + 1, last):
            is_needed = times_s[frame + 1] - times_s[wanted[-1]] > WIDEST_GAP_S
            if is_needed or (is_anchor[frame - first] and frame not in self._keyframes):
                wanted.append(frame)
        return [*wanted, last]

    def _add_cut(self, frame: int) -> None:
        self.found.transitions.add(Transition(float(self._index.times_s[frame])))

    def _looks(self, wanted: Iterable[int], passing: bool = False) -> Iterator[Look]:
        for number, frame in self._reader.frames(wanted, passing):
            yield self._looker(number, float(self._index.times_s[number]), frame)
