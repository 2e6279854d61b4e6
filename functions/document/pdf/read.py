"""A PDF to pages of Markdown blocks, paying for OCR only where a page needs it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from shokado.functions.document.layout.furniture import (
    Draft,
    is_more_than_a_number,
    without_furniture,
)
from shokado.functions.document.layout.headings import level_headings
from shokado.functions.document.layout.hyphens import settle_hyphens
from shokado.functions.document.layout.long_tables import link_tables
from shokado.functions.document.layout.page import Content
from shokado.functions.document.pdf.asides import Asides, add_asides
from shokado.functions.document.pdf.garbled import agree
from shokado.functions.document.pdf.ligatures import STAND_IN, letters_of
from shokado.functions.document.pdf.triage import (
    Survey,
    describe_file,
    failed_survey,
    render_for_ocr,
    survey_pages,
)
from shokado.functions.document.scans import has_unread, lay_out_scan, note_unread, script_unread
from shokado.functions.models.ocr import READ_LINE, READ_PAGE, PageText, Scan, ocr_version
from shokado.functions.runtime.runners import Runners, chunks
from shokado.functions.runtime.steps import in_parallel, progress, step
from shokado.functions.stores import cache
from shokado.functions.stores.media import Media
from shokado.specs.pages import Page
from shokado.specs.payloads import Picture
from shokado.specs.refusals import Refusal, corrupt
from shokado.specs.results import Degradation
from shokado.specs.settings import settings

CHUNK_PAGES = 24
CHUNKS_AT_ONCE = 2
# Raise it when the same page would be read differently.
READER_VERSION = "pdf-pages/3"
UNSURE_BELOW = 0.85
# What a decoder's crash, hang or memory cap comes back as.
PAGE_FAULTS = frozenset({"corrupt", "timeout", "too_large"})
MAX_PAGE_FAULTS = 5
OCR_IS_ABSENT = frozenset({"not_installed", "unavailable"})


@dataclass
class _Reading:
    media: Media
    password: str | None
    runners: Runners
    language: str | None
    is_long: bool
    faults: list[Refusal] = field(default_factory=list)
    ocr_refusal: Refusal | None = None
    unread: list[int] = field(default_factory=list)
    misspelled: list[int] = field(default_factory=list)

    def key(self, *parts: object) -> cache.Key:
        chosen = settings()
        options = chosen.ocr, chosen.ocr_dpi, chosen.ocr_below_text_share
        return READER_VERSION, self.media.digest(), options, *parts


def read_pdf(
    media: Media,
    runners: Runners,
    password: str | None = None,
    pages: Sequence[int] | None = None,
    language: str | None = None,
    text_optional: bool = False,
) -> tuple[list[Page], list[Degradation]]:
    """Every page, or those named (from 1), in order.

    `language` is that of any scans. With `text_optional`, a scan is not refused for lack of OCR.
    """
    # This also checks the password, before any cached page is handed out.
    count, is_repaired = runners.decode("Document", describe_file, media, password)
    numbers = _wanted(pages, count)
    reading = _Reading(media, password, runners, language, is_long=len(numbers) > CHUNK_PAGES)
    drafts: list[Draft] = []
    asides: list[Asides] = []
    damaged: list[int] = []
    for round_ in chunks(numbers, CHUNK_PAGES * CHUNKS_AT_ONCE):
        progress("Reading pages", len(drafts), len(numbers))
        jobs = [functools.partial(_survey, reading, part) for part in chunks(round_, CHUNK_PAGES)]
        surveys = [survey for part in in_parallel(jobs) for survey in part]
        needy = [survey for survey in surveys if survey.ocr_reason]
        for batch in chunks(needy, READ_PAGE.max_batch):
            progress("Reading pages", len(drafts) + surveys.index(batch[0]), len(numbers))
            _add_ocr(reading, batch)
        drafts += [survey.draft for survey in surveys]
        asides += [survey.asides for survey in surveys]
        damaged += [survey.draft.page.number for survey in surveys if survey.is_damaged]
    progress("Reading pages", len(numbers), len(numbers))
    with step("layout"):
        settle_hyphens([b for d in drafts for b in d.page.blocks + d.page.furniture])
        read = without_furniture(drafts, count)
        level_headings(read, drafts)
        link_tables(read)
    if reading.ocr_refusal and not text_optional and not any(page.blocks for page in read):
        raise reading.ocr_refusal
    add_asides(read, asides)
    if len(read) == count and all(page.route == "failed" for page in read) and damaged:
        raise corrupt("PDF", "every page is damaged")
    return read, _degradations(reading, read, damaged, is_repaired)


def _wanted(pages: Sequence[int] | None, count: int) -> list[int]:
    numbers = list(range(1, count + 1)) if pages is None else sorted(set(pages))
    if outside := [number for number in numbers if not 1 <= number <= count]:
        raise Refusal(
            "bad_request",
            f"The PDF has no page {outside[0]}.",
            f"Name pages from 1 to {count}.",
        )
    return numbers


def _survey(reading: _Reading, numbers: list[int]) -> list[Survey]:
    def compute() -> list[Survey]:
        media, password = reading.media, reading.password
        return reading.runners.decode("Document", survey_pages, media, password, numbers)

    try:
        surveys = cache.cached(reading.key(numbers), compute) if reading.is_long else compute()
    except Refusal as refusal:
        if refusal.code not in PAGE_FAULTS:
            raise
        if len(numbers) == 1:
            _count_fault(reading, refusal)
            return [failed_survey(numbers[0])]
    else:
        _spell_ligatures(reading, surveys)
        return surveys
    # One page took the decoder down. Alone, it costs only itself.
    return [survey for number in numbers for survey in _survey(reading, [number])]


def _spell_ligatures(reading: _Reading, surveys: list[Survey]) -> None:
    samples = [sample for survey in surveys for sample in survey.ligatures]
    if not samples:
        return
    letters = {}
    try:
        if settings().ocr != "never":
            with step("ocr"):
                lines = reading.runners.infer(READ_LINE, [sample.picture for sample in samples])
            letters = letters_of([sample.word for sample in samples], [line.text for line in lines])
    except Refusal as refusal:
        if refusal.code not in OCR_IS_ABSENT:
            raise

    def spell(text: str) -> str:
        return STAND_IN.sub(lambda found: letters.get(found[0], "\ufffd"), text)

    for survey in surveys:
        page, content = survey.draft.page, survey.content
        if set(STAND_IN.findall(page.text)) - letters.keys():
            reading.misspelled.append(page.number)
        for block in (*page.blocks, *page.furniture, *(b for b, _ in survey.asides.comments)):
            block.text = spell(block.text)
        if content:
            content.marks = [mark._replace(text=spell(mark.text)) for mark in content.marks]


def _count_fault(reading: _Reading, refusal: Refusal) -> None:
    """Each fault may have cost a whole deadline, so a file does not get many."""
    reading.faults.append(refusal)
    if refusal.code not in PAGE_FAULTS or len(reading.faults) > MAX_PAGE_FAULTS:
        raise refusal


def _add_ocr(reading: _Reading, surveys: list[Survey]) -> None:
    """Replace each survey's draft with one that has OCR's words."""
    waiting = {}
    for survey in surveys:
        number = survey.draft.page.number
        if settings().ocr == "never" or reading.ocr_refusal:
            _leave_unread(reading, survey)
        elif known := cache.recall(reading.key(ocr_version(), reading.language, number)):
            survey.draft = known
        else:
            waiting[number] = survey
    pictures = _render(reading, waiting) if waiting else {}
    scans = [Scan(picture, reading.language) for picture in pictures.values()]
    try:
        with step("ocr"):
            found = reading.runners.infer(READ_PAGE, scans) if scans else []
    except Refusal as refusal:
        if refusal.code not in OCR_IS_ABSENT:
            raise
        reading.ocr_refusal = refusal
        for survey in waiting.values():
            _leave_unread(reading, survey)
        return
    for (number, picture), text in zip(pictures.items(), found, strict=True):
        with step("layout"):
            survey = waiting[number]
            survey.draft = reading.runners.decode("Document", _with_ocr, survey, picture, text)
        # An engine for its script may be there next time.
        if not (waiting[number].is_damaged or has_unread(waiting[number].draft.page)):
            cache.remember(
                reading.key(ocr_version(), reading.language, number), waiting[number].draft
            )
    for number in waiting.keys() - pictures.keys():
        waiting[number].is_damaged = True
        _leave_unread(reading, waiting[number])


def _leave_unread(reading: _Reading, survey: Survey) -> None:
    page = survey.draft.page
    page.confidence = min(page.confidence, 0.5) if page.blocks else 0.0
    page.route = page.route if page.blocks else "failed"
    if not survey.is_damaged:
        reading.unread.append(page.number)


def _render(reading: _Reading, surveys: dict[int, Survey]) -> dict[int, Picture]:
    known = {n: survey.content.marks if survey.content else [] for n, survey in surveys.items()}
    try:
        media, password = reading.media, reading.password
        return reading.runners.decode("Document", render_for_ocr, media, password, known)
    except Refusal as refusal:
        if len(surveys) == 1 or refusal.code not in PAGE_FAULTS:
            _count_fault(reading, refusal)
            return {}
    return {n: p for item in surveys.items() for n, p in _render(reading, dict([item])).items()}


def _with_ocr(survey: Survey, picture: Picture, found: PageText) -> Draft:
    page, lines = survey.draft.page, found.lines
    if not lines:
        if survey.is_damaged and not page.blocks:
            page.route, page.confidence = "failed", 0.0
        elif survey.doubted:
            page.confidence = min(page.confidence, 0.5)
        _note_unread(survey.draft, found)
        return survey.draft
    doubted = " ".join(mark.text for mark in survey.doubted)
    read = " ".join(line.text for line in lines)
    # A text layer that OCR bears out is the more exact of the two.
    if settings().ocr != "always" and agree(doubted, read) and agree(read, doubted):
        return survey.draft
    content = survey.content or Content(page.number, *picture.pil().size)
    draft = lay_out_scan(content, picture, lines)
    _note_unread(draft, found)
    return draft


def _note_unread(draft: Draft, found: PageText) -> None:
    note_unread(draft.page, found)
    draft.margins += [None] * (len(draft.page.blocks) - len(draft.margins))


def _degradations(
    reading: _Reading, pages: list[Page], damaged: list[int], is_repaired: bool
) -> list[Degradation]:
    lost = [page.number for page in pages if page.route == "failed" and page.number in damaged]
    scanned = [page for page in pages if page.route in ("ocr", "mixed")]
    refusal = reading.ocr_refusal
    why_unread = f"{refusal.cause} {refusal.remedy}" if refusal else "SHOKADO_OCR is `never`."
    found = [
        Degradation(code="page_lost", detail="These pages are too damaged to read.", pages=lost),
        Degradation(
            code="page_damaged",
            detail="These pages are damaged, and may be incomplete.",
            kind="recovered",
            pages=[number for number in damaged if number not in lost],
        ),
        Degradation(
            code="ocr_skipped",
            detail=f"These pages need OCR and have only their text layer. {why_unread}",
            pages=reading.unread,
        ),
        script_unread(pages),
        Degradation(
            code="ocr",
            detail="Text on these pages was read by OCR.",
            kind="converted",
            pages=[page.number for page in scanned],
        ),
        Degradation(
            code="furniture_left_out",
            detail="Repeated headers, footers or watermarks are left out of these pages' text.",
            kind="note",
            pages=[
                page.number for page in pages if any(map(is_more_than_a_number, page.furniture))
            ],
        ),
        Degradation(
            code="hidden_text",
            detail="These pages hold text that a reader cannot see. It is left out.",
            kind="note",
            pages=[p.number for p in pages if any(b.kind == "hidden" for b in p.furniture)],
        ),
        Degradation(
            code="letters_unknown",
            detail="A font does not say what some of its letters are. Each is written as \ufffd.",
            kind="note",
            pages=sorted(reading.misspelled),
        ),
        Degradation(
            code="low_confidence",
            detail="The text of these pages may hold many errors.",
            kind="note",
            pages=[
                page.number
                for page in pages
                if page.confidence < UNSURE_BELOW and page.number not in lost + reading.unread
            ],
        ),
    ]
    found = [degradation for degradation in found if degradation.pages]
    if is_repaired:
        detail = "The PDF's index was damaged and has been rebuilt; a cut file lacks its end."
        found.append(Degradation(code="pdf_repaired", detail=detail, kind="recovered"))
    return found
