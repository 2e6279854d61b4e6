"""What a caller can see of tasks and do to them. An `owner` of None is anyone."""

import json
from collections.abc import Iterator
from typing import Any

from shokado.functions.stores.backends import queue, records
from shokado.functions.stores.blobs import blobs
from shokado.functions.stores.records import TaskFilter, TaskRecord
from shokado.specs.refusals import Refusal
from shokado.specs.tasks import Task, TaskKind, TaskList

PAGE = 500


def get_task(task_id: str, owner: str | None = None) -> Task:
    return _with_result(_record(task_id, owner))


def list_tasks(matching: TaskFilter, limit: int) -> TaskList:
    tasks = records().tasks(matching, limit + 1)
    return TaskList(tasks=tasks[:limit], next=tasks[limit - 1].task_id if tasks[limit:] else None)


def cancel_task(task_id: str, owner: str | None = None) -> Task:
    """A task that has already ended stays as it is."""
    _record(task_id, owner)
    records().cancel(task_id)
    return get_task(task_id)


def retry_task(task_id: str, owner: str | None = None) -> Task:
    status = _record(task_id, owner).task.status
    if not queue().revive(task_id):
        raise Refusal(
            "conflict",
            f"Only a dead letter can be retried, and this task is {status} and not one.",
            "Submit a new task.",
        )
    return get_task(task_id)


def finished_results(kind: TaskKind, limit: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The ids and results of done tasks, newest first."""
    before = None
    while limit > 0:
        page = list_tasks(TaskFilter(kind=kind, status="done", before=before), min(limit, PAGE))
        for task in page.tasks:
            record = records().task(task.task_id)  # None if it expired in the meantime.
            if record and (result := _with_result(record).result):
                yield task.task_id, result
        if (before := page.next) is None:
            return
        limit -= len(page.tasks)


def _record(task_id: str, owner: str | None) -> TaskRecord:
    record = records().task(task_id) if task_id.isascii() else None
    # Another's task looks like a missing one, so that an id tells a stranger nothing.
    if record is None or owner not in (None, record.owner):
        raise Refusal(
            "not_found",
            "There is no such task, or it has expired.",
            "Check the task_id, and use the key that submitted it.",
        )
    return record


def _with_result(record: TaskRecord) -> Task:
    if record.result_blob:
        record.task.result = json.loads(blobs().local_path(record.result_blob).read_bytes())
    return record.task
