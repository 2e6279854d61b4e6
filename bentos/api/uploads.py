"""Request bodies, with their size checked while they are read. Files stream to disk."""

import asyncio
import json
import math
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from shokado.bentos.api.access import Caller
from shokado.bentos.api.json_body import json_object
from shokado.functions.stores.files import resolve_file
from shokado.functions.stores.media import Media
from shokado.functions.stores.spool import Spool
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

MAX_PARTS = 500
_PART_HEADERS_BYTES = 2**20


@dataclass
class Form:
    files: list[Media] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    def one_file(self) -> Media:
        if len(self.files) != 1:
            cause = f"This route takes one file, and the request has {len(self.files)}."
            raise Refusal("bad_request", cause, "Send one `file` part, or one `file_id`.")
        return self.files[0]


@dataclass
class _Entry:
    name: str
    value: Spool | bytearray
    file_name: str = ""


async def read_form(request: Request, caller: Caller) -> Form:
    """A multipart, URL-encoded or JSON form. Each `file` or `file_id` becomes a stored blob."""
    entries: list[_Entry] = []
    try:
        await _read_entries(request, entries)
        spools = request.scope["uploads"] = [e.value for e in entries if isinstance(e.value, Spool)]
        names_a_file = any(entry.name == "file_id" for entry in entries)
        # A stored file may be of any size.
        request.scope["form_bytes"] = math.inf if names_a_file else sum(map(_size, entries))
        if spools or names_a_file:
            return await asyncio.to_thread(_to_form, entries, caller)
        return _to_form(entries, caller)
    finally:
        for entry in entries:
            if isinstance(entry.value, Spool):
                entry.value.discard()


def _size(entry: _Entry) -> int:
    return entry.value.size if isinstance(entry.value, Spool) else len(entry.value)


def _to_form(entries: list[_Entry], caller: Caller) -> Form:
    form = Form()
    for entry in entries:
        if isinstance(entry.value, Spool):
            # Stored twice, it would look needed by another request, and outlast a refusal.
            again = Media(blob=entry.value.digest())
            form.files.append(again if again in form.files else entry.value.store())
            form.names.append(entry.file_name)
        elif not (text := entry.value.decode("utf-8", "replace")):
            continue  # Browsers send every field of a form, filled in or not.
        elif entry.name == "file_id":
            media, name = stored_file(text, caller)
            form.files.append(media)
            form.names.append(name)
        else:
            form.fields[entry.name] = text
    return form


def stored_file(file_id: str, caller: Caller) -> tuple[Media, str]:
    digest, name = resolve_file(file_id, caller.visible_owner)
    return Media(blob=digest), name


async def _read_entries(request: Request, entries: list[_Entry]) -> None:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind == b"multipart/form-data" and b"boundary" in parameters:
        return await _read_multipart(request, parameters[b"boundary"], entries)
    if kind == b"application/json":
        fields = (await read_json(request, "max_field_bytes")).items()
        pairs = [
            (name, one if isinstance(one, str) else json.dumps(one))
            for name, value in fields
            for one in (value if name == "file_id" and isinstance(value, list) else [value])
            if one is not None
        ]
    elif kind in (b"application/x-www-form-urlencoded", b""):
        pairs = parse_qsl((await read_body(request, "max_field_bytes")).decode("utf-8", "replace"))
    else:
        raise _bad_form("it is not multipart/form-data with a boundary")
    entries += [_Entry(name, bytearray(text.encode("utf-8", "replace"))) for name, text in pairs]


class _Parts:
    """Callbacks of the multipart parser."""

    def __init__(self, entries: list[_Entry]) -> None:
        self.entries = entries
        self.headers = bytearray()
        self.field_bytes = 0
        self.ended = False

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self.headers += data[start:end].lower()

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self.headers += data[start:end]

    def on_header_end(self) -> None:
        self.headers += b"\n"

    def on_headers_finished(self) -> None:
        wanted, lines = b"content-disposition", bytes(self.headers).split(b"\n")
        value = next((line.removeprefix(wanted) for line in lines if line.startswith(wanted)), b"")
        _, options = parse_options_header(value)
        self.headers.clear()
        if len(self.entries) >= MAX_PARTS:
            raise _bad_form(f"it has more than {MAX_PARTS} parts")
        name = options.get(b"name", b"").decode("utf-8", "replace")
        file_name = options.get(b"filename", b"").decode("utf-8", "replace")[:255]
        self.entries.append(_Entry(name, Spool() if name == "file" else bytearray(), file_name))

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        value = self.entries[-1].value
        if isinstance(value, Spool):
            value.write(memoryview(data)[start:end])
            return
        self.field_bytes += end - start
        _check_size(self.field_bytes, "max_field_bytes")
        value += data[start:end]

    def on_end(self) -> None:
        self.ended = True


async def _read_multipart(request: Request, boundary: bytes, entries: list[_Entry]) -> None:
    def check_total(size: int) -> None:
        if size > settings().max_upload_bytes + settings().max_field_bytes + _PART_HEADERS_BYTES:
            settings().check_bytes(size)

    check_total(declared_size(request))
    parts, received = _Parts(entries), 0
    callbacks: Any = {name: getattr(parts, name) for name in vars(_Parts) if name[:3] == "on_"}
    try:
        parser = MultipartParser(boundary, callbacks)
        async for chunk in request.stream():
            received += len(chunk)
            check_total(received)
            parser.write(chunk)
    except FormParserError:
        raise _bad_form("its multipart framing is broken") from None
    if not parts.ended:
        raise _bad_form("it ends before its closing boundary")


async def read_json(request: Request, limit: str = "max_json_bytes") -> dict[str, Any]:
    return json_object(await read_body(request, limit))


async def read_body(request: Request, limit: str) -> bytearray:
    _check_size(declared_size(request), limit)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body), limit)
    return body


def declared_size(request: Request) -> int:
    declared = request.headers.get("content-length", "")
    return int(declared) if declared.isdecimal() else 0


def _check_size(size: int, setting: str) -> None:
    if size > (limit := getattr(settings(), setting)):
        raise Refusal(
            "too_large",
            f"The request's text has more than {limit:,} bytes.",
            f"Send large content as a file, or raise SHOKADO_{setting.upper()}.",
        )


def _bad_form(reason: str) -> Refusal:
    return Refusal(
        "bad_request",
        f"The form cannot be read: {reason}.",
        "Send it as `curl -F file=@PATH` would.",
    )


def form_schema(model: type[BaseModel] | None = None, **more: dict[str, Any]) -> dict[str, Any]:
    """`openapi_extra` for a route that calls `read_form`: the files, and the model's fields."""
    schema = model.model_json_schema() if model else {}
    properties = {
        "file": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "file_id": {"type": "string", "description": "From /v1/files, in place of `file`."},
        **schema.get("properties", {}),
        **more,
    }
    form = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}
