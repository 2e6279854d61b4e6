"""Claims: one reviewer at a time holds a task, until the claim is given up or runs out."""

import time
from datetime import UTC, datetime

from shokado.functions.review.subject import finished_task
from shokado.functions.stores.backends import database
from shokado.functions.stores.database import Database, Transaction
from shokado.specs.refusals import Refusal
from shokado.specs.reviews import Claim
from shokado.specs.settings import settings

# One statement, so that the database picks the winner.
_TAKE = """INSERT INTO review_claims (task_id, reviewer, expires_at) VALUES (?, ?, ?)
    ON CONFLICT (task_id) DO UPDATE
    SET reviewer = excluded.reviewer, expires_at = excluded.expires_at
    WHERE review_claims.reviewer = excluded.reviewer OR review_claims.expires_at <= ?"""
KEY_DIGITS = 8
LOCK = "review"


def reviewer_id(owner: str, name: str) -> str:
    """The key's fingerprint always comes last, so that no name can pass for another key."""
    return f"{name} ({owner[:KEY_DIGITS]})" if name else owner[:KEY_DIGITS]


def claim(task_id: str, reviewer: str) -> Claim:
    """Take a task, or renew the claim on it."""
    finished_task(task_id)
    with database().transaction(LOCK) as tx:
        return hold(tx, task_id, reviewer)


def try_to_hold(tx: Transaction, task_id: str, reviewer: str) -> Claim | None:
    now = time.time()
    expires_at = now + settings().review_claim_s
    is_won = tx.write(_TAKE, (task_id, reviewer, expires_at, now))
    return as_claim(task_id, reviewer, expires_at) if is_won else None


def hold(tx: Transaction, task_id: str, reviewer: str) -> Claim:
    if won := try_to_hold(tx, task_id, reviewer):
        return won
    raise _held(holder(tx, task_id))


def check_free(task_id: str, reviewer: str) -> None:
    """For refusing early. Only `hold` settles it."""
    if (held := holder(database(), task_id)) and held.reviewer != reviewer:
        raise _held(held)


def holder(sql: Database | Transaction, task_id: str) -> Claim | None:
    query = "SELECT reviewer, expires_at FROM review_claims WHERE task_id = ? AND expires_at > ?"
    rows = sql.read(query, (task_id, time.time()))
    return as_claim(task_id, rows[0]["reviewer"], rows[0]["expires_at"]) if rows else None


def let_go(sql: Database | Transaction, task_id: str, reviewer: str) -> None:
    sql.write("DELETE FROM review_claims WHERE task_id = ? AND reviewer = ?", (task_id, reviewer))


def release(task_id: str, reviewer: str) -> None:
    """Another reviewer's claim stays as it is."""
    finished_task(task_id)
    let_go(database(), task_id, reviewer)


def as_claim(task_id: str, reviewer: str, expires_at: float) -> Claim:
    ends = datetime.fromtimestamp(expires_at, UTC)
    return Claim(task_id=task_id, reviewer=reviewer, expires_at=ends)


def _held(held: Claim | None) -> Refusal:
    who = f"{held.reviewer} until {held.expires_at:%H:%M:%S} UTC" if held else "another reviewer"
    remedy = "Take another task, or try again once the claim has run out."
    return Refusal("conflict", f"The task is held by {who}.", remedy)
