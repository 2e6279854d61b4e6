"""A route's JSON body as a model. A body parameter would be read with no limit on its size."""

from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel

from shokado.bentos.api.uploads import read_json
from shokado.specs.validation import parse

M = TypeVar("M", bound=BaseModel)


async def read_model(request: Request, model: type[M]) -> M:
    return parse(model, await read_json(request, "max_field_bytes"))


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    """`openapi_extra` for a route that calls `read_model`."""
    schema = model.model_json_schema()
    content = {"application/json": {"schema": _inlined(schema, schema.pop("$defs", {}))}}
    return {"requestBody": {"required": True, "content": content}}


def _inlined(value: Any, definitions: dict[str, Any]) -> Any:
    """In the whole document a reference to `$defs` would lead nowhere."""
    if isinstance(value, list):
        return [_inlined(one, definitions) for one in value]
    if not isinstance(value, dict):
        return value
    if "$ref" in value:
        return _inlined(definitions[value["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(one, definitions) for key, one in value.items()}
