"""Validation errors as sentences."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from shokado.specs.refusals import Refusal

M = TypeVar("M", bound=BaseModel)


def describe(error: Exception) -> str:
    """Name each bad field, but never its value, which may be a secret or a user's content."""
    if not isinstance(error, ValidationError):
        return str(error).rstrip(".")
    faults = ((".".join(map(str, e["loc"])), e["msg"]) for e in error.errors()[:5])
    return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults)


def parse(model: type[M], fields: Mapping[str, Any]) -> M:
    """Build a request from a caller's arguments. None means "use the default"."""
    try:
        return model.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise Refusal(
            "bad_request",
            f"The request is not valid: {describe(error)}.",
            "Correct those fields and send it again.",
        ) from None
