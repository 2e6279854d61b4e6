"""A PDF to pages of Markdown blocks."""

from collections.abc import Sequence

from shokado.functions.document.pdf.opening import open_pdf
from shokado.functions.media import Media
from shokado.functions.runners import Runners
from shokado.specs.pages import Block, Page
from shokado.specs.results import Degradation


def read_pdf(
    media: Media, runners: Runners, password: str | None = None, pages: Sequence[int] | None = None
) -> tuple[list[Page], list[Degradation]]:
    return runners.decode("Document", text_layers, media, password, pages), []


def text_layers(media: Media, password: str | None, numbers: Sequence[int] | None) -> list[Page]:
    pages = []
    with open_pdf(media, password) as document:
        for number in range(1, document.page_count + 1) if numbers is None else numbers:
            texts = [" ".join(b[4].split()) for b in document[number - 1].get_text("blocks")]
            blocks = [Block(kind="paragraph", text=text, page=number) for text in texts if text]
            pages.append(Page(number=number, blocks=blocks))
    return pages
