"""OCR: the lines of text in a picture, in English, Chinese and Latin-script languages."""

import functools
from dataclasses import dataclass

from shokado.functions.models.ppocr.weights import load_detector, load_recogniser, thread_count
from shokado.functions.runners import Model
from shokado.functions.steps import in_parallel
from shokado.specs.parts import Box
from shokado.specs.payloads import Picture
from shokado.specs.settings import settings

# Each picture in flight holds a few hundred megabytes of activations.
MOST_PICTURES_AT_ONCE = 4


@dataclass(frozen=True)
class Line:
    text: str
    # Fractions of the picture's width and height.
    box: Box
    confidence: float
    # In pixels, clockwise from where the text starts at its top, so they show its direction.
    corners: tuple[tuple[float, float], ...] = ()
    # Each word, with its start and end as fractions of the line's length.
    words: tuple[tuple[str, float, float], ...] = ()


def ocr_version() -> tuple[object, ...]:
    """What decides the output of OCR, for cache keys."""
    chosen = settings()
    return "ocr/1", chosen.ocr_detector, chosen.ocr_recogniser, chosen.ocr_min_confidence


def _read_picture(picture: Picture) -> list[Line]:
    import cv2

    from shokado.functions.models.ppocr.detect import find_lines
    from shokado.functions.models.ppocr.recognise import read_lines

    bgr = cv2.cvtColor(picture.array(), cv2.COLOR_RGB2BGR)
    quads = find_lines(load_detector(settings().ocr_detector), bgr)
    if not quads:
        return []
    lines = []
    for quad, words, confidence in read_lines(
        load_recogniser(settings().ocr_recogniser), bgr, quads
    ):
        if not words or confidence < settings().ocr_min_confidence:
            continue
        fractions = (quad / bgr.shape[1::-1]).clip(0, 1).round(4)
        (left, top), (right, bottom) = fractions.min(0).tolist(), fractions.max(0).tolist()
        text = " ".join(word[0] for word in words)
        corners = tuple((x, y) for x, y in quad.tolist())
        lines.append(Line(text, (left, top, right, bottom), confidence, corners, tuple(words)))
    return _top_to_bottom(lines)


def _top_to_bottom(lines: list[Line]) -> list[Line]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.box[1] + line.box[3]):
        if rows and (line.box[1] + line.box[3]) / 2 < rows[-1][0].box[3]:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [line for row in rows for line in sorted(row, key=lambda line: line.box[0])]


def _read_pictures(pictures: list[Picture]) -> list[list[Line]]:
    jobs = [functools.partial(_read_picture, picture) for picture in pictures]
    return in_parallel(jobs, min(thread_count(), MOST_PICTURES_AT_ONCE))


def _warm() -> None:
    load_detector(settings().ocr_detector)
    load_recogniser(settings().ocr_recogniser)


READ_TEXT: Model[Picture, list[Line]] = Model(
    "read_text", "Document", _read_pictures, max_batch=4, warm=_warm
)
