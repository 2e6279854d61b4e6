"""A picture of a page to Markdown blocks."""

from shokado.functions.models.ocr import READ_TEXT
from shokado.functions.runners import Runners
from shokado.functions.steps import step
from shokado.specs.pages import Block, Page
from shokado.specs.payloads import Picture


def read_picture_page(picture: Picture, number: int, runners: Runners) -> Page:
    with step("ocr"):
        [lines] = runners.infer(READ_TEXT, [picture])
    blocks = [Block(kind="paragraph", text=line.text, page=number, box=line.box) for line in lines]
    return Page(number=number, route="ocr" if blocks else "blank", blocks=blocks)
