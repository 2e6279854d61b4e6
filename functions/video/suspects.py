"""Which stretches are worth decoding, given the stream's hints and a look at each keyframe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shokado.functions.video.hints import Stretch
from shokado.functions.video.index import FrameIndex
from shokado.functions.video.looks import Look, changed_share, distance
from shokado.functions.video.transitions import LONGEST_FLASH_S, SLIDE_SHARE

# Distances between two keyframes. Motion within one shot seldom reaches the first.
OTHER_SHOT, MAYBE_OTHER_SHOT, STIRRED = 0.84, 0.5, 0.2
# With no keyframe for longer than this, the ends say too little about the middle.
LONGEST_UNSEEN_S = 12.0
# A spike alone places a cut only if the anchor before it is this near.
SPIKE_PRECISION_S = 0.17
AFTER_SPIKE_S = 0.2
# Doubts are settled until this share of the frames is decoded, keyframes included.
ALLOWANCE = 0.05
# These store one frame in each packet. VP9 and AV1 hide a later frame in an earlier packet.
PLAIN_CODECS = ("h264", "hevc", "mpeg4", "mpeg2video")
MOST_HIDDEN_AHEAD = 32


@dataclass(frozen=True)
class Verdict:
    stretch: Stretch
    # Decode up to this frame, if at all.
    until: int | None = None
    # Otherwise: how likely it is that decoding it all would find something.
    doubt: float = 0.0
    # A cut that sizes and keyframes agree on, so that nothing more need be decoded.
    cut: int | None = None


def judge(
    index: FrameIndex, codec: str, stretches: Sequence[Stretch], keys: Mapping[int, Look]
) -> list[Verdict]:
    trusts_spikes = codec in PLAIN_CODECS and index.has_display_times
    verdicts = [
        _verdict(index, stretches[max(0, at - 1) : at + 2], stretch, keys, trusts_spikes)
        for at, stretch in enumerate(stretches)
    ]
    spare = ALLOWANCE * sum(s.stop - s.first for s in stretches) - len(keys)
    spare -= sum(_cost(v.stretch, v.until) for v in verdicts if v.until is not None)
    for at in sorted(range(len(verdicts)), key=lambda at: -verdicts[at].doubt):
        stretch = verdicts[at].stretch
        if verdicts[at].doubt and (cost := _cost(stretch, stretch.stop)) <= spare:
            verdicts[at], spare = Verdict(stretch, until=stretch.stop), spare - cost
    return verdicts


def starts_a_shot(stretch: Stretch, before: Look, key: Look) -> bool:
    """Whether the encoder's early keyframe at the end of this stretch is borne out by pixels."""
    least = MAYBE_OTHER_SHOT if stretch.ends_calm else OTHER_SHOT
    return stretch.ends_early and distance(before, key) >= least


def _cost(stretch: Stretch, until: int) -> float:
    """In frames: the anchors, and about one reference frame between each two."""
    length = stretch.stop - stretch.first
    return 4 + min(length, stretch.anchors + length / 4) * (until - stretch.first) / length


def _verdict(
    index: FrameIndex,
    around: Sequence[Stretch],
    stretch: Stretch,
    keys: Mapping[int, Look],
    trusts_spikes: bool,
) -> Verdict:
    whole = Verdict(stretch, until=stretch.stop)
    start, end = keys.get(stretch.first), keys.get(stretch.stop)
    length_s = _time_s(index, stretch.stop) - _time_s(index, stretch.first)
    if start is None or stretch.is_blind or stretch.swells:
        return whole
    if length_s > LONGEST_UNSEEN_S and not stretch.is_still:
        return whole
    apart = distance(start, end) if end else 0.0
    if end and apart >= STIRRED and (start.is_blank or end.is_blank):
        return whole
    if _may_flash(index, around, stretch):
        return whole

    if any(spike.is_clear for spike in stretch.spikes) or (stretch.spikes and apart >= OTHER_SHOT):
        last = stretch.spikes[-1]
        is_placed = _time_s(index, last.frame) - _time_s(index, last.after) <= SPIKE_PRECISION_S
        is_alone = len(stretch.spikes) == 1 and last.is_clear and not stretch.ends_early
        if trusts_spikes and is_placed and is_alone and apart >= OTHER_SHOT:
            return Verdict(stretch, cut=last.frame)
        shown = last.frame + (0 if trusts_spikes else MOST_HIDDEN_AHEAD)
        until = index.frame_at(_time_s(index, shown) + AFTER_SPIKE_S)
        return Verdict(stretch, until=min(stretch.stop, max(shown, until)))
    if end is None:
        return Verdict(stretch, doubt=0.0 if stretch.is_still else STIRRED)
    if starts_a_shot(stretch, start, end):
        # A dissolve earlier in the stretch would hide behind this cut.
        return Verdict(stretch, doubt=0.0 if stretch.is_still else STIRRED / 2)
    if apart >= OTHER_SHOT or (stretch.ends_early and stretch.ends_calm and apart >= STIRRED):
        return whole
    if stretch.is_still and changed_share(start, end) >= SLIDE_SHARE:
        return whole
    if apart >= STIRRED and _is_half_a_change(around, stretch, keys):
        return whole
    return Verdict(stretch, doubt=apart if apart >= STIRRED or stretch.spikes else 0.0)


def _may_flash(index: FrameIndex, around: Sequence[Stretch], stretch: Stretch) -> bool:
    """An early keyframe with another new picture close behind it."""
    following = around[-1]
    if following is stretch or not stretch.ends_early:
        return False
    news = [spike.frame for spike in following.spikes if spike.is_clear]
    news += [following.stop] if following.ends_early else []
    return bool(news) and _time_s(index, news[0]) - _time_s(index, stretch.stop) <= LONGEST_FLASH_S


def _is_half_a_change(
    around: Sequence[Stretch], stretch: Stretch, keys: Mapping[int, Look]
) -> bool:
    """A dissolve across a keyframe leaves part of its change on each side."""
    for other in around:
        first, stop = min(other.first, stretch.first), max(other.stop, stretch.stop)
        if other is stretch or not {first, stop} <= keys.keys():
            continue
        its_part = distance(keys[other.first], keys[other.stop])
        is_explained = other.ends_early or any(spike.is_clear for spike in other.spikes)
        if not is_explained and its_part < OTHER_SHOT <= distance(keys[first], keys[stop]):
            return True
    return False


def _time_s(index: FrameIndex, frame: int) -> float:
    return float(index.times_s[frame]) if frame < len(index) else index.pictures_end_s
