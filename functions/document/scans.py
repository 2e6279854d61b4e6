"""A picture of a page to Markdown blocks, however it is turned or skewed."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from shokado.functions.document.layout.furniture import Draft
from shokado.functions.document.layout.page import Content, lay_out
from shokado.functions.document.layout.sheet import Mark, text_angle
from shokado.functions.document.layout.skew import refine_angle
from shokado.functions.models.ocr import READ_PAGE, Line, PageText, Scan
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import step
from shokado.specs.pages import Block, Page
from shokado.specs.payloads import Picture
from shokado.specs.results import Degradation

# The size of the type over the thickness of the box that OCR draws around a line.
SIZE_PER_THICKNESS = 0.75
MAX_RULES_SIDE_PX = 2400
UNREAD = "unread"


def read_picture_page(
    picture: Picture, number: int, runners: Runners, language: str | None = None
) -> Page:
    """All of a picture's text. It may be no page at all, so nothing counts as furniture."""
    with step("ocr"):
        [found] = runners.infer(READ_PAGE, [Scan(picture, language)])
    page = Page(number=number, route="blank")
    if found.lines:
        with step("layout"):
            page = runners.decode("Document", _lay_out_picture, picture, number, found.lines)
        page = page.model_copy(update={"blocks": page.blocks + page.furniture, "furniture": []})
    note_unread(page, found)
    return page


def _lay_out_picture(picture: Picture, number: int, lines: Sequence[Line]) -> Page:
    return lay_out_scan(Content(number, *picture.pil().size), picture, lines).page


def note_unread(page: Page, found: PageText) -> None:
    """A model cannot see degradations, so the page's text tells it what is missing."""
    if found.unread:
        script = f"{found.script} " if found.script else ""
        text = f"[OCR could not read {found.unread} line(s) of {script}text here.]"
        page.blocks.append(Block(kind=UNREAD, text=text, page=page.number))
        page.confidence = min(page.confidence, 0.5) if found.lines else 0.0
        page.route = "ocr" if page.route == "blank" else page.route


def has_unread(page: Page) -> bool:
    return any(block.kind == UNREAD for block in page.blocks)


def script_unread(pages: Sequence[Page]) -> Degradation:
    return Degradation(
        code="script_unread",
        detail="No OCR engine here reads the script of some lines, or they are illegible. Install "
        "Tesseract with a model for their language, or use a target that takes pictures.",
        pages=[page.number for page in pages if has_unread(page)],
    )


def lay_out_scan(known: Content, picture: Picture, lines: Sequence[Line]) -> Draft:
    """Lay out OCR's lines together with the words that are already known."""
    grey = picture.pil().convert("L")
    scale = known.width / grey.width
    grey.thumbnail((MAX_RULES_SIDE_PX, MAX_RULES_SIDE_PX))
    marks = [mark for order, line in enumerate(lines) for mark in _marks(line, scale, order)]
    content = dataclasses.replace(known, marks=known.marks + marks, grey=grey, scanned=True)
    angle_deg = text_angle(content.marks)
    if len(marks) > max(len(known.marks), 3):
        angle_deg = refine_angle(grey, angle_deg)
    draft = lay_out(content, angle_deg)
    exact = sum(len(mark.text) for mark in known.marks)
    sure = exact + sum(line.confidence * len(line.text) for line in lines)
    draft.page.confidence = round(sure / (exact + sum(len(line.text) for line in lines)), 3)
    draft.page.route = "mixed" if known.marks else "ocr"
    return draft


def _marks(line: Line, scale: float, order: int) -> Iterator[Mark]:
    start_top, end_top, _, start_bottom = (complex(x, y) * scale for x, y in line.corners)
    along, down = end_top - start_top, start_bottom - start_top
    angle = math.degrees(math.atan2(along.imag, along.real)) % 360
    size = SIZE_PER_THICKNESS * abs(down)
    for text, start, end in line.words:
        centre = start_top + down / 2 + along * (start + end) / 2
        yield Mark(
            text, centre.real, centre.imag, abs(along) * (end - start), size, angle, order=order
        )
