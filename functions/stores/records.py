"""The seam for what is known about tasks, files and callbacks. Times are Unix seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from shokado.specs.tasks import Status, Task, TaskKind


class TaskRecord(NamedTuple):
    task: Task
    owner: str
    # A large result is a blob, and `task.result` is then None.
    result_blob: str | None


class FileRecord(NamedTuple):
    file_id: str
    owner: str
    digest: str
    name: str
    created_at: float


class Event(NamedTuple):
    """Something that happened to a task after its end."""

    event_id: str
    type: str
    happened_at: float
    review: str  # JSON.


class Delivery(NamedTuple):
    """The right to make one attempt at one callback."""

    task_id: str
    url: str
    attempt: int
    event: Event | None = None  # None for the end of the task.


@dataclass(frozen=True)
class TaskFilter:
    """None matches everything."""

    owner: str | None = None
    kind: TaskKind | None = None
    status: Status | None = None
    dead_letter: bool | None = None
    before: str | None = None  # A task_id. They sort by time.


class Records(Protocol):
    def task(self, task_id: str) -> TaskRecord | None: ...

    def tasks(self, matching: TaskFilter, limit: int) -> list[Task]:
        """Newest first, without their results."""

    def cancel(self, task_id: str) -> None:
        """End an unfinished task. Its worker finds out when it next renews the lease."""

    def add_file(self, file: FileRecord) -> None: ...

    def file(self, file_id: str) -> FileRecord | None: ...

    def take_callback(self, lease_s: float) -> Delivery | None:
        """One that is due. It comes due again after `lease_s` unless it is settled."""

    def settle_callback(
        self, delivery: Delivery, error: str | None, retry_in_s: float | None = None
    ) -> None:
        """With no error it is delivered; with no `retry_in_s` it has failed for good."""

    def expire(self, files_before: float, results_before: float, now: float | None = None) -> None:
        """Forget old files, ended tasks and lapsed holds, and let go of their blobs."""

    def held(self, digests: Sequence[str]) -> set[str]:
        """Those that a file, a task or a hold still needs."""
