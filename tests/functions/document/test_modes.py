"""Choosing a mode, and holding a budget. Nothing here loads a model."""

import itertools
import random
import re

import pytest

import shokado
from shokado.functions.document.modes import table_neighbours
from shokado.functions.document.page_pictures import draw
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.media import Media
from shokado.functions.verbs.prepare import prepare
from shokado.specs.contracts import all_targets
from shokado.specs.options import PrepareOptions
from shokado.specs.pages import Page
from shokado.specs.refusals import corrupt
from tests.support.search import long_table_pdf, parts_csv, report, shapes_pdf, slides

FACT = "The boiler warranty expires in March 2031."
QUESTION = "When does the boiler warranty expire?"
TARGETS = [target.name for target in all_targets()]


@pytest.fixture(autouse=True)
def words_alone(configure):
    configure(search_pictures="off", search_max_embedded_passages=0, search_rerank_passages=0)


def lost(prepared, code):
    return [page for note in prepared.degradations if note.code == code for page in note.pages]


def cuts(prepared):
    return [note.code for note in prepared.degradations if note.kind == "cut"]


@pytest.mark.parametrize(
    ("pages", "options", "mode"),
    [
        pytest.param(3, {}, "high-res", id="short"),
        pytest.param(3, {"question": QUESTION}, "high-res", id="short-with-question"),
        pytest.param(8, {"max_tokens": 1500}, "overview", id="short-but-tight"),
        pytest.param(
            8, {"max_tokens": 1500, "question": QUESTION}, "retrieve", id="tight-question"
        ),
        pytest.param(12, {}, "overview", id="long"),
        pytest.param(12, {"question": QUESTION}, "retrieve", id="long-with-question"),
        pytest.param(12, {"question": "Summarize this report."}, "overview", id="summary"),
        pytest.param(12, {"question": QUESTION, "mode": "overview"}, "overview", id="given"),
        pytest.param(12, {"question": QUESTION, "target": "text"}, "high-res", id="text-uncut"),
    ],
)
def test_mode_follows_pages_question_and_budget(pages, options, mode):
    assert shokado.prepare(report(pages, {2: FACT}), **options).mode == mode


def test_high_res_gives_each_page_at_200_dpi_with_its_text():
    prepared = shokado.prepare(report(2, {2: FACT}), target="qwen2-vl")
    assert [part.label for part in prepared.parts()] == ["Page 1:"] * 2 + ["Page 2:"] * 2
    # A4 at 200 dpi is 1653 x 2339, and this target snaps to 28 pixels.
    assert [part.pil().size for part in prepared.images] == [(1652, 2352)] * 2
    assert FACT in prepared.passages[1].text
    assert not prepared.degradations
    assert prepared.plain_tokens == prepared.tokens


def test_overview_gives_each_page_one_tile():
    prepared = shokado.prepare(report(60, lines=1), target="internvl-2.5")
    assert [part.page for part in prepared.images] == list(range(1, 61))
    assert {part.layout.tokens for part in prepared.images} == {256}
    assert not cuts(prepared)


def test_text_is_never_cut_without_a_budget():
    prepared = shokado.prepare(report(30, {30: FACT}), target="text", question=QUESTION)
    assert all(f"R{page}X" in prepared.text for page in range(1, 31))
    assert not prepared.images
    assert not cuts(prepared)
    assert max(prepared.passages, key=lambda part: part.relevance).page == 30


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("question", [None, QUESTION])
def test_budget_holds_and_every_page_is_accounted_for(target, question):
    pdf = report(14, {9: FACT})
    for budget in (24, 150, 700, 3000):
        prepared = shokado.prepare(pdf, target=target, max_tokens=budget, question=question)
        assert 0 < prepared.tokens <= budget
        assert [page.number for page in prepared.pages] == list(range(1, 15))
        assert sum(page.tokens for page in prepared.pages) == prepared.tokens
        assert lost(prepared, "pages_left_out") == [
            p.number for p in prepared.pages if not p.tokens
        ]
        assert not question or "boiler" in prepared.text


@pytest.mark.parametrize("target", ["text", "claude-4", "gpt-4o", "llava-next"])
@pytest.mark.parametrize(
    "document", [report(5), parts_csv(50), b"Hi there."], ids=["pdf", "csv", "txt"]
)
def test_the_least_budget_of_a_refusal_succeeds(target, document):
    with pytest.raises(shokado.Refusal) as refused:
        shokado.prepare(document, target=target, max_tokens=1)
    least = refused.value.least_tokens
    assert 0 < shokado.prepare(document, target=target, max_tokens=least).tokens <= least


@pytest.mark.parametrize("question", [None, "Which page is red?"])
def test_pages_with_no_text_need_room_for_a_picture(question):
    options = {"target": "gpt-4o", "question": question}
    with pytest.raises(shokado.Refusal) as refused:
        shokado.prepare(shapes_pdf(), max_tokens=5, **options)
    least = refused.value.least_tokens
    assert len(shokado.prepare(shapes_pdf(), max_tokens=least, **options).images) == 1


def test_a_small_model_gets_the_passage_that_matters_and_its_page():
    prepared = shokado.prepare(
        report(20, {13: FACT}, lines=45),
        target="smolvlm",
        max_tokens=1000,
        max_picture_tokens=320,
        question=QUESTION,
    )
    assert FACT in prepared.text
    assert [(part.page, part.layout.tokens) for part in prepared.images] == [(13, 320)]
    assert max(prepared.parts(), key=lambda part: part.relevance).page == 13
    assert 13 in lost(prepared, "text_cut")


def test_retrieve_reads_every_page_that_is_named():
    prepared = shokado.prepare(report(20), question="What is on pages 5-9?", max_side_px=300)
    assert [part.page for part in prepared.images] == [5, 6, 7, 8, 9]
    assert {max(part.width, part.height) for part in prepared.images} == {300}


@pytest.mark.parametrize(("found", "added"), [([2], [3]), ([3], [2]), ([1, 4], []), ([5], [])])
def test_a_table_that_runs_on_brings_its_other_page(found, added):
    pages = [Page(number=number, table_runs_on=number in (2, 5)) for number in range(1, 6)]
    assert table_neighbours(found, pages) == added


def test_retrieve_adds_the_page_that_a_table_comes_from(configure):
    configure(retrieve_pages=1)
    prepared = shokado.prepare(long_table_pdf(), question="price of zinc", mode="retrieve")
    assert [part.page for part in prepared.images] == [2, 3]
    assert prepared.text.count("Price") == 2


def test_a_table_across_pages_is_one_table_in_plain_text():
    prepared = shokado.prepare(long_table_pdf(), target="text")
    assert prepared.text.count("Price") == 1
    assert "zinc-27" in prepared.passages[1].text
    assert lost(prepared, "table_joined") == [2, 3]
    assert not cuts(prepared)


def test_retrieve_needs_a_question():
    with pytest.raises(shokado.Refusal, match="bad_request"):
        shokado.prepare(report(2), mode="retrieve")


def test_a_limit_on_pictures_keeps_the_text_and_says_so(configure):
    configure(overview_pages=5)
    prepared = shokado.prepare(report(13))
    assert [part.page for part in prepared.images] == [1, 4, 7, 10, 13]
    assert [part.origin for part in prepared.passages] == ["text"] * 13 + ["note"]
    assert prepared.text.endswith(
        "[Pages 2 to 3, 5 to 6, 8 to 9 and 11 to 12 are shown as text only.]"
    )
    assert lost(prepared, "pictures_left_out") == [2, 3, 5, 6, 8, 9, 11, 12]


def test_pages_that_cannot_fit_are_not_read():
    prepared = shokado.prepare(report(200), target="text", max_tokens=290)
    assert {1, 100, 200} <= {part.page for part in prepared.passages}
    assert sum(page.route == "unread" for page in prepared.pages) == 196


def test_short_pages_that_all_fit_are_all_kept():
    pdf = report(12, lines=1)
    whole = shokado.prepare(pdf, target="text")
    assert shokado.prepare(pdf, target="text", max_tokens=whole.tokens).text == whole.text


def test_a_page_that_crashes_the_decoder_costs_only_its_picture():
    class CrashesOnPageTwo(InProcess):
        def decode(self, service, work, /, *args):
            if work is draw and 2 in args[2]:
                raise corrupt("PDF", "the decoder crashed")
            return work(*args)

    prepared = prepare([Media(data=report(3))], PrepareOptions(max_side_px=200), CrashesOnPageTwo())
    assert [part.page for part in prepared.images] == [1, 3]
    assert lost(prepared, "page_not_drawn") == [2]
    assert "R2X" in prepared.text


def test_strict_refuses_to_leave_pages_out():
    with pytest.raises(shokado.Refusal, match="would_cut"):
        shokado.prepare(report(12), max_tokens=300, policy="strict")


def test_two_documents_share_a_budget():
    prepared = shokado.prepare([report(2), report(1)], max_tokens=3000)
    assert [(part.file, part.page) for part in prepared.images] == [(0, 1), (0, 2), (1, 1)]
    assert prepared.tokens <= 3000


@pytest.mark.parametrize("budget", [100, 2000])
def test_a_row_deep_in_a_csv_comes_with_its_header(budget):
    question = "What is the price of P04321?"
    prepared = shokado.prepare(parts_csv(6000), target="text", max_tokens=budget, question=question)
    rows = prepared.text.replace(" ", "").splitlines()
    assert prepared.mode == "retrieve"
    assert rows.index("|part|name|price|") < rows.index("|P04321|bracket|247|")


def test_embedded_pictures_reach_only_a_target_that_sees():
    deck = slides(["Welcome", "Our new logo", "Thanks"], picture_on=[2])
    (picture,) = shokado.prepare(deck, target="claude-4").images
    assert (picture.page, picture.pil().getpixel((9, 9))) == (2, (202, 0, 0))
    assert not shokado.prepare(deck, target="text").images


def test_retrieve_keeps_the_pictures_of_the_slides_it_finds():
    deck = slides(["Welcome", "Sales", "Staff", "Plans", "Our new logo"], picture_on=[4, 5])
    for _ in ("building the index", "from the index"):
        prepared = shokado.prepare(deck, question="Show the logo", mode="retrieve")
        assert [part.page for part in prepared.images] == [5]


@pytest.mark.parametrize("budget", [200, 900, 4000])
def test_an_excerpt_stands_under_its_own_heading(budget, configure):
    configure(search_max_embedded_passages=1, search_rerank_passages=1)
    dice, words = random.Random(0), ["pump", "valve", "shift", "crew", "checks", "the", "water"]
    fillers = (" ".join(dice.choices(words, k=150)) + "." for _ in itertools.count())
    sections = [f"# Station {n}\n\n{next(fillers)}\n\n{next(fillers)}" for n in range(60)]
    sections[41] += "\n\nThe generator's warranty ends in March 2031."
    question = "When does the generator's warranty end?"
    text = shokado.prepare("\n\n".join(sections).encode(), "text", budget, question=question).text
    before, answer, _ = text.partition("March 2031")
    assert answer and re.findall(r"# Station (\d+)", before)[-1] == "41"
