"""A document's index. Each part is built once per file hash and model, then read from the cache."""

import dataclasses
import hashlib
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from shokado.functions.cache import Key, recall, remember
from shokado.functions.document.index.passages import Passage, split_pages
from shokado.functions.document.index.words import is_english, term_line
from shokado.functions.document.page_pictures import draw_pages
from shokado.functions.document.read import Document, read_document
from shokado.functions.media import Media
from shokado.functions.models.colpali import COLPALI_PAGES
from shokado.functions.models.picture_embedder import embed_pictures
from shokado.functions.models.text_embedder import embed_texts
from shokado.functions.runners import Runners, chunks
from shokado.functions.steps import check_cancelled, progress, step
from shokado.specs.settings import settings
from shokado.specs.settings.documents import DocumentSettings

T = TypeVar("T")

PASSAGES_PER_REPORT = 64
PASSAGE_TOKENS = 256
RENDER_PX = 448

_builders: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_builders_lock = threading.Lock()


@dataclass(frozen=True)
class TextIndex:
    document: Document
    passages: list[Passage]
    # One `term_line` for each passage.
    lines: list[str]
    is_english: bool


def index_text(document: Document) -> TextIndex:
    passages = split_pages(document.pages)
    lines = [term_line(passage.searched()) for passage in passages]
    spread = passages[:: max(1, len(passages) // 100)]
    return TextIndex(document, passages, lines, is_english(passage.text for passage in spread))


def text_index(
    media: Media,
    format: str,
    runners: Runners,
    password: str | None = None,
    already_read: Document | None = None,
) -> TextIndex:
    def build() -> TextIndex:
        document = already_read or read_document(media, format, runners, password)
        with step("index"):
            return index_text(dataclasses.replace(document, pictures=[]))

    return _built_once(_text_key(media, format, password), build, _is_complete)


def _is_complete(index: TextIndex) -> bool:
    """Pages that missed their OCR get another try, since its model may load next time."""
    codes = [note.code for note in index.document.degradations]
    return settings().ocr == "never" or "ocr_skipped" not in codes


def recall_text_index(media: Media, format: str, password: str | None) -> TextIndex | None:
    index: TextIndex | None = recall(_text_key(media, format, password))
    return index


def _text_key(media: Media, format: str, password: str | None) -> Key:
    """The password is part of it, so that the cache opens no file for one who lacks it."""
    from shokado.functions.document.pdf.read import READER_VERSION

    names = {*DocumentSettings.model_fields, "max_pages"} - {"ocr_threads"}
    reading = sorted(settings().model_dump(include=names).items())
    return "text-index/1", READER_VERSION, media.digest(), format, password, reading


def passage_vectors(texts: Sequence[str], model: str, runners: Runners) -> NDArray[np.float16]:
    """One unit row for each text."""

    def build() -> NDArray[np.float16]:
        rows = []
        with step("index"):
            for batch in chunks(texts, PASSAGES_PER_REPORT):
                prefix = prefixes(model)[1]
                rows += list(embed_texts(batch, runners, model, prefix, PASSAGE_TOKENS))
                progress("Indexing passages", len(rows), len(texts))
        return np.array(rows, np.float16)

    content = hashlib.sha256("\n".join(texts).encode("utf-8", "replace")).hexdigest()
    return _built_once(("passage-vectors/1", content, model), build)


def prefixes(model: str) -> tuple[str, str]:
    """What the model was trained to see before a question and before a passage."""
    return ("query: ", "passage: ") if "e5" in model.rsplit("/", 1)[-1].lower() else ("", "")


def page_vectors(
    media: Media, pages: int, by_colpali: bool, runners: Runners, password: str | None
) -> dict[int, NDArray[np.float16]]:
    """What the picture model makes of each page of a PDF. A page that fails to draw is absent."""

    def build() -> dict[int, NDArray[np.float16]]:
        vectors: dict[int, NDArray[np.float16]] = {}
        # Both models stretch a page to a square, so it is drawn as one.
        sizes = dict.fromkeys(range(1, pages + 1), (RENDER_PX, RENDER_PX))
        for tried, drawn in draw_pages(media, password, sizes, runners):
            pictures = list(drawn.values())
            with step("index"):
                rows = (
                    runners.infer(COLPALI_PAGES, pictures)
                    if by_colpali
                    else list(embed_pictures(pictures, runners).astype(np.float16))
                )
            vectors.update(zip(drawn, rows, strict=True))
            progress("Indexing pages", tried, pages)
        return vectors

    model = settings().colpali_model if by_colpali else settings().picture_embedder
    return _built_once(("page-vectors/1", media.digest(), model), build)


def _built_once(key: Key, build: Callable[[], T], keep: Callable[[T], bool] = lambda _: True) -> T:
    """Questions that arrive together wait for one build, and do not each start their own."""
    with _builders_lock:
        lock = _builders.setdefault(repr(key), threading.Lock())
    while not lock.acquire(timeout=0.2):
        check_cancelled()
    try:
        value: T | None = recall(key)
        if value is None:
            value = build()
            if keep(value):
                remember(key, value)
        return value
    finally:
        lock.release()
