"""The embedded records."""

import json
import sqlite3
import time
from collections.abc import Sequence

from shokado.functions.stores.records import Delivery, FileRecord, TaskFilter, TaskRecord
from shokado.functions.stores.sqlite.database import Database
from shokado.functions.stores.sqlite.queue import ENDED
from shokado.specs.tasks import Callback, Task

SUMMARY = """id AS task_id, kind, status, priority, progress, step, attempts, dead_letter,
    created_at, finished_at, error, callback_status, callback_attempts, callback_error"""
FILTERS = {
    "owner": "owner = :owner",
    "kind": "kind = :kind",
    "status": "status = :status",
    "dead_letter": "dead_letter = :dead_letter",
    "before": "id < :before",
}
# Each removes a few rows at a time, so that accepts do not wait behind a long delete.
EXPIRIES = (
    "DELETE FROM files WHERE id IN (SELECT id FROM files WHERE created_at < :files LIMIT 200)",
    # A dead letter keeps its files for as long as it can be retried.
    """DELETE FROM task_files WHERE task_id IN (
        SELECT task_id FROM task_files CROSS JOIN tasks ON id = task_id
        WHERE finished_at < :files AND NOT dead_letter LIMIT 200)""",
    """DELETE FROM tasks WHERE id IN (
        SELECT id FROM tasks WHERE finished_at < :results AND callback_due_at IS NULL LIMIT 200)""",
)
HOLDERS = (("files", "digest"), ("task_files", "digest"), ("tasks", "result_blob"))


class SqliteRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def task(self, task_id: str) -> TaskRecord | None:
        query = f"SELECT {SUMMARY}, owner, result_blob, result FROM tasks WHERE id = ?"
        for row in self._database.read(query, (task_id,)):
            return TaskRecord(_as_task(row), row["owner"], row["result_blob"])
        return None

    def tasks(self, matching: TaskFilter, limit: int) -> list[Task]:
        given = {name: value for name, value in vars(matching).items() if value is not None}
        where = " AND ".join(FILTERS[name] for name in given) or "TRUE"
        query = f"SELECT {SUMMARY} FROM tasks WHERE {where} ORDER BY id DESC LIMIT :limit"
        return [_as_task(row) for row in self._database.read(query, given | {"limit": limit})]

    def cancel(self, task_id: str) -> None:
        self._database.write(
            f"""UPDATE tasks SET status = 'cancelled', password = NULL, {ENDED}
            WHERE id = :id AND due_at IS NOT NULL""",
            {"id": task_id, "now": time.time()},
        )

    def add_file(self, file: FileRecord) -> None:
        self._database.write("INSERT INTO files VALUES (?, ?, ?, ?, ?)", file)

    def file(self, file_id: str) -> FileRecord | None:
        query = "SELECT id, owner, digest, name, created_at FROM files WHERE id = ?"
        return next((FileRecord(*row) for row in self._database.read(query, (file_id,))), None)

    def take_callback(self, lease_s: float) -> Delivery | None:
        while due := self._database.read(
            """SELECT id, callback_url, callback_attempts FROM tasks
            WHERE callback_due_at <= ? ORDER BY callback_due_at LIMIT 1""",
            (now := time.time(),),
        ):
            task_id, url, attempts = due[0]
            if self._database.write(
                """UPDATE tasks SET callback_due_at = ?, callback_attempts = callback_attempts + 1
                WHERE id = ? AND callback_attempts = ? AND callback_due_at <= ?""",
                (now + lease_s, task_id, attempts, now),
                durable=False,
            ):
                return Delivery(task_id, url, attempts + 1)
        return None

    def settle_callback(
        self, delivery: Delivery, error: str | None, retry_in_s: float | None = None
    ) -> None:
        due_at = None if error is None or retry_in_s is None else time.time() + retry_in_s
        status = "delivered" if error is None else "pending" if due_at else "failed"
        self._database.write(
            """UPDATE tasks SET callback_status = ?, callback_due_at = ?, callback_error = ?
            WHERE id = ? AND callback_attempts = ?""",
            (status, due_at, error, delivery.task_id, delivery.attempt),
            durable=False,
        )

    def expire(self, files_before: float, results_before: float) -> None:
        cutoffs = {"files": files_before, "results": results_before}
        for statement in EXPIRIES:
            while self._database.write(statement, cutoffs):
                time.sleep(0.01)  # SQLite's lock is not fair: leave a gap for other writers.

    def held(self, digests: Sequence[str]) -> set[str]:
        marks = ", ".join("?" * len(digests))
        queries = (
            f"SELECT {name} FROM {table} WHERE {name} IN ({marks})" for table, name in HOLDERS
        )
        return {row[0] for query in queries for row in self._database.read(query, digests)}


def _as_task(row: sqlite3.Row) -> Task:
    fields = dict(row)
    for name in ("error", "result"):
        if fields.get(name):
            fields[name] = json.loads(fields[name])
    if status := fields["callback_status"]:
        fields["callback"] = Callback(
            status=status, attempts=fields["callback_attempts"], error=fields["callback_error"]
        )
    return Task.model_validate(fields)
