"""The queue in the database. A task's record is its message, so no crash can separate the two."""

import json
import secrets
import time
from collections.abc import Sequence
from typing import Any, get_args

from shokado.functions.stores.database import Database, Row, Transaction
from shokado.functions.stores.queue import (
    Judged,
    Lease,
    NewTask,
    idempotency_mismatch,
    queue_full,
    worker_lost,
)
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.tasks import Priority

RECOUNT_S = 1.0

# What every ending sets. The callback comes due in the same commit, so it is never lost.
ENDED = """finished_at = :now, due_at = NULL, lease = NULL, step = NULL,
    callback_due_at = CASE WHEN callback_url IS NOT NULL THEN :now END"""
# Whenever a task comes due, Kafka is owed a message about it.
DUE_LATER = "due_at = :now + :wait_s, announce_at = :now + :wait_s"
HELD = "id = :id AND lease = :token"
STILL_DUE = "id = :id AND due_at <= :now AND attempts = :attempts"
CANDIDATE = "SELECT id, kind, priority, status, attempts, request, password, owner FROM tasks"

INSERT = """INSERT INTO tasks (id, owner, kind, priority, created_at, due_at, announce_at,
        idempotency_key, fingerprint, callback_url, callback_status, password, request)
    VALUES (:task_id, :owner, :kind, :priority, :now, 0, 0, :idempotency_key, :fingerprint,
        :callback_url, CASE WHEN :callback_url IS NOT NULL THEN 'pending' END, :password, :request)
    ON CONFLICT (owner, idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING
"""
# A dead letter keeps its password, since it may be retried.
FAIL = f"""UPDATE tasks SET status = 'failed', error = :error, dead_letter = :dead,
    password = CASE WHEN :dead THEN password END, announce_at = CASE WHEN :dead THEN 0 END,
    {ENDED}"""


class SqlQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._counted: dict[Priority, int] = {}
        self._recount_at = 0.0
        self._served_last: dict[Priority, str] = {}

    def submit(self, tasks: Sequence[NewTask]) -> list[str | Refusal]:
        with self._database.transaction(lock=None) as transaction:
            backlog = self._recent_backlog(transaction, tasks)
            return [_repeated(transaction, t) or _insert(transaction, t, backlog) for t in tasks]

    def take(self, priority: Priority) -> Lease | None:
        """Keys take turns, and each key's tasks keep their order."""
        query = f"""{CANDIDATE} WHERE priority = ? AND owner > ? AND due_at <= ?
            ORDER BY owner, id LIMIT 1"""
        while True:
            after = self._served_last.pop(priority, "")
            # Looking is a read, so an idle worker never competes with the gateway for a lock.
            due = self._database.read(query, (priority, after, time.time()))
            if not due and not after:
                return None
            if due:
                self._served_last[priority] = due[0]["owner"]
                if lease := self._claim(due[0]):
                    return lease

    def renew(self, lease: Lease, progress: float, step: str | None) -> bool:
        change = f"UPDATE tasks SET {DUE_LATER}, progress = :progress, step = :step"
        values = {"wait_s": settings().task_lease_s, "progress": progress, "step": step}
        return self._if_held(lease, change, values, durable=False)

    def complete(
        self,
        lease: Lease,
        result: str | None,
        result_blob: str | None = None,
        judged: Judged | None = None,
    ) -> bool:
        change = f"""UPDATE tasks SET status = 'done', progress = 1, result = :result,
            result_blob = :blob, verdict = :verdict, risk = :risk, category = :category,
            modality = :modality, password = NULL, announce_at = NULL, {ENDED}"""
        values = {"result": result, "blob": result_blob, **(judged or Judged())._asdict()}
        return self._end(lease, change, values)

    def fail(self, lease: Lease, error: Refusal, dead_letter: bool = False) -> bool:
        values = {"error": json.dumps(error.to_problem()), "dead": dead_letter}
        return self._end(lease, FAIL, values)

    def release(self, lease: Lease, wait_s: float = 0, spend_attempt: bool = True) -> None:
        change = f"""UPDATE tasks SET status = 'queued', {DUE_LATER}, lease = NULL,
            progress = 0, step = NULL, attempts = attempts - :refund"""
        values = {"wait_s": wait_s, "refund": 0 if spend_attempt else 1}
        self._if_held(lease, change, values, durable=False)

    def revive(self, task_id: str) -> bool:
        return bool(
            self._database.write(
                """UPDATE tasks SET status = 'queued', due_at = 0, announce_at = 0, attempts = 0,
                    progress = 0, dead_letter = FALSE, error = NULL, finished_at = NULL,
                    callback_status = CASE WHEN callback_url IS NOT NULL THEN 'pending' END,
                    callback_due_at = NULL, callback_attempts = 0, callback_error = NULL
                WHERE id = ? AND dead_letter""",
                (task_id,),
            )
        )

    def backlog(self) -> dict[Priority, int]:
        return self._count(self._database)

    def forget(self, lease: Lease) -> None:
        """Like the two below, it has nothing to do where all the state is in the database."""

    def stop_taking(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _take_oldest(self, priority: Priority, waited_s: float) -> Lease | None:
        query = f"""{CANDIDATE} WHERE priority = :priority AND due_at <= :latest
            AND created_at <= :latest ORDER BY id LIMIT 1"""
        while due := self._database.read(
            query, {"priority": priority, "latest": time.time() - waited_s}
        ):
            if lease := self._claim(due[0]):
                return lease
        return None

    def _claim(self, candidate: Row) -> Lease | None:
        """None if it is not due, another worker was first, or it has no attempts left."""
        task_id, kind, priority, status, attempts, request, password, owner = candidate
        seen = {"id": task_id, "now": time.time(), "attempts": attempts}
        if status == "running" and attempts >= settings().task_attempts:
            failure = {"error": json.dumps(worker_lost(attempts).to_problem()), "dead": True}
            self._database.write(f"{FAIL} WHERE {STILL_DUE}", seen | failure)
            return None
        token = secrets.token_hex(8)
        if self._database.write(
            f"""UPDATE tasks SET status = 'running', lease = :token, started_at = :now, {DUE_LATER},
                attempts = attempts + 1, progress = 0, step = NULL WHERE {STILL_DUE}""",
            seen | {"token": token, "wait_s": settings().task_lease_s},
            durable=False,
        ):
            return Lease(task_id, token, kind, priority, attempts + 1, request, password, owner)
        return None

    def _end(self, lease: Lease, change: str, values: dict[str, Any]) -> bool:
        has_ended = self._if_held(lease, change, values)
        if lease.password is not None:
            self._database.scrub()
        return has_ended

    def _if_held(
        self, lease: Lease, change: str, values: dict[str, Any], durable: bool = True
    ) -> bool:
        held = {"id": lease.task_id, "token": lease.token, "now": time.time()}
        return bool(self._database.write(f"{change} WHERE {HELD}", values | held, durable))

    def _count(self, reader: Database | Transaction) -> dict[Priority, int]:
        query = "SELECT priority, count(*) FROM tasks WHERE due_at IS NOT NULL GROUP BY priority"
        if self._database.dialect == "sqlite":
            query = "SELECT priority, tasks FROM backlog"
        return dict.fromkeys(get_args(Priority), 0) | {row[0]: row[1] for row in reader.read(query)}

    def _recent_backlog(
        self, transaction: Transaction, tasks: Sequence[NewTask]
    ) -> dict[Priority, int]:
        """PostgreSQL has to count, so a count serves for a while. A refusal gets a fresh one."""
        if self._database.dialect == "sqlite":
            return self._count(transaction)
        most = settings().max_queued_tasks - len(tasks)
        if time.monotonic() >= self._recount_at or any(
            self._counted[task.priority] > most for task in tasks
        ):
            self._counted = self._count(transaction)
            self._recount_at = time.monotonic() + RECOUNT_S
        return self._counted


def _repeated(transaction: Transaction, task: NewTask) -> str | Refusal | None:
    if task.idempotency_key is None:
        return None
    for task_id, fingerprint in transaction.read(
        "SELECT id, fingerprint FROM tasks WHERE owner = ? AND idempotency_key = ?",
        (task.owner, task.idempotency_key),
    ):
        return str(task_id) if fingerprint == task.fingerprint else idempotency_mismatch()
    return None


def _insert(transaction: Transaction, task: NewTask, backlog: dict[Priority, int]) -> str | Refusal:
    if backlog[task.priority] >= (limit := settings().max_queued_tasks):
        return queue_full(task.priority, limit)
    if not transaction.write(INSERT, vars(task) | {"now": time.time()}):
        # Another gateway has just stored a task under the same key.
        return _repeated(transaction, task) or idempotency_mismatch()
    backlog[task.priority] += 1
    for digest in set(task.digests):
        transaction.write("INSERT INTO task_files VALUES (?, ?)", (task.task_id, digest))
    return task.task_id
