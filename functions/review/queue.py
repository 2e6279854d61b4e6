"""The review queue: verdicts that no one has decided on. It is a view of the tasks, not a copy."""

import time
from collections.abc import Sequence

from shokado.functions.review import claims
from shokado.functions.review.subject import file_name
from shokado.functions.stores.backends import database
from shokado.functions.stores.database import Row
from shokado.functions.tasks.request import TaskRequest
from shokado.specs.reviews import Claim, Order, QueueFilter, QueueItem, ReviewQueue

EXCERPT_CHARS = 120
# Reviewers who ask at the same moment race for the same few tasks.
CANDIDATES = 20

_ORDERS: dict[Order, str] = {
    "risk": "risk DESC, id",
    "uncertainty": "abs(risk - 0.5), id",
    "oldest": "id",
}
_FROM = """FROM tasks LEFT JOIN review_claims
    ON review_claims.task_id = tasks.id AND review_claims.expires_at > ?"""


def waiting(wanted: QueueFilter, reviewer: str, limit: int) -> ReviewQueue:
    where, values = _where(wanted)
    (counts,) = database().read(
        f"""SELECT count(*) AS waiting, count(CASE WHEN reviewer != ? THEN 1 END) AS held
        {_FROM} WHERE {where}""",
        (reviewer, time.time(), *values),
    )
    columns = "id, verdict, risk, category, modality, finished_at, request, reviewer, expires_at"
    items = [_as_item(row) for row in _free(columns, wanted, reviewer, limit)]
    return ReviewQueue(items=items, waiting=counts["waiting"], held_by_others=counts["held"])


def claim_next(wanted: QueueFilter, reviewer: str) -> Claim | None:
    """The first task that no other reviewer holds. Asking again before deciding may repeat it."""
    while candidates := _free("id", wanted, reviewer, CANDIDATES):
        for row in candidates:
            with database().transaction(claims.LOCK) as tx:
                if not (won := claims.try_to_hold(tx, row["id"], reviewer)):
                    continue
                # It may have been decided, and so let go, since it was listed.
                if tx.read("SELECT 1 FROM tasks WHERE id = ? AND review IS NULL", (row["id"],)):
                    return won
                claims.let_go(tx, row["id"], reviewer)
    return None


def _free(columns: str, wanted: QueueFilter, reviewer: str, limit: int) -> Sequence[Row]:
    where, values = _where(wanted)
    return database().read(
        f"""SELECT {columns} {_FROM} WHERE {where} AND (reviewer IS NULL OR reviewer = ?)
        ORDER BY {_ORDERS[wanted.order]} LIMIT ?""",
        (time.time(), *values, reviewer, limit),
    )


def _where(wanted: QueueFilter) -> tuple[str, list[object]]:
    conditions = {
        "verdict = ?": None if wanted.verdict == "any" else wanted.verdict,
        "category = ?": wanted.category,
        "modality = ?": wanted.modality,
        "risk >= ?": wanted.min_risk or None,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return " AND ".join(["verdict IS NOT NULL", "review IS NULL", *given]), list(given.values())


def _as_item(row: Row) -> QueueItem:
    request = TaskRequest.model_validate_json(row["request"])
    is_held = row["reviewer"] is not None
    return QueueItem(
        task_id=row["id"],
        verdict=row["verdict"],
        risk=row["risk"],
        category=row["category"],
        modality=row["modality"],
        file_name=file_name(request),
        excerpt=(request.text or "")[:EXCERPT_CHARS],
        finished_at=row["finished_at"],
        claim=claims.as_claim(row["id"], row["reviewer"], row["expires_at"]) if is_held else None,
    )
