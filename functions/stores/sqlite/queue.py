"""The embedded queue. A task's record is its message, so no crash can separate the two."""

import json
import secrets
import sqlite3
import time
from collections.abc import Sequence
from typing import Any

from shokado.functions.stores.queue import (
    Lease,
    NewTask,
    idempotency_mismatch,
    queue_full,
    worker_lost,
)
from shokado.functions.stores.sqlite.database import Database
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.tasks import Priority

# What every ending sets. The callback comes due in the same commit, so it is never lost.
ENDED = """finished_at = :now, due_at = NULL, lease = NULL, step = NULL,
    callback_due_at = CASE WHEN callback_url IS NOT NULL THEN :now END"""
HELD = "id = :id AND lease = :token"
STILL_DUE = "id = :id AND due_at <= :now AND attempts = :attempts"

INSERT = """INSERT INTO tasks (id, owner, kind, priority, created_at, due_at, idempotency_key,
        fingerprint, callback_url, callback_status, password, request)
    VALUES (:task_id, :owner, :kind, :priority, :now, 0, :idempotency_key, :fingerprint,
        :callback_url, CASE WHEN :callback_url IS NOT NULL THEN 'pending' END, :password, :request)
"""
# A dead letter keeps its password, since it may be retried.
FAIL = f"""UPDATE tasks SET status = 'failed', error = :error, dead_letter = :dead,
    password = CASE WHEN :dead THEN password END, {ENDED}"""


class SqliteQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submit(self, tasks: Sequence[NewTask]) -> list[str | Refusal]:
        with self._database.transaction() as connection:
            backlog = dict(connection.execute("SELECT priority, tasks FROM backlog").fetchall())
            return [_repeated(connection, t) or _insert(connection, t, backlog) for t in tasks]

    def take(self, priority: Priority) -> Lease | None:
        # Looking is a read, so an idle worker never competes with the gateway for the lock.
        while due := self._database.read(
            """SELECT id, kind, status, attempts, request, password FROM tasks
            WHERE priority = ? AND due_at <= ? ORDER BY id LIMIT 1""",
            (priority, now := time.time()),
        ):
            task_id, kind, status, attempts, request, password = due[0]
            seen = {"id": task_id, "now": now, "attempts": attempts}
            if status == "running" and attempts >= settings().task_attempts:
                failure = {"error": json.dumps(worker_lost(attempts).to_problem()), "dead": True}
                self._database.write(f"{FAIL} WHERE {STILL_DUE}", seen | failure)
                continue
            token = secrets.token_hex(8)
            if self._database.write(
                f"""UPDATE tasks SET status = 'running', lease = :token, due_at = :now + :lease_s,
                    attempts = attempts + 1, progress = 0, step = NULL WHERE {STILL_DUE}""",
                seen | {"token": token, "lease_s": settings().task_lease_s},
                durable=False,
            ):
                return Lease(task_id, token, kind, priority, attempts + 1, request, password)
        return None

    def renew(self, lease: Lease, progress: float, step: str | None) -> bool:
        change = "UPDATE tasks SET due_at = :now + :lease_s, progress = :progress, step = :step"
        values = {"lease_s": settings().task_lease_s, "progress": progress, "step": step}
        return self._if_held(lease, change, values, durable=False)

    def complete(self, lease: Lease, result: str | None, result_blob: str | None = None) -> bool:
        change = f"""UPDATE tasks SET status = 'done', progress = 1, result = :result,
            result_blob = :blob, password = NULL, {ENDED}"""
        return self._if_held(lease, change, {"result": result, "blob": result_blob})

    def fail(self, lease: Lease, error: Refusal, dead_letter: bool = False) -> bool:
        values = {"error": json.dumps(error.to_problem()), "dead": dead_letter}
        return self._if_held(lease, FAIL, values)

    def release(self, lease: Lease, wait_s: float = 0, spend_attempt: bool = True) -> None:
        change = """UPDATE tasks SET status = 'queued', due_at = :now + :wait_s, lease = NULL,
            progress = 0, step = NULL, attempts = attempts - :refund"""
        self._if_held(lease, change, {"wait_s": wait_s, "refund": not spend_attempt}, durable=False)

    def revive(self, task_id: str) -> bool:
        return bool(
            self._database.write(
                """UPDATE tasks SET status = 'queued', due_at = 0, attempts = 0, progress = 0,
                    dead_letter = 0, error = NULL, finished_at = NULL,
                    callback_status = CASE WHEN callback_url IS NOT NULL THEN 'pending' END,
                    callback_due_at = NULL, callback_attempts = 0, callback_error = NULL
                WHERE id = ? AND dead_letter""",
                (task_id,),
            )
        )

    def backlog(self) -> dict[Priority, int]:
        return {
            row[0]: row[1] for row in self._database.read("SELECT priority, tasks FROM backlog")
        }

    def _if_held(
        self, lease: Lease, change: str, values: dict[str, Any], durable: bool = True
    ) -> bool:
        held = {"id": lease.task_id, "token": lease.token, "now": time.time()}
        return bool(self._database.write(f"{change} WHERE {HELD}", values | held, durable))


def _repeated(connection: sqlite3.Connection, task: NewTask) -> str | Refusal | None:
    if task.idempotency_key is None:
        return None
    first = connection.execute(
        "SELECT id, fingerprint FROM tasks WHERE owner = ? AND idempotency_key = ?",
        (task.owner, task.idempotency_key),
    ).fetchone()
    if first is None:
        return None
    return str(first["id"]) if first["fingerprint"] == task.fingerprint else idempotency_mismatch()


def _insert(
    connection: sqlite3.Connection, task: NewTask, backlog: dict[Priority, int]
) -> str | Refusal:
    if backlog[task.priority] >= (limit := settings().max_queued_tasks):
        return queue_full(task.priority, limit)
    backlog[task.priority] += 1
    connection.execute(INSERT, vars(task) | {"now": time.time()})
    for digest in set(task.digests):
        connection.execute("INSERT INTO task_files VALUES (?, ?)", (task.task_id, digest))
    return task.task_id
