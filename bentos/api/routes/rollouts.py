"""`/v1/rollouts`. Versions are made by commands; a request can only choose among them."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request

from shokado.bentos.api.access import Admin, Reviewer
from shokado.bentos.api.uploads import read_json
from shokado.functions.learning import rollouts
from shokado.specs.learning import Rollout, RolloutReport, RolloutRequest, Rollouts
from shokado.specs.validation import parse

router = APIRouter()
_BODY = {"content": {"application/json": {"schema": RolloutRequest.model_json_schema()}}}


@router.get("/v1/rollouts")
def list_rollouts(caller: Reviewer) -> Rollouts:
    """The live version, the newest rollouts and versions, and what each replica has loaded."""
    return rollouts.status()


@router.post("/v1/rollouts", status_code=202, openapi_extra={"requestBody": _BODY})
async def start_rollout(request: Request, caller: Admin) -> Rollout:
    """Load and warm a stored version, then swap it in, or try it in shadow or on a share."""
    return await asyncio.to_thread(rollouts.start, parse(RolloutRequest, await read_json(request)))


@router.post("/v1/rollouts/promote", status_code=202)
def promote_rollout(caller: Admin) -> Rollout:
    """Give all the traffic to the version that is being tried."""
    return rollouts.promote()


@router.post("/v1/rollouts/rollback", status_code=202)
def roll_back_rollout(caller: Admin) -> Rollout:
    """Withdraw the version that is being tried, or else go back to the one before the live one."""
    return rollouts.roll_back()


@router.get("/v1/rollouts/report")
def report_on_rollout(
    caller: Reviewer, rollout_id: Annotated[int | None, Query(gt=0, lt=2**31)] = None
) -> RolloutReport:
    """The arms of a rollout, by default the newest, compared."""
    from shokado.functions.learning.comparison import compare_arms

    return compare_arms(rollout_id)
