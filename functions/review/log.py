"""The decision log. It outlives the tasks, and a reversed decision stays in it."""

import csv
import io
import time
from collections.abc import Iterator

from shokado.functions.stores.backends import database
from shokado.functions.stores.database import Database, Transaction
from shokado.specs.reviews import Review, ReviewLog

PAGE = 500
COLUMNS = (
    "decided_at", "task_id", "file_name", "machine_verdict", "verdict", "category", "start_s",
    "end_s", "page", "note", "reviewer", "hashes", "reversed_at", "reversed_by", "review_id",
)  # fmt: skip
# Some spreadsheets also take the full-width signs.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
# Where the list separator is not a comma, a spreadsheet starts a new cell after one of these.
_CELL_BREAKS = ";\t\r\n"


def add(tx: Transaction, review: Review) -> None:
    is_overturn = {review.machine_verdict, review.verdict} == {"allow", "block"}
    now, record = time.time(), review.model_dump_json()
    tx.write(
        """INSERT INTO reviews (id, task_id, verdict, overturn, decided_at, untaught_since, record)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (review.review_id, review.task_id, review.verdict, is_overturn, now, now, record),
    )


def mark_reversed(tx: Transaction, review: Review) -> None:
    tx.write(
        "UPDATE reviews SET reversed = TRUE, untaught_since = ?, record = ? WHERE id = ?",
        (time.time(), review.model_dump_json(), review.review_id),
    )


def standing(sql: Database | Transaction, task_id: str) -> Review | None:
    rows = sql.read("SELECT record FROM reviews WHERE task_id = ? AND NOT reversed", (task_id,))
    return Review.model_validate_json(rows[0]["record"]) if rows else None


def decisions(
    task_id: str | None = None, before: str | None = None, limit: int = PAGE
) -> ReviewLog:
    conditions = {"task_id = ?": task_id, "id < ?": before}
    given = {condition: value for condition, value in conditions.items() if value is not None}
    where = " AND ".join(given) or "TRUE"
    query = f"SELECT record FROM reviews WHERE {where} ORDER BY id DESC LIMIT ?"
    rows = database().read(query, (*given.values(), limit + 1))
    found = [Review.model_validate_json(row["record"]) for row in rows[:limit]]
    return ReviewLog(reviews=found, next=found[-1].review_id if rows[limit:] else None)


def as_csv() -> Iterator[str]:
    """Every decision, newest first. Without the byte order mark Excel would not read UTF-8."""
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    before = None
    while True:
        page, out = decisions(before=before), io.StringIO()
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows(map(_cells, page.reviews))
        yield out.getvalue()
        if (before := page.next) is None:
            return


def inert(text: str) -> str:
    """With an apostrophe wherever a spreadsheet could start a formula."""
    kept, may_start = [], True
    for character in text:
        if may_start and character in _FORMULA_STARTS:
            kept.append("'")
        kept.append(character)
        is_skipped = character in '" ' or not character.isprintable()
        may_start = character in _CELL_BREAKS or (may_start and is_skipped)
    return "".join(kept)


def _cells(review: Review) -> list[str]:
    fields = review.model_dump(mode="json")
    fields |= fields["span"] or {}
    return ["" if fields.get(name) is None else inert(str(fields[name])) for name in COLUMNS]
