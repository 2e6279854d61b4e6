"""Which OCR engine finds the lines of a picture, and which reads a given script."""

import contextlib
import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from shokado.functions.models import paddle, tesseract
from shokado.functions.models.scripts import BEYOND_TESSERACTS_FIRST, SCRIPTS, Script
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.settings.documents import DEFAULT_OCR_DETECTOR, DEFAULT_OCR_RECOGNISER

if TYPE_CHECKING:
    from shokado.functions.models.ppocr.detect import Quad
    from shokado.functions.models.ppocr.recognise import Recogniser


@dataclass(frozen=True)
class Engine:
    find_lines: "Callable[[NDArray[np.uint8]], list[Quad]]"
    # Every line goes to this one first.
    recogniser: "Recogniser"
    # What it lacks.
    other_scripts: tuple[Script, ...] = SCRIPTS


def engine(language: str | None = None) -> Engine:
    from shokado.functions.models.ppocr import detect, recognise, weights

    chosen = settings()
    names = chosen.ocr_detector, chosen.ocr_recogniser
    if chosen.ocr_engine == "tesseract":
        return _tesseract(language)
    if chosen.ocr_engine == "paddleocr":
        return Engine(paddle.load_detector(names[0]).find_lines, paddle.load_recogniser(names[1]))
    try:
        find_lines = functools.partial(detect.find_lines, weights.load_detector(names[0]))
        return Engine(find_lines, recognise.Ctc(weights.load_recogniser(names[1])))
    except Refusal:
        # Models that the operator named are not replaced behind their back.
        is_default = names == (DEFAULT_OCR_DETECTOR, DEFAULT_OCR_RECOGNISER)
        if chosen.ocr_engine == "auto" and is_default and tesseract.recogniser_for(None):
            _warn_of_tesseract()
            return _tesseract(language)
        raise


@functools.cache
def _warn_of_tesseract() -> None:
    logging.getLogger("shokado").warning(
        "PP-OCR's weights are out of reach, so Tesseract reads pictures. It misses much of the text"
        " in photos. With no way to the model hub, `pip install rapidocr` brings the weights."
    )


def recogniser_for(script: Script, language: str | None = None) -> "Recogniser | None":
    """None where no engine that the settings allow has a model for the script."""
    from shokado.functions.models.ppocr import recognise, weights

    chosen = settings()
    name = chosen.ocr_script_recognisers.get(script.name, script.recogniser)
    if name and chosen.ocr_engine != "tesseract":
        with contextlib.suppress(Refusal):
            if chosen.ocr_engine == "paddleocr":
                return paddle.load_recogniser(name)
            return recognise.Ctc(weights.load_recogniser(name))
    return None if chosen.ocr_engine == "onnx" else tesseract.recogniser_for(script, language)


def _tesseract(language: str | None) -> Engine:
    if not (recogniser := tesseract.recogniser_for(None, language)):
        raise Refusal(
            "not_installed",
            "OCR is set to use Tesseract, which is not installed or has no model for English.",
            "Install the program (on Debian, tesseract-ocr), or set SHOKADO_OCR_ENGINE to auto.",
        )
    return Engine(tesseract.find_lines, recogniser, SCRIPTS + BEYOND_TESSERACTS_FIRST)
