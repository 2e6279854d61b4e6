"""The seam that hands tasks to workers.

A task may be handed out more than once, but only its newest lease can end it, so it has one
result. The lease is kept in the task's record; a broker only has to say which task is next.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from shokado.specs.refusals import Refusal
from shokado.specs.tasks import Priority, TaskKind


@dataclass(frozen=True)
class NewTask:
    task_id: str
    owner: str
    kind: TaskKind
    priority: Priority
    request: str = field(repr=False)  # A `TaskRequest` as JSON.
    digests: Sequence[str] = ()
    # Apart from the request, so that it can be erased when the task ends.
    password: str | None = field(default=None, repr=False)
    callback_url: str | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True)
class Lease:
    task_id: str
    token: str
    kind: TaskKind
    priority: Priority
    attempt: int  # From 1.
    request: str = field(repr=False)
    password: str | None = field(repr=False)
    owner: str = ""


class Judged(NamedTuple):
    """What a moderation result can be searched by."""

    verdict: str | None = None
    risk: float | None = None
    category: str | None = None
    modality: str | None = None


class Queue(Protocol):
    def submit(self, tasks: Sequence[NewTask]) -> list[str | Refusal]:
        """Store tasks durably, in one commit. Each gets its id, or that of the task it repeats."""

    def take(self, priority: Priority) -> Lease | None:
        """The oldest task that is due, or whose lease ran out. This counts as an attempt.

        One whose last attempt ended with a lost worker becomes a dead letter instead.
        """

    def renew(self, lease: Lease, progress: float, step: str | None) -> bool:
        """False once the task is cancelled or another worker has it."""

    def complete(
        self,
        lease: Lease,
        result: str | None,
        result_blob: str | None = None,
        judged: Judged | None = None,
    ) -> bool:
        """Store the result's JSON, or the digest of it. False if the lease was lost."""

    def fail(self, lease: Lease, error: Refusal, dead_letter: bool = False) -> bool: ...

    def release(self, lease: Lease, wait_s: float = 0, spend_attempt: bool = True) -> None:
        """Put the task back, to be taken again after `wait_s`."""

    def revive(self, task_id: str) -> bool:
        """Queue a dead letter again with fresh attempts. False if it is not one."""

    def backlog(self) -> dict[Priority, int]:
        """Unfinished tasks of each priority."""

    def forget(self, lease: Lease) -> None:
        """The attempt is over in this process, whether or not its end could be recorded."""

    def stop_taking(self) -> None:
        """This process will take no more for now, so its share can go to other workers."""

    def close(self) -> None: ...


def queue_full(priority: Priority, limit: int) -> Refusal:
    return Refusal(
        "queue_full",
        f"The queue holds {limit:,} unfinished {priority} tasks, which is its limit.",
        "Try again later, or add workers or raise SHOKADO_MAX_QUEUED_TASKS on the server.",
    )


def idempotency_mismatch() -> Refusal:
    return Refusal(
        "idempotency_mismatch",
        "This Idempotency-Key was already used for a different request.",
        "Use a new key for each new request, and repeat a key only with the same content.",
    )


def worker_lost(attempts: int) -> Refusal:
    return Refusal(
        "unavailable",
        f"The task was started {attempts} times, and the last worker stopped without a result.",
        "Look in the worker's log for a crash or a lack of memory, then retry the task.",
    )
