"""Answers on a machine with only the small local model, which makes figures up.

So the answer is taken from the file's text wherever that can be done: from a table, or by the
extractive reader. The model writes only about pictures, summaries and other languages.
"""

import dataclasses
import functools
import re

from shokado.functions.intake.admit import admit
from shokado.functions.models.engines.catalog import SMOLVLM
from shokado.functions.retrieval.question import asks_for_summary
from shokado.functions.retrieval.words import words
from shokado.functions.runtime.steps import step
from shokado.functions.verbs.answering import table_answers
from shokado.functions.verbs.answering.asking import Asking, Outcome
from shokado.functions.verbs.answering.claims import claims
from shokado.functions.verbs.answering.extraction import Extract, closest_sentence, extract
from shokado.functions.verbs.answering.generation import generate
from shokado.functions.verbs.answering.statements import Statement, Table, statements, tables
from shokado.functions.verbs.citations import MAX_CITATIONS, MODEL_IS_ABSENT, citation
from shokado.specs.formats import TABLE_FORMATS
from shokado.specs.options import QueryOptions
from shokado.specs.refusals import Refusal
from shokado.specs.results import Degradation, Prepared
from shokado.specs.settings import settings
from shokado.specs.tables import QueryResult

NOT_FOUND = "The answer was not found in the file."
# A picture with fewer words is a photo with a sign in it, not a page or a screen.
MIN_WORDS_TO_READ = 8
OPENING_CHARS = 400
# With its markers. On a CPU each further tile costs over a second, and helps little on a photo.
ONE_TILE_TOKENS = 70

_ABOUT_LOOKS = re.compile(
    r"\b(colou?rs?|shapes?|looks? like|describe|wearing|written|depict\w*|drawn|logo)\b"
    r"|\bwhat('s| is| does)? (shown|in )?(this|the) (picture|photo|image|figure|chart)",
    re.IGNORECASE,
)


def answer_with_small_model(asking: Asking) -> Outcome:
    question, budget = asking.options.question, asking.budget()
    kinds = [admit(media) for media in asking.files]
    modalities = {kind.modality for kind in kinds}
    is_visual = bool(modalities & {"image", "video"})
    is_about_looks = bool(_ABOUT_LOOKS.search(question))
    to_show = functools.partial(_to_show, asking, budget, modalities == {"image"})
    if not settings().answer_reader or (is_visual and is_about_looks):
        return generate(asking, to_show())
    if asks_for_summary(question):
        return _checked(asking, to_show(), is_visual)

    read = asking.prepare(budget) if modalities & {"video", "audio"} else _as_text(asking, budget)
    said = list(statements(read)) if read else []
    count = sum(len(words(statement.text)) for statement in said)
    is_read = False
    if read and count >= (MIN_WORDS_TO_READ if "image" in modalities else 1):
        is_read, outcome = _from_text(asking, read, said)
        if outcome:
            return asking.say(outcome)
        if is_read and not is_visual and not is_about_looks:
            return asking.say(Outcome(read, NOT_FOUND))

    shown = read if read and read.target != "text" else to_show()
    if read and read is not shown:
        shown.degradations += [note for note in read.degradations if note.code == "reader_absent"]
    if is_read and not shown.images:
        return asking.say(Outcome(shown, NOT_FOUND))
    if count < MIN_WORDS_TO_READ and shown.images:
        return generate(asking, shown)
    return _checked(asking, shown, is_visual, is_read)


def _to_show(asking: Asking, budget: int | None, is_pictures: bool) -> Prepared:
    """A photo is one tile, unless the caller chose its size or its text needs more."""
    options = asking.options
    is_chosen = options.max_tokens or options.max_picture_tokens
    if (
        is_pictures
        and not is_chosen
        and asking.entry.max_picture_tokens == SMOLVLM.max_picture_tokens
    ):
        small = asking.prepare(budget, max_picture_tokens=ONE_TILE_TOKENS, zoom="never")
        if all(note.code != "text_unreadable" for note in small.degradations):
            return small
    return asking.prepare(budget)


def _as_text(asking: Asking, budget: int | None) -> Prepared | None:
    """The whole budget goes to text. A picture is read by OCR."""
    try:
        read = asking.prepare(budget, target="text")
    except Refusal as refusal:
        if refusal.code not in (*MODEL_IS_ABSENT, "budget_too_small"):
            raise
        return None
    for note in read.degradations:
        if note.code == "picture_to_text":
            note.detail = "The answer comes from the text that OCR found in the picture."
    return read


def _from_text(
    asking: Asking, read: Prepared, said: list[Statement]
) -> tuple[bool, Outcome | None]:
    """Whether the reader could read the text, and the answer if it holds one."""
    from shokado.functions.retrieval.language import is_english

    question, grids = asking.options.question, list(tables(read))
    with step("extract"):
        cell = table_answers.look_up(question, grids)
    if cell:
        cited = citation(read, cell.table.place, cell.row.quote)
        return True, Outcome(read, cell.value, [cited], True)
    sheets = [table for table in grids if _sheet_name(read, table)]
    if (plan := table_answers.plan(question, sheets)) and (
        outcome := _computed(asking, read, plan)
    ):
        return True, outcome
    if plan or (sheets and table_answers.asks_for_arithmetic(question, sheets)):
        return True, None  # The reader would offer some single cell.
    with step("extract"):
        if not is_english([question]) or not is_english(one.text for one in said):
            return False, None
        if not read.tables and not table_answers.asks_for_a_count(question):
            # The reader would take the count of a log's matching lines for any figure.
            said = [one for one in said if one.quote] or said
        try:
            found = extract(question, said, asking.runners)
        except Refusal as refusal:
            if refusal.code not in MODEL_IS_ABSENT:
                raise
            detail = f"The answer was written without the reader. {refusal.cause}"
            read.degradations.append(Degradation(code="reader_absent", detail=detail, kind="note"))
            return False, None
    rows = {row.quote for table in grids if any(table.columns) for row in table.rows}
    # A bill's total may be called "Amount due", but its highest price is in no one cell.
    needs_rows = table_answers.asks_for_arithmetic(question, grids, totals=False)
    if found and needs_rows and found.statements[0].quote in rows:
        return True, None
    return True, _quoted(read, found) if found else None


def _sheet_name(read: Prepared, table: Table) -> str | None:
    """Its name in `query`, if it is a table that can be queried."""
    for profile in read.tables:
        if (profile.file, profile.member, profile.page) == table.place[:3]:
            return profile.name
    members = [m for m in read.members if (m.file, m.name) == table.place[:2]]
    is_sheet = (members or read.files[table.place.file :])[0].format in TABLE_FORMATS
    return "data" if is_sheet and table.place.page == 1 else None


def _computed(asking: Asking, read: Prepared, plan: table_answers.Plan) -> Outcome | None:
    from shokado.functions.verbs.query import query

    place, options = plan.table.place, asking.options

    def run(sql: str) -> QueryResult:
        asked = QueryOptions(
            sql=sql, password=options.password, encoding=options.encoding, member=place.member
        )
        return query(asking.files[place.file], asked, asking.runners)

    try:
        worked_out = table_answers.work_out(plan, _sheet_name(read, plan.table) or "data", run)
    except Refusal as refusal:
        if refusal.code != "bad_request":
            raise
        return None  # Such as the total of a column that holds no plain figures.
    if worked_out is None:
        return None
    text, count = worked_out
    column = "rows" if plan.column is None else plan.table.columns[plan.column]
    where = "".join(f", {plan.table.columns[at]} = {value}" for at, value in plan.filters.items())
    detail = f"The answer is worked out over {count:,} rows: {plan.operation} of {column}{where}."
    read.degradations.append(Degradation(code="answer_computed", detail=detail, kind="note"))
    row = next((row for row in plan.table.rows if text in row.cells), None)
    quote = row.quote if row and plan.operation in ("max", "min") else None
    return Outcome(read, text, [citation(read, place, quote)], True if quote else None)


def _quoted(prepared: Prepared, found: Extract) -> Outcome:
    by_place = {one.place: one.quote for one in reversed(found.statements)}
    cited = [citation(prepared, *pair) for pair in reversed(by_place.items())]
    return Outcome(prepared, found.text, cited[:MAX_CITATIONS], True)


def _checked(asking: Asking, shown: Prepared, is_visual: bool, is_read: bool = False) -> Outcome:
    """The model's answer, held back until it is known not to be made up."""
    question = asking.options.question
    outcome = generate(dataclasses.replace(asking, on_text=None), shown)
    figures, names = claims(outcome.text)
    # The reader found nothing, so a figure or a name from the text is some other one. A count of
    # things in a picture is neither.
    if is_read and is_visual and (names or any(len(f) > 1 and not f.isalpha() for f in figures)):
        return asking.say(Outcome(outcome.prepared, NOT_FOUND))
    if outcome.supported is not False or (is_read and is_visual):
        return asking.say(outcome)
    said = [statement for statement in statements(shown) if statement.quote]
    if asks_for_summary(question):
        found = _opening(said)
        if not found:
            return asking.say(outcome)
    else:
        found = None if is_read else closest_sentence(question, said)
    return asking.say(_quoted(shown, found) if found else Outcome(shown, NOT_FOUND))


def _opening(said: list[Statement]) -> Extract | None:
    kept: list[Statement] = []
    for statement in said:
        if statement.place != said[0].place or sum(len(one.text) for one in kept) > OPENING_CHARS:
            break
        kept.append(statement)
    return Extract("\n".join(one.text for one in kept), kept) if kept else None
