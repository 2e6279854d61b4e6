"""Counting and fitting a document's text, in its service and not in the gateway."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from shokado.functions.budget.job import Job
from shokado.functions.budget.tokenizer import own_counter
from shokado.functions.runtime.runners import Runners
from shokado.specs.contracts import Target

P = ParamSpec("P")
R = TypeVar("R")
# Less text than this is counted sooner than a call to a service returns.
FEW_CHARACTERS = 4000


def in_decoder(
    job: Job,
    runners: Runners,
    characters: int,
    work: Callable[P, R],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> R:
    """Run `work`, which counts about so many characters for the job's target."""
    if characters > FEW_CHARACTERS:
        is_exact = own_counter(job.target) is not None
        done = runners.decode("Document", _if_alike, job.target, is_exact, work, args, kwargs)
        if done:
            return done[0]
    return work(*args, **kwargs)


def _if_alike(
    target: Target, is_exact: bool, work: Callable[..., R], args: Any, kwargs: Any
) -> list[R]:
    """A decoder has no token for a gated tokenizer, and one result must not mix two counts."""
    return [work(*args, **kwargs)] if is_exact == (own_counter(target) is not None) else []
