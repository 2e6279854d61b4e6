"""A task: one verb that is accepted at once, survives a crash and is collected later."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, Json

from shokado.specs.moderation import Moderation
from shokado.specs.refusals import Refusal
from shokado.specs.results import Answer, Prepared
from shokado.specs.reviews import Review

TaskKind = Literal["moderate", "ask", "prepare"]
Priority = Literal["live", "normal", "backfill"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]

RESULT_TYPES: dict[TaskKind, type[Moderation | Answer | Prepared]] = {
    "moderate": Moderation,
    "ask": Answer,
    "prepare": Prepared,
}


class TaskOptions(BaseModel):
    """The fields of `POST /v1/tasks`, besides the files and the options of the verb."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: TaskKind = "moderate"
    text: str | None = Field(
        None, description="A title or comment. `ask` and `prepare` read it as one more file."
    )
    context: Json[dict[str, Any]] | None = Field(
        None, description="A JSON object for the moderation policy's rules."
    )
    priority: Priority = "normal"
    callback_url: str | None = Field(
        None, max_length=2048, description="Gets the ended task, as a Standard Webhook."
    )


class Callback(BaseModel):
    status: Literal["pending", "delivered", "failed"]
    attempts: int = 0
    error: str | None = Field(None, description="Why the last attempt failed.")


class Task(BaseModel):
    task_id: str
    kind: TaskKind
    status: Status
    priority: Priority = "normal"
    progress: float = Field(0.0, description="An estimate from 0; it is 1 only when done.")
    step: str | None = Field(None, description="What a running task is doing.")
    attempts: int = 0
    dead_letter: bool = Field(False, description="It used up its attempts; it can be retried.")
    created_at: datetime | None = None
    started_at: datetime | None = Field(None, description="When its latest attempt began.")
    finished_at: datetime | None = None
    callback: Callback | None = None
    error: dict[str, Any] | None = Field(None, description="Why it failed, as RFC 9457 members.")
    result: dict[str, Any] | None = Field(None, description="The verb's result.")
    review: Review | None = Field(None, description="A reviewer's standing decision.")

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    def outcome(self) -> Moderation | Answer | Prepared:
        """What the verb would have returned, or the refusal that it would have raised."""
        if self.result is not None:
            return RESULT_TYPES[self.kind].model_validate(self.result)
        if self.error is not None:
            raise Refusal.from_problem(self.error)
        if self.status == "cancelled":
            raise Refusal("cancelled", "The task was cancelled.", "Submit it again if you need it.")
        raise Refusal(
            "conflict",
            f"The task is {self.status}, and this copy of it has no result.",
            "Wait for it by its task_id.",
        )


class TaskList(BaseModel):
    tasks: list[Task] = Field(description="Newest first, without their results.")
    next: str | None = Field(None, description="Pass it as `before` for the next page.")
