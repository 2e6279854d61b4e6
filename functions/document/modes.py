"""The three ways to read a document: which one suits, and the order in which each offers views."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from shokado.functions.budget.job import Job
from shokado.functions.budget.missing import LINE_TOKENS, missing_tokens, without_line
from shokado.functions.budget.views import Tier, View, allocate, interleave, spread, up_to
from shokado.functions.document.excerpts import MAX_CHARACTERS_A_TOKEN, Excerpt, Excerpts, Texts
from shokado.functions.document.page_pictures import Candidate, Planner, Plans
from shokado.functions.document.source import Source
from shokado.functions.retrieval.question import asks_for_summary
from shokado.functions.runtime.steps import step
from shokado.specs.options import HUGE, DocumentMode
from shokado.specs.pages import Page
from shokado.specs.refusals import Refusal
from shokado.specs.results import Degradation
from shokado.specs.settings import settings

if TYPE_CHECKING:
    from shokado.functions.document.index.rank import Ranking

# How a tier's tokens are shared, against 1 for the text.
PICTURE_WEIGHT, HIGH_RES_PICTURE_WEIGHT = 0.8, 3.0
OUTLINE_WEIGHT, ASKED_OUTLINE_WEIGHT = 2.0, 0.2
# A sheet or a text file is one page of any length. This many passages fill six printed pages.
RETRIEVED_PASSAGES = 40
TEXT_IS_CUT = "Parts of the text are not shown; … marks each gap."


@dataclass
class Selection:
    mode: DocumentMode
    planner: Planner
    plans: Plans
    texts: Texts
    relevance: dict[int, float] = field(default_factory=dict)
    degradations: list[Degradation] = field(default_factory=list)


def select(source: Source) -> Selection:
    job = source.job
    mode = job.options.mode or choose_mode(source)
    ranking = rank_document(source, by_models=mode == "retrieve" and job.searches)
    planner, pictures = _pictures(source, ranking)
    selection = Selection(mode, planner, {}, {})
    if ranking:
        selection.relevance, selection.degradations = ranking.pages(), list(ranking.degradations)
    with step("fit"):
        selection.plans = planner.plan([c for c, _ in pictures], None)
        room = None if job.budget is None else job.budget - planner.cost(selection.plans)
        if job.options.mode != "retrieve" and source.fits(room):
            selection.texts = source.texts()
            # Joined rows move to another page, which would mislead a citation or a page's picture.
            if source.is_pdf and not (selection.plans or ranking):
                _join_tables(source, selection, room)
            return selection
        budget = HUGE if job.budget is None else job.budget
        line = LINE_TOKENS if source.pricing.is_paged else missing_tokens(job.target, TEXT_IS_CUT)
        _allocate(source, selection, ranking, without_line(budget, line))
        if not selection.texts and not selection.plans:
            _allocate(source, selection, ranking, budget)
    return selection


def choose_mode(source: Source) -> DocumentMode:
    """`high-res` where the whole document fits; else `retrieve` if there is something to find."""
    is_pointed = pointed_question(source.job) is not None
    if _fits_whole(source, with_text=is_pointed):
        return "high-res"
    return "retrieve" if is_pointed else "overview"


def pointed_question(job: Job) -> str | None:
    question = (job.options.question or "").strip()
    return question if question and not asks_for_summary(question) else None


def _is_long(source: Source) -> bool:
    """Too many pages to show each in full, whatever the budget."""
    most = min(settings().high_res_pages, Planner(source.job, False).most)
    return source.is_pdf and len(source.candidates) > max(1, most)


def _fits_whole(source: Source, with_text: bool) -> bool:
    budget = source.job.budget
    if source.is_pdf and source.sees:
        if len(source.candidates) == 1 or _is_long(source):
            return len(source.candidates) == 1
        if budget is not None:
            budget -= sum(map(Planner(source.job, False).readable, source.candidates))
        if budget is None or budget < 0 or not with_text:
            return budget is None or budget >= 0
    source.enough_for(None if with_text else budget)
    return source.fits(budget)


def rank_document(source: Source, by_models: bool) -> "Ranking | None":
    """None where there is nothing to find. Either way, the text that is needed has been read."""
    job = source.job
    question = pointed_question(job)
    if job.options.mode == "retrieve" and not (question := (job.options.question or "").strip()):
        raise Refusal(
            "bad_request",
            "The mode `retrieve` finds pages for a question, and none was given.",
            "Give a question, or choose the mode `overview`.",
        )
    if not question:
        source.enough_for(job.budget)
        return None
    return source.ranking(question, by_models)


def _pictures(
    source: Source, ranking: "Ranking | None"
) -> tuple[Planner, list[tuple[Candidate, Tier]]]:
    """The pictures that any budget could show, best first."""
    mode, every = source.job.options.mode, source.candidates
    is_asked = ranking is not None and mode in (None, "retrieve")
    is_coarse = mode == "overview" or (mode is None and not is_asked and _is_long(source))
    planner = Planner(source.job, is_coarse)
    # Where no text could be read, the picture is all that there is of the page.
    unreadable = source.unreadable()
    tiers = {c: Tier.RARE for c in every if c.page in unreadable} if not is_coarse else {}
    if ranking and is_asked:
        found = {c: Tier.ASKED for page in _found_pages(ranking) for c in every if c.page == page}
        tiers = found | {c: Tier.RARE for c in tiers if c not in found}
    if not (is_asked and (mode == "retrieve" or _is_long(source))):
        spread_out = (every[n] for n in spread(len(every)))
        tiers |= {c: Tier.REST if is_asked else Tier.RARE for c in spread_out if c not in tiers}
    usable = (pair for pair in tiers.items() if planner.least(pair[0]))
    return planner, list(itertools.islice(usable, planner.most))


def offered(
    source: Source, ranking: "Ranking | None", budget: int | None
) -> tuple[Excerpts, list[View[Any]]]:
    """Text and pictures in one order, which no budget changes. `budget` only says where to stop."""
    mode = source.job.options.mode
    is_asked = ranking is not None and mode != "overview"
    question = source.job.options.question if is_asked else None
    excerpts = Excerpts(source.pages(), source.pricing, question)
    if ranking and is_asked:
        text = _by_relevance(excerpts, ranking, source.is_pdf, only_found=mode == "retrieve")
        outline = ASKED_OUTLINE_WEIGHT, [] if mode == "retrieve" else excerpts.outline(Tier.ASKED)
    else:
        text = excerpts.without_question(source.numbers)
        outline = OUTLINE_WEIGHT, excerpts.outline(Tier.RARE)
    planner, pictures = _pictures(source, ranking)
    weight = HIGH_RES_PICTURE_WEIGHT if mode == "high-res" else PICTURE_WEIGHT
    reach = None if budget is None else budget * MAX_CHARACTERS_A_TOKEN
    merged: list[View[Any]] = interleave(
        (1, up_to(text, reach)), outline, (weight, planner.views(pictures))
    )
    return excerpts, list(excerpts.priced(merged, budget))


def _by_relevance(
    excerpts: Excerpts, ranking: "Ranking", is_pdf: bool, only_found: bool
) -> Iterator[View[Excerpt]]:
    found = [places for page in _found_pages(ranking) if (places := ranking.passages_on(page))]
    if found:
        # The best page leads, but every page's best passage comes before the best page's third.
        leading = [*found[0][:2], *(places[0] for places in found[1:])]
        wanted = list(dict.fromkeys(itertools.chain(leading, *found)))
        yield excerpts.view(leading[0], Tier.OUTLINE, is_whole=False)
        for at in wanted if is_pdf else wanted[:RETRIEVED_PASSAGES]:
            yield excerpts.view(at, Tier.ASKED)
    if not only_found:
        for page in ranking.pages():
            yield from (excerpts.view(at, Tier.REST) for at in ranking.passages_on(page))


def _allocate(source: Source, selection: Selection, ranking: "Ranking | None", room: int) -> None:
    selection.texts, pictures, left = source.in_decoder(_choose, source, ranking, room)
    selection.plans = selection.planner.plan([source.candidates[at] for at in pictures], left)


def _choose(source: Source, ranking: "Ranking | None", room: int) -> tuple[Texts, list[int], int]:
    """The text, the pictures' places among the candidates, and the tokens left for them."""
    excerpts, views = offered(source, ranking, room)
    chosen = allocate(views, room)
    pictures = [view for view in chosen if view.images]
    text = [view.place for view in views if not view.images]
    count = len(chosen) - len(pictures)
    next_best = text[count] if count < len(text) else None
    texts = excerpts.texts(text[:count], next_best, room - sum(v.tokens for v in pictures))
    places = [source.candidates.index(view.place) for view in pictures]
    return texts, places, room - source.pricing.total(texts)


def _join_tables(source: Source, selection: Selection, room: int | None) -> None:
    before, unjoined = source.texts(), source.read
    source.join_tables()
    after = source.texts()
    if not source.fits(room):
        source.read = unjoined
    elif changed := [page for page, text in before.items() if after.get(page) != text]:
        selection.texts = after
        detail = "A table that crosses these pages is given whole on the first of them."
        note = Degradation(code="table_joined", detail=detail, kind="note", pages=changed)
        selection.degradations.append(note)


def _found_pages(ranking: "Ranking") -> list[int]:
    """The best pages, then the neighbours that their tables run on to or come from."""
    count = max(settings().retrieve_pages, min(ranking.named, settings().high_res_pages))
    best = list(ranking.pages())[:count]
    return list(dict.fromkeys([*best, *table_neighbours(best, ranking.index.document.pages)]))


def table_neighbours(found: list[int], pages: list[Page]) -> list[int]:
    runs_on = {page.number for page in pages[:-1] if page.table_runs_on}
    return [
        neighbour
        for page in found
        for neighbour, first in ((page + 1, page), (page - 1, page - 1))
        if first in runs_on
    ]
