"""A document's index. Each part is built once per file hash and model, then read from the cache."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shokado.functions.document.page_pictures import draw_pages
from shokado.functions.document.read import Document, read_document
from shokado.functions.document.read_options import ReadOptions
from shokado.functions.models.colpali import COLPALI_PAGES
from shokado.functions.models.frame_embedder import embed_frames
from shokado.functions.retrieval.language import is_english
from shokado.functions.retrieval.passages import Passage, split_pages
from shokado.functions.retrieval.words import term_line
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import progress, step
from shokado.functions.stores.cache import Key, built_once, recall
from shokado.functions.stores.media import Media
from shokado.specs.pages import Page
from shokado.specs.settings import settings
from shokado.specs.settings.documents import DocumentSettings

RENDER_PX = 448


@dataclass(frozen=True)
class TextIndex:
    document: Document
    passages: list[Passage]
    # One `term_line` for each passage.
    lines: list[str]
    is_english: bool


def index_text(document: Document, runners: Runners) -> TextIndex:
    return TextIndex(document, *runners.decode("Document", _index_pages, document.pages))


def _index_pages(pages: list[Page]) -> tuple[list[Passage], list[str], bool]:
    passages = split_pages(pages)
    lines = [term_line(passage.searched()) for passage in passages]
    spread = passages[:: max(1, len(passages) // 100)]
    return passages, lines, is_english(passage.text for passage in spread)


def text_index(
    media: Media,
    format: str,
    runners: Runners,
    options: ReadOptions | str | None = None,
    already_read: Document | None = None,
) -> TextIndex:
    """`options` may be just the password."""

    def build() -> TextIndex:
        document = already_read or read_document(media, format, runners, options)
        with step("index"):
            return index_text(dataclasses.replace(document, pictures=[], undecoded=[]), runners)

    return built_once(_text_key(media, format, options), build, _is_complete)


def _is_complete(index: TextIndex) -> bool:
    """Pages that missed their OCR get another try, since its model may load next time."""
    codes = [note.code for note in index.document.degradations]
    return settings().ocr == "never" or not {"ocr_skipped", "script_unread"} & set(codes)


def recall_text_index(
    media: Media, format: str, options: ReadOptions | str | None
) -> TextIndex | None:
    index: TextIndex | None = recall(_text_key(media, format, options))
    return index


def _text_key(media: Media, format: str, options: ReadOptions | str | None) -> Key:
    """The password is part of it, so that the cache opens no file for one who lacks it."""
    from shokado.functions.document.pdf.read import READER_VERSION

    names = {*DocumentSettings.model_fields, "max_pages"} - {"ocr_threads"}
    reading = sorted(settings().model_dump(include=names).items())
    how = dataclasses.astuple(options if isinstance(options, ReadOptions) else ReadOptions(options))
    return "text-index/3", READER_VERSION, media.digest(), format, how, reading


def page_vectors(
    media: Media, pages: int, by_colpali: bool, runners: Runners, password: str | None
) -> dict[int, NDArray[np.float16]]:
    """What the picture model makes of each page of a PDF. A page that fails to draw is absent."""

    def build() -> dict[int, NDArray[np.float16]]:
        vectors: dict[int, NDArray[np.float16]] = {}
        # Both models stretch a page to a square, so it is drawn as one.
        sizes = dict.fromkeys(range(1, pages + 1), (RENDER_PX, RENDER_PX))
        for tried, drawn in draw_pages(media, password, sizes, runners):
            if not (pictures := list(drawn.values())):
                continue
            with step("index"):
                rows = (
                    runners.infer(COLPALI_PAGES, pictures)
                    if by_colpali
                    else list(embed_frames(pictures, runners).astype(np.float16))
                )
            vectors.update(zip(drawn, rows, strict=True))
            progress("Indexing pages", tried, pages)
        return vectors

    model = settings().colpali_model if by_colpali else settings().picture_embedder
    return built_once(("page-vectors/1", media.digest(), model), build)
