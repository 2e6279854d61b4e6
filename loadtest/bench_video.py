"""Scenes beside PySceneDetect, and the tokens and memory of a ten-minute video."""

import functools
import itertools
import json
import random
import runpy
import subprocess
import sys
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av

import shokado
from loadtest.harness import ROOT, Row, Unavailable, against, measure, shared, workloads
from shokado.functions.stores.media import Media
from shokado.functions.video.survey import Wanted, survey_video

# Seed and length. Encoding 1080p is slow, so the further seeds are shorter.
WORKLOADS = ((0, 60), (1, 30), (2, 30))
KINDS = ("video-edited", "video-fixed-gop")
TOLERANCE_S = 0.2
LONG_S = 600
# It hears, so no transcript is made, and only the video's own work is timed.
CLIP_TARGET = "gemini-2.0"
# VmHWM starts afresh in a new program. getrusage would carry over this process's peak.
IN_A_FRESH_PROCESS = """
import json, re, sys, shokado
result = shokado.prepare(sys.argv[1])
peak_kb = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps({
    "peak_mb": peak_kb / 1024, "tokens": result.tokens, "plain": result.plain_tokens,
    "times_s": [image.time_s for image in result.images],
    "starts_s": [scene.start_s for scene in result.scenes[1:]],
}))
"""


def rows() -> Iterator[Row]:
    try:
        import scenedetect  # noqa: F401
    except ImportError:
        raise Unavailable("PySceneDetect is not installed") from None
    yield from _workload_rows()
    yield from _clip_rows()
    for kind in KINDS:
        yield from _long_rows(kind)


def _workload_rows() -> Iterator[Row]:
    for kind in KINDS:
        ours, theirs = _Tally(), _Tally()
        for seed, seconds in WORKLOADS:
            path = workloads(seed, seconds) / f"{kind}.mp4"
            row, found, peer_found = _race(f"{kind}, seed {seed}, {seconds} s", path, "claude-4")
            cuts_s = _truth(path)["shot_starts_s"][1:]
            ours.add(cuts_s, found)
            theirs.add(cuts_s, peer_found)
            yield row
        result = f"{ours}; PySceneDetect {theirs}"
        yield Row(f"{kind}: cuts", result, "95% found, 5% false", ours.is_good)


def _clip_rows() -> Iterator[Row]:
    ours, theirs = _Tally(), _Tally()
    for clip in json.loads(shared("data/video/cuts.json").read_text()):
        row, found, peer_found = _race(
            clip["file"], shared("data/video") / clip["file"], CLIP_TARGET
        )
        gradual_s = [
            (g["start_frame"] / clip["fps"], g["end_frame"] / clip["fps"]) for g in clip["gradual"]
        ]
        ours.add(clip["cut_seconds"], found, gradual_s)
        theirs.add(clip["cut_seconds"], peer_found, gradual_s)
        yield Row(row.name, row.result)
        yield _scenes_alone(shared("data/video") / clip["file"])
    result = f"{ours}; PySceneDetect {theirs}"
    yield Row("real clips: cuts", result, "all hard cuts", ours.found == ours.cuts)


def _scenes_alone(path: Path) -> Row:
    """The peer's own work. `prepare` also decodes the chosen frames, and the sound."""
    from scenedetect import AdaptiveDetector, detect

    ours = measure(lambda: survey_video(Media(file=path), "mp4", Wanted()))
    peer = measure(lambda: detect(str(path), AdaptiveDetector()))
    return against(f"scenes of {path.name}", ours, "PySceneDetect", peer, 2)


def _race(name: str, path: Path, target: str) -> tuple[Row, list[float], list[float]]:
    from scenedetect import AdaptiveDetector, detect

    scenes = []
    peer = measure(lambda: scenes.extend(detect(str(path), AdaptiveDetector())), 1, warm_up=False)
    prepare = functools.partial(shokado.prepare, path, target)
    found = [scene.start_s for scene in prepare().scenes[1:]]
    row = against(f"prepare {name}", measure(prepare, 3, False), "PySceneDetect", peer, 10)
    return row, found, [start.seconds for start, _ in scenes[1:]]


class _Tally:
    def __init__(self) -> None:
        self.cuts = self.found = self.false = self.gradual = self.gradual_found = 0

    def add(
        self,
        cuts_s: Sequence[float],
        found_s: Sequence[float],
        gradual_s: Sequence[tuple[float, float]] = (),
    ) -> None:
        """Each true transition accounts for one found, at most."""
        left = list(found_s)

        def claim(first_s: float, last_s: float) -> bool:
            near = [t for t in left if first_s - TOLERANCE_S <= t <= last_s + TOLERANCE_S]
            if near:
                left.remove(near[0])
            return bool(near)

        self.found += sum(claim(cut_s, cut_s) for cut_s in cuts_s)
        self.gradual_found += sum(claim(*range_s) for range_s in gradual_s)
        self.cuts += len(cuts_s)
        self.gradual += len(gradual_s)
        self.false += len(left)

    @property
    def is_good(self) -> bool:
        return self.found >= 0.95 * self.cuts and self.false <= 0.05 * self.cuts

    def __str__(self) -> str:
        gradual = f", {self.gradual_found} of {self.gradual} dissolves" if self.gradual else ""
        return f"{self.found} of {self.cuts} within {TOLERANCE_S} s{gradual}, {self.false} false"


def _long_rows(kind: str) -> Iterator[Row]:
    path, shots = _long_workload(kind)
    long, short = _prepared_afresh(path), _prepared_afresh(workloads() / f"{kind}.mp4")
    name = f"{kind}, 10 min (the workloads above, joined without re-encoding)"
    saved = 1 - long["tokens"] / long["plain"]
    result = f"{saved:.1%} fewer: {long['tokens']:,} against {long['plain']:,}"
    yield Row(f"{name}: tokens against 1 fps", result, "90%", saved >= 0.9)

    name = f"{kind}, 10 min"
    distinct = {footage for _, footage in shots}
    shown = {max(s for s in shots if s[0] <= time_s + 0.01)[1] for time_s in long["times_s"]}
    result = f"{len(shown)} of {len(distinct)}, in {len(long['times_s'])} frames"
    yield Row(f"{name}: distinct shots shown", result, "all", shown == distinct)
    tally = _Tally()
    changes = [b[0] for a, b in itertools.pairwise(shots) if a[1] != b[1]]
    tally.add(changes, long["starts_s"])
    yield Row(f"{name}: cuts", str(tally), "95% found, 5% false", tally.is_good)
    growth = long["peak_mb"] / short["peak_mb"]
    result = f"{growth:.2f}x ({long['peak_mb']:.0f} MB against {short['peak_mb']:.0f} MB)"
    yield Row(f"{name}: peak memory against 1 min", result, "1.5x", growth <= 1.5)


def _prepared_afresh(path: Path) -> dict:
    command = [sys.executable, "-c", IN_A_FRESH_PROCESS, str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _truth(path: Path) -> dict:
    return json.loads(path.with_suffix(".json").read_text())


def _long_workload(kind: str) -> tuple[Path, list[tuple[float, int]]]:
    """The workloads' packets, one after another, and each shot's start and source footage."""
    footage = len(runpy.run_path(str(shared("tools/make_workloads.py")))["SHOTS"])
    pieces, shots, offset_s = [], [], 0.0
    for seed, seconds in itertools.cycle(WORKLOADS):
        if offset_s >= LONG_S:
            break
        piece = workloads(seed, seconds) / f"{kind}.mp4"
        truth = _truth(piece)
        # The maker's first use of its seed is this shuffle.
        order = itertools.cycle(random.Random(seed).sample(range(footage), footage))
        shots += [(offset_s + start_s, next(order)) for start_s in truth["shot_starts_s"]]
        pieces.append((piece, offset_s))
        offset_s += truth["duration_s"]
    path = ROOT / ".workloads" / f"joined-{LONG_S}s-{kind}.mp4"
    if not path.exists():
        _join(pieces, path.with_suffix(".part")).replace(path)
    return path, shots


def _join(pieces: Sequence[tuple[Path, float]], path: Path) -> Path:
    with av.open(str(path), "w", format="mp4") as out:
        stream = None
        for piece, offset_s in pieces:
            with av.open(str(piece)) as source:
                stream = stream or out.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        shift = round(Fraction(offset_s) / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        out.mux(packet)
    return path
