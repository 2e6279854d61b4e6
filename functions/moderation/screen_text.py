"""The text in a video's frames. What has not changed is neither looked for nor read again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from shokado.functions.models.ocr import READ_LINE, READ_TEXT
from shokado.functions.models.ppocr.detect import Quad, quad_size
from shokado.functions.models.text_finder import FIND_LINE_CORNERS
from shokado.functions.moderation.captions import Shown, as_passages
from shokado.functions.moderation.detectors import Frame, Passage
from shokado.functions.moderation.strokes import busy_rows, same_writing
from shokado.functions.runners import Runners
from shokado.functions.steps import count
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
    images = [frame.picture.array() for frame in frames]
    shown: list[list[_Line]] = []
    for image, found in zip(images, _find(images, runners), strict=True):
        shown.append(_follow(shown[-1] if shown else [], image, found))
    _read(list(dict.fromkeys(line for lines in shown for line in lines)), runners)
    screens = [
        (frame, [Shown(line.text, _box(line.corners, image)) for line in lines if line.text])
        for frame, image, lines in zip(frames, images, shown, strict=True)
    ]
    return as_passages(screens)


def _find(images: list[Any], runners: Runners) -> list[list[Quad]]:
    """Per frame, the lines within the rows where there could be new text."""
    pixels = settings().moderation_text_pixels
    small = [_reduced(image, pixels) for image in images]
    pairs = zip([None, *small], small, strict=False)
    bands = {n: busy_rows(before, now, STRIDE_PX) for n, (before, now) in enumerate(pairs)}
    found = _find_in_bands(dict(enumerate(small)), bands, images, runners)

    closer, closer_bands = {}, {}
    for n, quads in found.items():
        scale = len(small[n]) / len(images[n])
        if scale < 0.8 and (thin := [quad for quad in quads if _is_thin(quad * scale)]):
            closer[n] = _reduced(images[n], pixels * CLOSER_PIXELS)
            rows = np.concatenate(thin)[:, 1] * len(closer[n]) / len(images[n])
            top, bottom = int(rows.min()) - STRIDE_PX, int(rows.max()) + STRIDE_PX
            closer_bands[n] = max(0, top), min(len(closer[n]), bottom)
    for n, quads in _find_in_bands(closer, closer_bands, images, runners).items():
        scale = len(small[n]) / len(images[n])
        thick = [quad for quad in found[n] if not _is_thin(quad * scale)]
        if new := [quad for quad in quads if not any(_lies_within(quad, old) for old in thick)]:
            found[n] = thick + new
    return [found.get(n, []) for n in range(len(images))]


def _find_in_bands(
    reduced: dict[int, Any], bands: dict[int, tuple[int, int]], images: list[Any], runners: Runners
) -> dict[int, list[Quad]]:
    """In the pixels of the whole frames."""
    numbers = [n for n, (top, bottom) in bands.items() if top < bottom]
    crops = [Picture.from_array(reduced[n][slice(*bands[n])]) for n in numbers]
    found = {}
    for n, quads in zip(numbers, runners.infer(FIND_LINE_CORNERS, crops), strict=True):
        scale = np.divide(images[n].shape[1::-1], reduced[n].shape[1::-1])
        found[n] = [((quad + np.array([0, bands[n][0]])) * scale).astype("f4") for quad in quads]
    return found


def _reduced(image: Any, pixels: int) -> Any:
    height, width = image.shape[:2]
    scale = min(1.0, math.sqrt(pixels / (width * height)))
    size = [max(1, round(side * scale / STRIDE_PX)) * STRIDE_PX for side in (width, height)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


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
    return kept + [_Line(quad, _cut(image, quad)) for quad in new]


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
