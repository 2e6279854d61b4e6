"""The proxy: a vendor's request has its media fitted, and goes on in the format it came in."""

import functools
import re
from typing import Any

from fastapi import Request, Response

from shokado.bentos.api.json_body import json_object
from shokado.bentos.api.proxy import gains, local_chat
from shokado.bentos.api.proxy.forwarding import forward
from shokado.bentos.api.proxy.routing import Upstream, upstream_of_model, upstream_of_vendor
from shokado.bentos.api.uploads import read_body, stored_file
from shokado.bentos.api.vendors import Vendor, vendor_of
from shokado.bentos.api.work import run_verb
from shokado.functions.models.engines.picture_settings import without_rejected_settings
from shokado.functions.runtime.audit import audited
from shokado.functions.runtime.runners import Runners
from shokado.functions.verbs.conversation import Fitted, fit_conversation
from shokado.functions.verbs.conversation.apis import Api, check_names_no_media, mapping, string
from shokado.functions.verbs.conversation.apis.anthropic import Messages
from shokado.functions.verbs.conversation.apis.chat_completions import ChatCompletions
from shokado.functions.verbs.conversation.apis.gemini import GenerateContent
from shokado.functions.verbs.conversation.apis.responses import Responses
from shokado.functions.verbs.conversation.body import Body
from shokado.specs.refusals import Refusal

APIS: dict[str, type[Api]] = {
    "/v1/chat/completions": ChatCompletions,
    "/v1/messages": Messages,
    "/v1/messages/count_tokens": Messages,
    "/v1/responses": Responses,
    "/v1/responses/input_tokens": Responses,
    "/v1/responses/compact": Responses,
}
GEMINI_METHODS = ("generateContent", "streamGenerateContent", "countTokens")
_GEMINI_MODEL = re.compile(r"(?<=/models/)(.+):(\w+)$")
_RESULTS_ORIGIN = re.compile(rb'("results_url":\s*")https?://[^"]*?(?=/v1/messages/)')
_COUNTING = ("count_tokens", "input_tokens", "countTokens")


def api_of(method: str, path: str) -> type[Api] | None:
    """The API of a request whose media is fitted."""
    if method != "POST":
        return None
    call = _GEMINI_MODEL.search(path)
    return GenerateContent if call and call[2] in GEMINI_METHODS else APIS.get(path)


async def answer(request: Request) -> Response:
    path, raw = request.scope["path"], await read_body(request, "max_json_bytes")
    kind = api_of(request.method, path)
    if kind is None or request.headers.get("content-encoding", "identity") != "identity":
        return await pass_through(request, raw)
    vendor, api = vendor_of(path) or "openai", kind(Body(raw, json_object))
    upstream, path = _addressed(vendor, path, api.body)
    if upstream.entry.engine != "openai":
        if not isinstance(api, ChatCompletions):
            raise _local_only(upstream)
        return await local_chat.answer(request, api, upstream.name, upstream.entry)
    fitted = await _fit(request, api, upstream)
    chunks = api.body.chunks()
    gain = gains.Gain(fitted.plain_tokens, fitted.tokens, len(raw), sum(map(len, chunks)))
    response = await forward(request, upstream, vendor, path, chunks, api)
    if fitted.has_settings and response.status_code in (400, 422):
        error = await response.error_text()
        if amended := without_rejected_settings(api.body.fields, error):
            api.body.fields = amended
            response = await forward(request, upstream, vendor, path, api.body.chunks(), api)
    response.headers.update(gains.headers(gain, fitted.degradations if fitted.files else None))
    if response.status_code < 300 and not path.endswith(_COUNTING):
        gains.add(upstream.name, gain)
    return response


async def _fit(request: Request, api: Api, upstream: Upstream) -> Fitted:
    find_file = functools.partial(stored_file, caller=request.scope["caller"])

    def fit(runners: Runners) -> Fitted:
        with audited("chat") as line:
            fitted = fit_conversation(api, attachments, upstream.entry, find_file, runners)
            line |= {"tokens": fitted.tokens, "plain_tokens": fitted.plain_tokens}
            line["degradations"] = list(fitted.degradations)
            return fitted

    if isinstance(api, ChatCompletions) and upstream.reads_control_tokens:
        api.break_up_control_tokens()
    if attachments := api.attachments(upstream.entry.pass_urls):
        return await run_verb(request, fit)
    with audited("chat"):
        return Fitted()


async def pass_through(request: Request, raw: bytearray) -> Response:
    """Any other route of a vendor's API. It goes where its model does, if it names one."""
    path, body = request.scope["path"], None
    vendor = vendor_of(path, request.headers) or "openai"
    if {".", ".."} & set(re.split(r"[/\\]", path)):
        raise Refusal("not_found", "The path has `.` or `..` in it.", "Name the route itself.")
    is_encoded = request.headers.get("content-encoding", "identity") != "identity"
    if not is_encoded and re.match(rb"(\xef\xbb\xbf)?\s*{", raw) and _takes_json(request):
        body = Body(raw, json_object)
    if body and (body.fields.get("model") or _GEMINI_MODEL.search(path)):
        upstream, path = _addressed(vendor, path, body)
    else:
        upstream = upstream_of_vendor(vendor, path, request.scope["caller"])
    if upstream.entry.engine != "openai":
        raise _local_only(upstream)
    if not upstream.entry.pass_urls:
        _check_names_no_media(request, raw, body)
    response = await forward(request, upstream, vendor, path, body.chunks() if body else [raw])
    if path.startswith("/v1/messages/batches") and not path.endswith("/results"):
        # Anthropic's SDK would fetch that address itself, and take a Shokado key along.
        await response.rewrite(lambda whole: _RESULTS_ORIGIN.sub(rb"\1", whole))
    return response


def _takes_json(request: Request) -> bool:
    """An upload's bytes may be JSON, or only begin like it."""
    return not request.scope["path"].startswith("/upload/")


def _check_names_no_media(request: Request, raw: bytearray, body: Body | None) -> None:
    is_upload = request.headers.get("content-type", "").startswith("multipart/")
    if raw and body is None and not is_upload and _takes_json(request):
        raise Refusal(
            "bad_request",
            "The body is compressed or is not JSON, so its media URLs cannot be checked.",
            "Send plain JSON, or set `pass_urls` in the model's entry.",
        )
    level: list[Any] = [body.fields] if body else []
    while level and body:
        for part in level:
            check_names_no_media(mapping(part), body)
        inner = (v for one in level for v in (one.values() if isinstance(one, dict) else one))
        level = [value for value in inner if isinstance(value, dict | list)]


def _addressed(vendor: Vendor, path: str, body: Body) -> tuple[Upstream, str]:
    """The model's upstream, and the request under that upstream's name for the model."""
    call = _GEMINI_MODEL.search(path) if vendor == "gemini" else None
    asked = call[1] if call else body.fields.get("model")
    # Outside its paths, as for a cache, Gemini writes a model's name after this.
    prefix = "models/" if vendor == "gemini" and str(asked).startswith("models/") else ""
    asked = str(asked).removeprefix(prefix) if asked else None
    upstream = upstream_of_model(asked)
    model = string(upstream.entry.model)
    if model == (asked or "default"):
        return upstream, path
    if not call:
        body.update(model=prefix + model)
        return upstream, path
    for name in body.fields.keys() & {"generateContentRequest", "generate_content_request"}:
        body.update(**{name: mapping(body.fields[name]) | {"model": f"models/{model}"}})
    return upstream, f"{path[: call.start()]}{model}:{call[2]}"


def _local_only(upstream: Upstream) -> Refusal:
    return Refusal(
        "bad_request",
        f"The model {upstream.name[:100]!r} runs in Shokado, and answers only Chat Completions.",
        "Call /v1/chat/completions, or name a model with an upstream.",
    )
