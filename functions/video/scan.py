"""Finding a video's transitions, and sample looks at its shots, with little decoding."""

import bisect
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from shokado.functions.runtime.steps import progress
from shokado.functions.video.cut_candidates import (
    OTHER_SHOT,
    Evidence,
    Verdict,
    apart,
    judge,
    starts_a_shot,
)
from shokado.functions.video.hints import read_hints
from shokado.functions.video.reader import Numbered, Reader
from shokado.functions.video.thumbnails import Look, Looker, distance
from shokado.functions.video.transitions import (
    BLEND_LENGTHS_S,
    NEARBY_S,
    Transition,
    find_transitions,
)
from shokado.specs.settings import settings

# A video of fewer pixels than this decodes in about half a second, so hints are not worth a miss.
SMALL_VIDEO_PIXELS = 200_000_000
# However short the video, doubts may cost this many pixels of decoding.
MIN_ALLOWANCE_PIXELS = 60_000_000
# Frames that nothing refers to are skipped, but never so many that a cut is placed later than this.
WIDEST_GAP_S = 0.17
# How far to decode past a keyframe, to tell a cut there from a flash.
PAST_KEY_S = 0.2
SAMPLE_EVERY_S, MAX_SAMPLES = 0.4, 4000
# Looks held at one time in a long run.
WINDOW = 1024
LONGEST_ROUGH_RUN = 300
# A step this many times those beside it is a cut however many frames were skipped.
PLAIN_STEP, PLAIN_SMALL_STEP = 2.0, 12.0

Run = tuple[int, int]  # first and last frame


@dataclass
class Scan:
    transitions: set[Transition] = field(default_factory=set)
    samples: dict[int, Look] = field(default_factory=dict)


def scan(reader: Reader, span: range) -> Scan:
    scanner, choice = _Scanner(reader, span), settings().video_scan
    pixels = max(1, reader.stream.width * reader.stream.height)
    if len(span) * pixels <= SMALL_VIDEO_PIXELS and choice != "hints":
        scanner.examine_all()
    elif choice == "full":
        scanner.examine((span[0], span[-1]))
    else:
        scanner.follow_hints(MIN_ALLOWANCE_PIXELS / pixels if choice == "auto" else 0)
    scanner.settle_doubts()
    return scanner.found


class _Scanner:
    def __init__(self, reader: Reader, span: range) -> None:
        self.found = Scan()
        self._reader, self._index, self._span, self._looker = reader, reader.index, span, Looker()
        self._keyframes = set(reader.index.keyframes().tolist())
        # Steps that skipped frames or rough decoding may have made, each with its run.
        self._doubted: list[tuple[int, Run]] = []
        self._is_exact = False
        length_s = float(np.ptp(reader.index.times_s[[span[0], span[-1]]]))
        self._sample_every_s = max(SAMPLE_EVERY_S, length_s / MAX_SAMPLES)

    def examine_all(self) -> None:
        """Roughly, where keyframes come often enough to clear the errors. Cuts are exact."""
        starts = sorted({0, *self._keyframes, len(self._index)})
        self._is_exact, rough = True, np.diff(starts).max(initial=0) <= LONGEST_ROUGH_RUN
        self.examine((self._span[0], self._span[-1]), rough=bool(rough))

    def follow_hints(self, least_allowance: float) -> None:
        index, span, reader = self._index, self._span, self._reader
        stretches = [s for s in read_hints(index) if s.stop > span.start and s.first < span.stop]
        ends = {stretch.first for stretch in stretches} | {stretches[-1].stop}
        keys = {k.frame: k for k in self._looks(reader.frames(ends - {len(index)}, rough=True))}
        self.found.samples |= keys
        codec = reader.stream.codec_context.name
        verdicts = judge(Evidence(index, codec, stretches, keys, self._glimpse), least_allowance)

        runs = _joined(self._run_of(v) for v in verdicts if v.until is not None)
        # Rough runs go first, since a change of manner opens the file again.
        ordered = sorted((last - first > LONGEST_ROUGH_RUN, first, last) for first, last in runs)
        last_seen = {
            last: self.examine((first, last), rough=not long) for long, first, last in ordered
        }
        run_ends = sorted(last_seen)
        for verdict in verdicts:
            for look in verdict.cuts:
                self._add_cut(look)
            before = verdict.cuts[-1] if verdict.cuts else keys.get(verdict.stretch.first)
            if verdict.until is not None:
                at = min(bisect.bisect_left(run_ends, verdict.until), len(run_ends) - 1)
                before = last_seen[run_ends[at]] or before
            self._close(verdict, before, keys.get(verdict.stretch.stop))

    def _close(self, verdict: Verdict, before: Look | None, key: Look | None) -> None:
        """Account for the change from the last frame seen in a stretch to the next keyframe."""
        if before is None or key is None or before.frame >= key.frame:
            return
        if starts_a_shot(verdict.stretch, before, key):
            self._add_cut(key)
        elif apart(before, key) >= OTHER_SHOT:
            self.examine((verdict.stretch.first, self._later(key.frame, PAST_KEY_S)))

    def settle_doubts(self) -> None:
        """Decode around each doubted step again: exactly, and every frame."""
        reach_s, index, runs, every = BLEND_LENGTHS_S[-2], self._index, [], set()
        for frame, (first, last) in self._doubted:
            entry = int(index.frame_of[index.entry_packet(self._later(frame, -reach_s))])
            runs.append((max(first, entry), min(last, self._later(frame, reach_s))))
            every |= set(range(self._later(frame, -2 * NEARBY_S), self._later(frame, NEARBY_S) + 1))
        for run in _joined(runs):
            self.examine(run, every=every)

    def examine(self, run: Run, every: Collection[int] = (), rough: bool = False) -> Look | None:
        """Decode a run, note its transitions, keep some of its looks, and return the last."""
        wanted = self._close_enough(run, every)
        margin_s, settled_s = BLEND_LENGTHS_S[-1], -math.inf
        window: list[Look] = []
        for look in self._looks(self._reader.frames(wanted, passing=True, rough=rough)):
            window.append(look)
            if len(window) >= WINDOW and look.time_s - window[0].time_s > 4 * margin_s:
                self._settle(window, (settled_s, look.time_s - margin_s), run, rough)
                settled_s = look.time_s - margin_s
                window = [kept for kept in window if kept.time_s >= settled_s - margin_s]
                progress("Finding scenes", look.frame - self._span.start, len(self._span))
        self._settle(window, (settled_s, math.inf), run, rough)
        return window[-1] if window else None

    def _settle(self, looks: list[Look], times: tuple[float, float], run: Run, rough: bool) -> None:
        transitions, flashes = find_transitions(looks)
        transitions = [t for t in transitions if times[0] <= t.time_s < times[1]]
        self.found.transitions.update(t for t in transitions if t.kind != "cut")
        cuts_s = {t.time_s for t in transitions if t.kind == "cut"}
        kept_s = -math.inf
        for at, look in enumerate(looks):
            if look.time_s in cuts_s and at:
                if self._is_plain_cut(looks, at, rough):
                    self._add_cut(look)
                else:
                    self._doubted.append((look.frame, run))
            is_due = look.time_s - kept_s >= self._sample_every_s or look.time_s in cuts_s
            if look.frame in flashes:
                self.found.samples.pop(look.frame, None)
            elif is_due and times[0] <= look.time_s < times[1]:
                self.found.samples[look.frame], kept_s = look, look.time_s

    def _is_plain_cut(self, looks: Sequence[Look], at: int, rough: bool) -> bool:
        """Skipped frames enlarge a step, and so does the keyframe that ends a rough stretch."""
        step = distance(looks[at - 1], looks[at])
        if rough and looks[at].frame in self._keyframes and step < OTHER_SHOT:
            return False
        is_next = looks[at].frame - looks[at - 1].frame == 1
        if is_next and not rough:
            return True
        if self._is_exact and not is_next:
            return False
        beside = [distance(*looks[n - 1 : n + 1]) for n in (at - 1, at + 1) if 0 < n < len(looks)]
        return step >= max(beside, default=0) * (
            PLAIN_STEP if step >= OTHER_SHOT else PLAIN_SMALL_STEP
        )

    def _run_of(self, verdict: Verdict) -> Run:
        last = verdict.until or 0
        if last == verdict.stretch.stop:
            last = self._later(last, PAST_KEY_S)
        return verdict.stretch.first, min(last, self._later(self._span.stop, PAST_KEY_S))

    def _later(self, frame: int, seconds: float) -> int:
        frame = min(frame, len(self._index) - 1)
        return self._index.frame_at(float(self._index.times_s[frame]) + seconds)

    def _close_enough(self, run: Run, every: Collection[int]) -> list[int]:
        """The anchors, which are decoded anyway, and enough others to leave no wide gap."""
        times_s, is_anchor, (first, last) = self._index.times_s, self._index.is_anchor, run
        last += int(is_anchor[last:].argmax())
        wanted = [first]
        for frame in range(first + 1, last):
            is_needed = frame in every or times_s[frame + 1] - times_s[wanted[-1]] > WIDEST_GAP_S
            if is_needed or (is_anchor[frame] and frame not in self._keyframes):
                wanted.append(frame)
        return [*wanted, last]

    def _add_cut(self, look: Look) -> None:
        self.found.transitions.add(Transition(look.time_s))
        self.found.samples[look.frame] = look

    def _glimpse(self, key: int, frames: list[int]) -> list[Look]:
        return list(self._looks(self._reader.glimpse(key, frames)))

    def _looks(self, frames: Iterable[Numbered]) -> Iterator[Look]:
        for number, frame in frames:
            yield self._looker(number, float(self._index.times_s[number]), frame)


def _joined(runs: Iterable[Run]) -> list[Run]:
    joined: list[Run] = []
    for first, last in sorted(runs):
        if joined and first <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined
