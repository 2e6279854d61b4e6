"""The text in a video's frames. What has not changed is neither looked for nor read again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from shokado.functions.models.ocr import READ_LINE, READ_TEXT
from shokado.functions.models.ppocr.detect import Quad, quad_size
from shokado.functions.models.text_finder import FIND_LINE_CORNERS
from shokado.functions.moderation.captions import Shown, as_passages
from shokado.functions.moderation.detectors import Frame, Passage
from shokado.functions.moderation.ocr_prefilter import busy_rows, fine_print_rows, same_writing
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import count
from shokado.specs.parts import Box
from shokado.specs.payloads import Picture
from shokado.specs.settings import settings

SURE_READING = 0.85
STRIDE_PX = 32
# In the reduced frame. Small lines that are thinner than this run together or break up.
THIN_LINE_PX = 9
LONG_LINE = 4
CLOSER_PIXELS = 4


@dataclass(eq=False)
class _Line:
    """Shared by every frame in which it stays the same."""

    corners: Quad
    box: Box
    pixels: Any
    text: str = ""


def read_stills(frames: Sequence[Frame], runners: Runners) -> list[Passage]:
    readings = runners.infer(READ_TEXT, [frame.picture for frame in frames])
    return [
        passage
        for frame, lines in zip(frames, readings, strict=True)
        for passage in as_passages([(frame, [Shown(line.text, line.box) for line in lines])])
    ]


def read_moving(frames: Sequence[Frame], runners: Runners) -> list[Passage]:
    pictures = [frame.picture for frame in frames]
    shown = runners.decode("Document", follow_lines, pictures, _find(pictures, runners))
    _read(list(dict.fromkeys(line for lines in shown for line in lines)), runners)
    screens = [
        (frame, [Shown(line.text, line.box) for line in lines if line.text])
        for frame, lines in zip(frames, shown, strict=True)
    ]
    return as_passages(screens)


@dataclass(frozen=True)
class _Band:
    """Rows of a reduced frame."""

    frame: int
    rows: Picture
    top: int
    # From its pixels to the whole frame's, across and down.
    scale: Any


def _band(frame: int, image: Any, reduced: Any, top: int, bottom: int) -> _Band:
    scale = np.divide(image.shape[1::-1], reduced.shape[1::-1])
    return _Band(frame, Picture.from_array(reduced[top:bottom]), top, scale)


def _find(pictures: list[Picture], runners: Runners) -> list[list[Quad]]:
    """Per frame, the lines within the rows where there could be new text."""
    bands, scales = runners.decode("Document", busy_bands, pictures)
    found: list[list[Quad]] = [[] for _ in pictures]
    for n, quad in _find_in(bands, runners):
        found[n].append(quad)
    closer = runners.decode("Document", closer_bands, pictures, scales, found)
    for n, quad in _find_in(closer, runners):
        if not any(_lies_within(quad, old) and not _is_thin(old * scales[n]) for old in found[n]):
            found[n] = [old for old in found[n] if not _lies_within(old, quad)] + [quad]
    return found


def busy_bands(pictures: list[Picture]) -> tuple[list[_Band], list[float]]:
    """A decode function. Where each frame has new edges, and how far each frame was reduced."""
    bands, scales, before = [], [], None
    for n, image in enumerate(picture.array() for picture in pictures):
        now = _reduced(image, settings().moderation_text_pixels)
        top, bottom = busy_rows(before, now, STRIDE_PX)
        bands += [_band(n, image, now, top, bottom)] if top < bottom else []
        scales.append(len(now) / len(image))
        before = now
    return bands, scales


def closer_bands(
    pictures: list[Picture], scales: list[float], found: list[list[Quad]]
) -> list[_Band]:
    """A decode function. Where there are signs of print too small for the reduced frame."""
    bands, before = [], None
    for n, picture in enumerate(pictures):
        if scales[n] > 0.8:
            continue
        image = picture.array()
        closer = _reduced(image, settings().moderation_text_pixels * CLOSER_PIXELS)
        grey, factor = _grey(closer), np.divide(closer.shape[1::-1], image.shape[1::-1])
        rows = fine_print_rows(before, grey, [quad * factor for quad in found[n]])
        rows += [int(q[:, 1].mean() * factor[1]) for q in found[n] if _is_thin(q * scales[n])]
        before, wanted = grey, np.zeros(len(closer), np.int8)
        for row in rows:
            wanted[max(0, row - STRIDE_PX) : row + STRIDE_PX] = 1
        for top, bottom in np.flatnonzero(np.diff(wanted, prepend=0, append=0)).reshape(-1, 2):
            bands.append(_band(n, image, closer, int(top), int(bottom)))
    return bands


def _find_in(bands: list[_Band], runners: Runners) -> Iterator[tuple[int, Quad]]:
    """Each line with its frame's number, in the pixels of the whole frame."""
    found = runners.infer(FIND_LINE_CORNERS, [band.rows for band in bands])
    for band, quads in zip(bands, found, strict=True):
        for quad in quads:
            yield band.frame, ((quad + np.array([0, band.top])) * band.scale).astype("f4")


def follow_lines(pictures: list[Picture], found: list[list[Quad]]) -> list[list[_Line]]:
    """A decode function. The lines that each frame shows."""
    shown: list[list[_Line]] = []
    for picture, quads in zip(pictures, found, strict=True):
        before = shown[-1] if shown else []
        shown.append(_follow(before, picture.array(), quads) if before or quads else [])
    return shown


def _reduced(image: Any, pixels: int) -> Any:
    height, width = image.shape[:2]
    scale = min(1.0, math.sqrt(pixels / (width * height)))
    size = [max(1, round(side * scale / STRIDE_PX)) * STRIDE_PX for side in (width, height)]
    # Averaging is slow at an uneven ratio, and only a large reduction needs it.
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    )


def _is_thin(quad: Quad) -> bool:
    length, thickness = quad_size(quad)
    return thickness < THIN_LINE_PX and length > LONG_LINE * thickness


def _follow(before: list[_Line], image: Any, found: list[Quad]) -> list[_Line]:
    """This frame's lines: those still there from the frame before, and the new ones."""
    same = [
        old for old in before if same_writing(_grey(old.pixels), _grey(_cut(image, old.corners)))
    ]
    new = [quad for quad in found if not any(_lies_within(quad, old.corners) for old in same)]
    kept = [old for old in same if not any(_lies_within(old.corners, quad) for quad in new)]
    return kept + [_Line(quad, _box(quad, image), _cut(image, quad)) for quad in new]


def _lies_within(inner: Quad, outer: Quad) -> bool:
    """To within a letter, so that a line that has grown by a word is a new line."""
    slack = 0.4 * min(quad_size(outer))
    return all(cv2.pointPolygonTest(outer, corner, True) >= -slack for corner in inner.tolist())


def _read(lines: list[_Line], runners: Runners) -> None:
    count("lines_read", len(lines))
    readings = runners.infer(READ_LINE, [Picture.from_array(line.pixels) for line in lines])
    best = dict(zip(lines, readings, strict=True))
    unsure = [
        line
        for line, reading in best.items()
        if reading.confidence < SURE_READING and line.pixels.shape[1] > LONG_LINE * len(line.pixels)
    ]
    upside_down = [Picture.from_array(line.pixels[::-1, ::-1]) for line in unsure]
    for line, reading in zip(unsure, runners.infer(READ_LINE, upside_down), strict=True):
        if reading.confidence >= SURE_READING:
            best[line] = reading
    for line, reading in best.items():
        line.text = reading.text if reading.confidence >= settings().ocr_min_confidence else ""


def _cut(image: Any, quad: Quad) -> Any:
    width, height = (max(2, round(side)) for side in quad_size(quad))
    upright = np.array([(0, 0), (width, 0), (0, height)], np.float32)
    matrix = cv2.getAffineTransform(quad[[0, 1, 3]], upright)
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _grey(pixels: Any) -> Any:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _box(quad: Quad, image: Any) -> Box:
    fractions = (quad / image.shape[1::-1]).clip(0, 1)
    (left, top), (right, bottom) = fractions.min(0).tolist(), fractions.max(0).tolist()
    return left, top, right, bottom
