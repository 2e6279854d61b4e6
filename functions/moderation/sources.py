"""A file as stretches of frames, each decoded once for every detector and then let go."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from shokado.functions.moderation.detectors import Frame
from shokado.functions.runtime.runners import Runners, chunks
from shokado.functions.runtime.steps import progress, step
from shokado.functions.stores.media import Media
from shokado.specs.payloads import Picture
from shokado.specs.results import Degradation
from shokado.specs.settings import settings
from shokado.specs.sizing import within

FRAMES_AT_ONCE = 32
STILLS_AT_ONCE = 8
# Small print in a photo or a screenshot needs more than a frame does.
STILL_PIXELS = 2304 * 1728
STILL_SIDE_PX = 16_000
PAGE_SIDE_PX = 1024


@dataclass(frozen=True)
class Stretch:
    frames: list[Frame]
    degradations: list[Degradation] = field(default_factory=list)


def video_stretches(
    media: Media, format: str, duration_s: float, runners: Runners
) -> Iterator[Stretch]:
    from shokado.functions.video.watch import changed_frames

    every_s, side_px = settings().moderation_every_s, settings().moderation_side_px
    length_s = FRAMES_AT_ONCE * every_s
    for number in range(max(1, math.ceil(duration_s / length_s))):
        start_s = number * length_s
        progress("Examining", start_s, duration_s)
        found = runners.decode(
            "Video", changed_frames, media, format, every_s, side_px, start_s, start_s + length_s
        )
        # A frame was still unchanged at the last look before the next one that is kept.
        ends_s = [time_s - every_s for time_s, _ in found[1:]]
        ends_s.append(min(start_s + length_s, duration_s))
        yield Stretch([_frame(*kept, end_s) for kept, end_s in zip(found, ends_s, strict=False)])


def _frame(time_s: float, picture: Picture, end_s: float) -> Frame:
    until_s = round(end_s, 3) if end_s > time_s else None
    return Frame(picture, round(time_s, 3), until_s=until_s)


def picture_stretches(media: Media, format: str, runners: Runners) -> Iterator[Stretch]:
    first, total = 0, 1
    while first < total:
        stretch, first, total = runners.decode("Image", read_stretch, media, format, first)
        progress("Examining", first, total)
        yield stretch


def read_stretch(media: Media, format: str, first: int) -> tuple[Stretch, int, int]:
    """Some of a picture file's pages or frames, where the next begin, and how many there are."""
    from shokado.functions.image.decode import decode_each, distinct_frames
    from shokado.functions.image.reader import open_reader

    with step("decode"), open_reader(media, format) as reader:
        frames = distinct_frames(reader, settings().moderation_every_s)
        moves = reader.header.kind == "animation"
        chosen = frames[first : first + (FRAMES_AT_ONCE if moves else STILLS_AT_ONCE)]
        side_px = settings().moderation_side_px
        sizes = [within(*f.size, side_px if moves else _still_side_px(*f.size)) for f in chosen]
        pictures = decode_each(reader, chosen, sizes, may_all_fail=first > 0)
        found = [Frame(picture, chosen[at].time_s, chosen[at].page) for at, picture in pictures]
        return Stretch(found, reader.degradations), first + len(chosen), len(frames)


def _still_side_px(width: int, height: int) -> int:
    """By area, so that a long screenshot keeps its text legible."""
    return min(STILL_SIDE_PX, round(max(width, height) * math.sqrt(STILL_PIXELS / width / height)))


def pdf_stretches(media: Media, runners: Runners) -> Iterator[Stretch]:
    from shokado.functions.document.pdf.render import page_sizes, render_pages

    pages = runners.decode("Document", page_sizes, media, None)
    for numbers in chunks(range(1, len(pages) + 1), FRAMES_AT_ONCE):
        sizes = {number: page_size(*pages[number - 1]) for number in numbers}
        drawn = runners.decode("Document", render_pages, media, None, sizes)
        progress("Examining", numbers[-1], len(pages))
        missing = [number for number in numbers if number not in drawn]
        lost = Degradation(code="pages_unreadable", detail="A page did not render.", pages=missing)
        frames = [Frame(picture, page=number) for number, picture in drawn.items()]
        yield Stretch(frames, [lost] if missing else [])


def page_size(width: float, height: float) -> tuple[int, int]:
    scale = PAGE_SIDE_PX / max(width, height, 1)
    return max(1, round(width * scale)), max(1, round(height * scale))
