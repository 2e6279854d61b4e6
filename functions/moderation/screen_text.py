"""The text in a video's frames. What has not changed is neither looked for nor read again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from PIL import Image

from shokado.functions.models.ocr import FIND_TEXT, READ_LINE, READ_TEXT
from shokado.functions.moderation.captions import Shown, as_passages
from shokado.functions.moderation.detectors import Frame, Passage
from shokado.functions.moderation.strokes import busy_rows, same_writing
from shokado.functions.runners import Runners
from shokado.functions.steps import count
from shokado.specs.parts import Box
from shokado.specs.payloads import Picture
from shokado.specs.settings import settings

SURE_READING = 0.85
# A region that reads badly gets the whole of OCR, unless it is smaller than this share of a frame.
LEAST_RETRIED_AREA = 0.003
STRIDE_PX = 32


@dataclass(eq=False)
class _Region:
    """A line of text, shared by every frame in which it stays the same."""

    box: Box
    first_in: Image.Image
    text: str = ""


def read_stills(frames: Sequence[Frame], runners: Runners) -> list[Passage]:
    readings = runners.infer(READ_TEXT, [frame.picture for frame in frames])
    return [
        passage
        for frame, lines in zip(frames, readings, strict=True)
        for passage in as_passages([(frame, [Shown(line.text, line.box) for line in lines])])
    ]


def read_moving(frames: Sequence[Frame], runners: Runners) -> list[Passage]:
    images = [frame.picture.pil() for frame in frames]
    shown: list[list[_Region]] = []
    for image, boxes in zip(images, _find(images, runners), strict=True):
        shown.append(_follow(shown[-1] if shown else [], image, boxes))
    _read(list(dict.fromkeys(region for regions in shown for region in regions)), runners)
    lines = ([Shown(one.text, one.box) for one in regions if one.text] for regions in shown)
    return as_passages(list(zip(frames, lines, strict=True)))


def _find(images: list[Image.Image], runners: Runners) -> list[list[Box]]:
    """Per frame, the lines within the rows where there could be new text."""
    small = [_for_finding(image) for image in images]
    bands = [
        busy_rows(before, now, STRIDE_PX)
        for before, now in zip([None, *small], small, strict=False)
    ]
    crops = {
        number: Picture.from_array(small[number][top:bottom])
        for number, (top, bottom) in enumerate(bands)
        if top < bottom
    }
    found = dict(zip(crops, runners.infer(FIND_TEXT, list(crops.values())), strict=True))
    placed = []
    for number, (first, last) in enumerate(bands):
        top, bottom = first / len(small[number]), last / len(small[number])
        boxes = [
            (left, top + upper * (bottom - top), right, top + lower * (bottom - top))
            for left, upper, right, lower in found.get(number, [])
        ]
        placed.append(boxes)
    return placed


def _for_finding(image: Image.Image) -> Any:
    scale = min(1.0, math.sqrt(settings().moderation_text_pixels / (image.width * image.height)))
    width, height = (max(1, round(side * scale / STRIDE_PX)) * STRIDE_PX for side in image.size)
    return cv2.resize(np.asarray(image), (width, height), interpolation=cv2.INTER_AREA)


def _follow(before: list[_Region], image: Image.Image, boxes: list[Box]) -> list[_Region]:
    """This frame's lines: those still there from the frame before, and the new ones."""
    same = [
        old
        for old in before
        if old.first_in.size == image.size
        and same_writing(_grey(old.first_in, old.box), _grey(image, old.box))
    ]
    aspect = image.width / image.height
    new = [box for box in boxes if not any(_lies_within(box, old.box, aspect) for old in same)]
    kept = [old for old in same if not any(_lies_within(old.box, box, aspect) for box in new)]
    return kept + [_Region(box, image) for box in new]


def _lies_within(inner: Box, outer: Box, aspect: float) -> bool:
    """To within a letter, so that a line that has grown by a word is a new line."""
    down = 0.4 * min(outer[3] - outer[1], (outer[2] - outer[0]) * aspect)
    slack = np.array([down / aspect, down])
    return bool((inner[:2] >= outer[:2] - slack).all() and (inner[2:] <= outer[2:] + slack).all())


def _read(regions: list[_Region], runners: Runners) -> None:
    count("lines_read", len(regions))
    lines = runners.infer(READ_LINE, [Picture(_crop(one.first_in, one.box)) for one in regions])
    unsure = []
    for region, line in zip(regions, lines, strict=True):
        if line.confidence >= settings().ocr_min_confidence:
            region.text = line.text
        left, top, right, bottom = region.box
        if line.confidence < SURE_READING and (right - left) * (bottom - top) > LEAST_RETRIED_AREA:
            unsure.append(region)
    # Slanted text, or small lines that ran together in the reduced frame.
    crops = [Picture(_crop(one.first_in, one.box, margin_px=12)) for one in unsure]
    for region, closer in zip(unsure, runners.infer(READ_TEXT, crops), strict=True):
        region.text = " ".join(line.text for line in closer) or region.text


def _crop(image: Image.Image, box: Box, margin_px: int = 1) -> Image.Image:
    left, top, right, bottom = (
        round(at * side) for at, side in zip(box, image.size * 2, strict=True)
    )
    start = max(0, left - margin_px), max(0, top - margin_px)
    end = min(image.width, right + margin_px), min(image.height, bottom + margin_px)
    return image.crop((*start, *end))


def _grey(image: Image.Image, box: Box) -> Any:
    return np.asarray(_crop(image, box).convert("L"))
