"""One document being prepared. Its text is read only when, and as far as, it is needed."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

from shokado.functions.budget.job import Job
from shokado.functions.budget.text import page_label
from shokado.functions.budget.views import spread
from shokado.functions.document.closer_look import inside, region_size, wanted_pages
from shokado.functions.document.counting import in_decoder
from shokado.functions.document.excerpts import (
    MAX_CHARACTERS_A_TOKEN,
    OPENING_TOKENS,
    Pricing,
    Texts,
)
from shokado.functions.document.office.read import has_pictures
from shokado.functions.document.page_pictures import Candidate
from shokado.functions.document.read import Document, read_document
from shokado.functions.document.read_options import ReadOptions
from shokado.functions.runtime.runners import P, R, Runners
from shokado.functions.runtime.steps import step
from shokado.specs.pages import Page
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.sizing import within

if TYPE_CHECKING:
    from shokado.functions.document.index.rank import Ranking

POINTS_PER_INCH = 72
# With room for this many openings there is room for an outline, which needs every page's headings.
OUTLINE_FROM_OPENINGS = 8
MAX_OUTLINED_PAGES = 500
# Past this, the cost of the whole text is worked out from its start.
MAX_COUNTED_CHARACTERS = 2_000_000


class Source:
    """With `pages` or `box`, it is as if the document held nothing else."""

    def __init__(self, job: Job, runners: Runners) -> None:
        self.job, self.runners = job, runners
        self._options = ReadOptions.of(job.options)
        self.is_pdf = job.kind.format == "pdf"
        self.sees = job.target.image is not None
        self.is_closer_look = job.options.pages is not None or job.options.box is not None
        # What has been read so far: nothing, a sample of a PDF's pages, or everything.
        self.read: Document | None = None
        self._counted: tuple[Document | None, int] = None, 0
        self._rankings: dict[bool, Ranking] = {}
        if job.options.box and not self.is_pdf:
            raise Refusal(
                "bad_request",
                f"`box` names a region of a page, and {job.kind.format} has no fixed layout.",
                "Use `pages` or a question, or send the file as a PDF.",
            )

    @functools.cached_property
    def _sizes_pt(self) -> list[tuple[float, float]]:
        from shokado.functions.document.pdf.render import page_sizes

        job = self.job
        return self.runners.decode("Document", page_sizes, job.media, job.options.password)

    @property
    def page_count(self) -> int | None:
        if self.read:
            return self.read.page_count
        return len(self._sizes_pt) if self.is_pdf else self.whole().page_count

    @functools.cached_property
    def numbers(self) -> list[int]:
        return wanted_pages(self.job.options.pages, self.page_count or 1)

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.job.target, self.is_pdf or self.page_count is not None)

    @functools.cached_property
    def candidates(self) -> list[Candidate]:
        """Every picture that the target could be shown."""
        if not self.sees:
            return []
        options = self.job.options
        if self.is_pdf:
            scale = settings().high_res_dpi / POINTS_PER_INCH
            return [
                Candidate(n, page_label(n), *region_size(self._sizes_pt[n - 1], scale, options.box))
                for n in self.numbers
            ]
        return [
            Candidate(one.page, self.pricing.label(one.page), *size, one)
            for one in self.whole().undecoded
            for size in [within(*one.size, options.max_side_px or max(one.size))]
        ]

    @property
    def is_whole(self) -> bool:
        return self.read is not None and not (
            self.is_pdf and len(self.read.pages) < len(self.numbers)
        )

    def whole(self) -> Document:
        if self.read and self.is_whole:
            return self.read
        if self.is_pdf and self.is_closer_look:
            return self._read_pages(self.numbers)
        job = self.job
        self.read = read = self._indexed() or read_document(
            job.media,
            job.kind.format,
            self.runners,
            self._options,
            with_pictures="undecoded" if self.sees else False,
        )
        if self.is_closer_look:
            wanted = set(self.numbers)
            pages = [page for page in read.pages if page.number in wanted]
            pictures = [one for one in read.undecoded if one.page in wanted]
            self.read = dataclasses.replace(read, pages=pages, undecoded=pictures)
        return self.read

    def enough_for(self, budget: int | None) -> Document:
        """Where few pages can get even an opening, the rest are not read, and need no OCR."""
        if budget is None or not self.is_pdf or self.is_whole:
            return self.whole()
        total, count = len(self.numbers), max(1, budget // OPENING_TOKENS)
        is_outlined = count >= OUTLINE_FROM_OPENINGS and total <= MAX_OUTLINED_PAGES
        while count < total:
            if not self.read or len(self.read.pages) < count:
                self._read_pages([self.numbers[n] for n in itertools.islice(spread(total), count)])
            assert self.read
            if is_outlined and all(page.route not in ("ocr", "mixed") for page in self.read.pages):
                break
            if self.text_tokens() >= budget:
                return self.read
            # Pages this short leave room for others.
            count *= 3
        return self.whole()

    def _read_pages(self, numbers: list[int]) -> Document:
        from shokado.functions.document.pdf.read import read_pdf

        options = self.job.options
        pages, notes = read_pdf(
            self.job.media, self.runners, options.password, numbers, options.language, self.sees
        )
        if options.box:
            pages = [inside(page, options.box) for page in pages]
        self.read = Document("pdf", pages, len(self._sizes_pt), notes)
        return self.read

    def pages(self) -> list[Page]:
        """Those read so far."""
        return self.read.pages if self.read else []

    def texts(self) -> Texts:
        return {page.number: text for page in self.pages() if (text := page.text).strip()}

    def text_tokens(self) -> int:
        """Of the pages read so far. Counting is slow, so it is done once for each reading."""
        if self._counted[0] is not self.read:
            texts = self.texts()
            length = sum(map(len, texts.values()))
            reach = MAX_CHARACTERS_A_TOKEN * (self.job.budget or length)
            share = min(1, max(MAX_COUNTED_CHARACTERS, reach) / max(1, length))
            starts = {page: text[: round(share * len(text))] for page, text in texts.items()}
            self._counted = self.read, round(self.in_decoder(self.pricing.total, starts) / share)
        return self._counted[1]

    def in_decoder(self, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Work on the text that has been read. It may take this source, and must read no more."""
        characters = sum(len(block.text) for page in self.pages() for block in page.blocks)
        return in_decoder(self.job, self.runners, characters, work, *args, **kwargs)

    def __getstate__(self) -> dict[str, object]:
        """For `in_decoder`: the text, and the pictures' sizes without their bytes."""
        return vars(self) | {
            "numbers": self.numbers,
            "candidates": [dataclasses.replace(one, embedded=None) for one in self.candidates],
            "read": self.read and dataclasses.replace(self.read, undecoded=[]),
            "runners": None,
            "_counted": (None, 0),
            "_rankings": {},
        }

    def fits(self, budget: int | None) -> bool:
        """Whether all of the text has been read, and costs no more than this."""
        return self.is_whole and (budget is None or self.text_tokens() <= budget)

    def unread(self) -> list[int]:
        read = {page.number for page in self.pages()}
        return [] if self.is_whole else [page for page in self.numbers if page not in read]

    def unreadable(self, codes: tuple[str, ...] = ("script_unread", "ocr_skipped")) -> set[int]:
        """Pages that show text which could not be read."""
        notes = self.read.degradations if self.read else []
        return {page for note in notes if note.code in codes for page in note.pages}

    def ranking(self, question: str, by_models: bool) -> "Ranking":
        """The index and its models are of whole files, so a closer look is ranked by words."""
        from shokado.functions.document.index.build import index_text, text_index
        from shokado.functions.document.index.rank import rank, rank_by_words

        job, by_models = self.job, by_models and not self.is_closer_look
        if by_models in self._rankings:
            return self._rankings[by_models]
        document, password = self.whole(), job.options.password
        if self.is_closer_look:
            index = index_text(document, self.runners)
        else:
            index = text_index(job.media, job.kind.format, self.runners, self._options, document)
        if by_models:
            ranking = rank(index, job.media, question, self.runners, password)
        else:
            with step("search"):
                ranking = rank_by_words(index, question)
        # The index keeps no pictures.
        self.read = dataclasses.replace(index.document, undecoded=document.undecoded)
        self._rankings[by_models] = ranking
        return ranking

    def join_tables(self) -> None:
        from shokado.functions.document.layout.long_tables import join_tables

        if self.read and not self.is_closer_look:
            self.read = dataclasses.replace(self.read, pages=join_tables(self.read.pages))

    def _indexed(self) -> Document | None:
        """A second question finds the pages in the index that the first one built."""
        job = self.job
        if not job.options.question or (self.sees and has_pictures(job.kind.format)):
            return None
        from shokado.functions.document.index.build import recall_text_index

        index = recall_text_index(job.media, job.kind.format, self._options)
        return index.document if index else None
