"""A document as the text and pictures that a target takes, within a budget."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from shokado.functions.budget.job import Job
from shokado.functions.budget.missing import ranges, say_what_fits
from shokado.functions.budget.pictures import fit_picture
from shokado.functions.budget.sharing import Offer
from shokado.functions.budget.text import label_tokens, text_part
from shokado.functions.budget.views import View
from shokado.functions.document.counting import in_decoder
from shokado.functions.document.digests.choose import digest_offer
from shokado.functions.document.excerpts import MIN_TOKENS, Pricing, Texts
from shokado.functions.document.modes import TEXT_IS_CUT, Selection, offered, rank_document, select
from shokado.functions.document.page_pictures import Planner, picture_parts
from shokado.functions.document.source import Source
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import step
from shokado.specs.pages import Page
from shokado.specs.parts import TextPart
from shokado.specs.refusals import budget_too_small
from shokado.specs.results import Degradation, Prepared, SourceFacts

if TYPE_CHECKING:
    from shokado.functions.document.index.rank import Ranking


def prepare_document(job: Job, runners: Runners) -> Prepared:
    source = Source(job, runners)
    digest = digest_offer(source)
    return digest.fit(job) if digest else _fit(source, job)


def offer_document(job: Job, runners: Runners) -> Offer:
    """For a document among other files. `job.budget` is what they all share."""
    source = Source(job, runners)
    if digest := digest_offer(source):
        return digest
    ranking = rank_document(source, by_models=False)
    with step("fit"):
        views = source.in_decoder(_views, source, ranking) if job.budget is not None else []
    is_all_text = source.is_whole and not source.candidates
    return Offer(
        job,
        functools.partial(_fit, source),
        views,
        source.text_tokens() if is_all_text else None,
        _matched(ranking, job.options.question or ""),
    )


def _views(source: Source, ranking: "Ranking | None") -> list[View[Any]]:
    return offered(source, ranking, source.job.budget)[1]


def _matched(ranking: "Ranking | None", question: str) -> frozenset[str]:
    if ranking is None or not ranking.index.passages:
        return frozenset()
    from shokado.functions.retrieval.words import terms

    best = ranking.index.passages[int(ranking.passage_scores.argmax())]
    return frozenset(terms(question)) & frozenset(terms(best.searched()))


def _fit(source: Source, job: Job) -> Prepared:
    if job.budget is not None and job.budget < MIN_TOKENS:
        return _whole_or_refused(source, job, job.budget)
    source.job = job
    selection = select(source)
    if not selection.texts and not selection.plans:
        if job.options.question:
            # The pages that were found have no text, and their pictures do not fit.
            return _fit(source, _without_question(job))
        _refuse_if_more_would_help(source, selection.planner)
    return _assemble(source, selection)


def _whole_or_refused(source: Source, job: Job, budget: int) -> Prepared:
    """So small a budget suits only a document of a few words."""
    least = _fit(source, dataclasses.replace(_without_question(job), budget=MIN_TOKENS))
    if any(note.kind == "cut" for note in least.degradations):
        raise budget_too_small(MIN_TOKENS, "The document")
    if least.tokens > budget:
        raise budget_too_small(least.tokens, "The document")
    return least


def _without_question(job: Job) -> Job:
    mode = None if job.options.mode == "retrieve" else job.options.mode
    options = job.options.model_copy(update={"question": None, "mode": mode})
    return dataclasses.replace(job, options=options)


def _refuse_if_more_would_help(source: Source, planner: Planner) -> None:
    if planner.most and (least := next(filter(None, map(planner.least, source.candidates)), 0)):
        raise budget_too_small(least, "The document")


def _assemble(source: Source, selection: Selection) -> Prepared:
    job = source.job
    images = picture_parts(job, selection.plans, source.runners)
    with step("fit"):
        prepared = job.result(
            SourceFacts(pages=source.page_count),
            images=images,
            passages=_passages(source, selection),
            mode=selection.mode,
            plain_tokens=_plain_tokens(source),
        )
        for part in prepared.parts():
            part.relevance = selection.relevance.get(part.page or 0)
        if source.read:
            prepared.format = source.read.format
            prepared.degradations += [note.model_copy() for note in source.read.degradations]
        cuts = list(_cuts(source, selection, prepared))
        prepared.degradations += [*selection.degradations, *cuts]
        if wordings := _missing(source, {cut.code: cut.pages for cut in cuts}):
            say_what_fits(prepared, job.target, job.budget, *wordings)
        prepared.pages = _priced_pages(source, selection, prepared)
    return prepared


def _passages(source: Source, selection: Selection) -> list[TextPart]:
    scanned = {p.number for p in source.read.pages if p.route == "ocr"} if source.read else set()
    texts, characters = selection.texts, sum(map(len, selection.texts.values()))
    job, runners = source.job, source.runners
    return in_decoder(job, runners, characters, _text_parts, source.pricing, texts, scanned)


def _text_parts(pricing: Pricing, texts: Texts, scanned: set[int]) -> list[TextPart]:
    return [
        text_part(
            pricing.target,
            text,
            pricing.label(page),
            page=page,
            origin="ocr" if page in scanned else "text",
        )
        for page, text in texts.items()
    ]


def _plain_tokens(source: Source) -> int:
    """Every page in full. The text of pages that were not read is taken to be like the rest."""
    target = source.job.target
    full = functools.cache(lambda width, height: fit_picture(target, width, height, None).tokens)
    pictures = sum(
        full(c.width, c.height) + label_tokens(target, c.label) for c in source.candidates
    )
    text = source.text_tokens()
    if source.read and not source.is_whole:
        text = text * len(source.numbers) // max(1, len(source.read.pages))
    return pictures + text


def _priced_pages(source: Source, selection: Selection, prepared: Prepared) -> list[Page]:
    """Every page with its cost. Blocks come only with text that is in the result."""
    costs: Counter[int | None] = Counter()
    for part in prepared.parts():
        costs[part.page] += part.tokens
    pages = {page.number: page for page in source.read.pages} if source.read else {}
    pages |= {
        number: Page(number=number, route="unread", confidence=0) for number in source.unread()
    }
    priced = []
    for number, page in sorted(pages.items()):
        text, blocks = selection.texts.get(number, ""), page.blocks
        if text != page.text:
            # A block that was cut stays only for its box, which a citation may need.
            whole = set(text.split("\n\n"))
            blocks = [b for b in blocks if text and (b.box or b.text in whole)]
        kept = {"blocks": blocks, "furniture": page.furniture if text else []}
        priced.append(page.model_copy(update={"tokens": costs[number], **kept}))
    return priced


def _cuts(source: Source, selection: Selection, prepared: Prepared) -> Iterator[Degradation]:
    texts = source.texts()
    shown = Counter(part.page for part in prepared.images)
    planned = Counter(candidate.page for candidate in selection.plans)
    offered = Counter(candidate.page for candidate in source.candidates)
    unread = set(source.unread())
    left_out = {*texts, *offered, *unread} - {*selection.texts, *planned}
    shortened = {page for page, text in texts.items() if selection.texts.get(page) != text}
    if selection.mode == "retrieve":
        reason = "Other pages match the question better"
    else:
        reason = "The budget or a limit on pictures has no room for more"
    losses = [
        ("pages_left_out", left_out, f"{reason}: {{}} left out."),
        ("text_cut", (shortened | unread) - left_out, "Text is cut or left out on {}."),
        (
            "pictures_left_out",
            {page for page in offered if planned[page] < offered[page]} - left_out,
            "The budget or a limit on pictures leaves out a picture for {}.",
        ),
        (
            "pictures_shrunk",
            {candidate.page for candidate, plan in selection.plans.items() if plan.reduced},
            "Pictures are smaller than the target takes, to fit the budget, for {}.",
        ),
        (
            "page_not_drawn",
            {page for page in planned if shown[page] < planned[page]},
            "The file is damaged, and no picture can be drawn for {}.",
        ),
    ]
    for code, pages, detail in losses:
        if pages:
            yield Degradation(code=code, detail=detail.format(_named(pages)), pages=sorted(pages))
    if selection.mode == "overview" and shown:
        detail = "Pictures are at low resolution. The mode `high-res` or a question gives more."
        yield Degradation(code="low_resolution", detail=detail, kind="note")
    if not prepared.parts() and not left_out:
        yield Degradation(code="no_text", detail="The document holds no text.", kind="note")


def _named(pages: set[int]) -> str:
    return f"page {min(pages)}" if len(pages) == 1 else f"{len(pages):,} pages"


def _missing(source: Source, lost: dict[str, list[int]]) -> list[str]:
    """What to tell the model, in full and then in short. Nothing where it has it all."""
    if not source.pricing.is_paged:
        pictures = ["Some of the document's pictures are not shown."] * (
            "pictures_left_out" in lost
        )
        text = [TEXT_IS_CUT, "The text is cut."]
        return text if "text_cut" in lost else pictures
    facts = [
        (lost.get("pages_left_out"), "not shown"),
        (lost.get("text_cut"), "shown in part"),
        # A page in an unknown script says so itself.
        (sorted(source.unreadable(("ocr_skipped",))), "not readable as text"),
    ]
    if not any(pages for pages, _ in facts):
        facts = [(lost.get("pictures_left_out"), "shown as text only")]
    listed = [f"{_pages_are(pages, ranges(pages))} {what}" for pages, what in facts if pages]
    counted = [f"{_pages_are(pages, None)} {what}" for pages, what in facts if pages]
    wordings = ["; ".join(clauses) for clauses in (listed, counted, counted[:1]) if clauses]
    return [f"{wording.capitalize()}." for wording in wordings]


def _pages_are(pages: list[int], listed: str | None) -> str:
    if len(pages) == 1:
        return f"page {pages[0]} is"
    return f"pages {listed} are" if listed else f"{len(pages):,} pages are"
