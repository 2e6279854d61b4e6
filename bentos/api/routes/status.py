"""`/v1/status`, and the timeline of one task."""

from typing import Annotated

from fastapi import APIRouter, Query

from shokado.bentos.api.access import AnyCaller, Reviewer
from shokado.functions.review.status import ServerStatus, server_status
from shokado.functions.review.timeline import Timeline, timeline_of

DAY_S = 86_400
router = APIRouter()


@router.get("/v1/status")
def show_status(
    caller: Reviewer, window_s: Annotated[float, Query(ge=1, le=366 * DAY_S)] = DAY_S
) -> ServerStatus:
    """Queue depth now; latency and verdicts of the tasks that ended in the window."""
    return server_status(window_s)


@router.get("/v1/tasks/{task_id}/timeline")
def show_timeline(task_id: str, caller: AnyCaller) -> Timeline:
    """When a task was accepted, started, ended and reviewed, and what each step took."""
    return timeline_of(task_id, caller.visible_owner)
