"""Any OpenAI-compatible server as an engine."""

import functools
import json
import os
from collections.abc import Callable
from typing import Any

import httpx

from shokado.functions.assemble import request_options
from shokado.functions.engines.chat import Chat, Reply, with_plain_text
from shokado.functions.steps import check_cancelled
from shokado.specs.contracts import load_target
from shokado.specs.messages import to_openai
from shokado.specs.parts import ImagePart
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.settings.engines import ModelEntry

CONNECT_TIMEOUT_S = 10


def completions_url(entry: ModelEntry) -> str:
    return f"{(entry.base_url or '').rstrip('/')}/chat/completions"


def authorization(entry: ModelEntry) -> dict[str, str]:
    key = entry.api_key or os.environ.get(entry.api_key_env or "")
    return {"Authorization": f"Bearer {key}"} if key else {}


def timeout() -> httpx.Timeout:
    return httpx.Timeout(settings().request_timeout_s, connect=CONNECT_TIMEOUT_S)


def unreachable(error: httpx.HTTPError) -> Refusal:
    if isinstance(error, httpx.ReadTimeout):
        cause = "The model's server did not answer in time."
        return Refusal("timeout", cause, "Send less, or raise SHOKADO_REQUEST_TIMEOUT_S.")
    cause = f"The model's server cannot be reached ({type(error).__name__})."
    return Refusal("unavailable", cause, "Check that it is running, and the model's base_url.")


@functools.cache
def _client() -> httpx.Client:
    return httpx.Client()


def generate(chat: Chat, on_text: Callable[[str], None] | None) -> Reply:
    pictures = [p for turn in chat.turns for p in turn.parts if isinstance(p, ImagePart)]
    body = {
        "model": chat.entry.model,
        "messages": [
            {"role": turn.role, "content": to_openai(with_plain_text(turn.parts))}
            for turn in chat.turns
        ],
        "max_tokens": chat.max_answer_tokens,
        "temperature": chat.temperature,
        **({"stream": True} if on_text else {}),
        **request_options(load_target(chat.entry.target), pictures),
    }
    url, headers = completions_url(chat.entry), authorization(chat.entry)
    try:
        with _client().stream(
            "POST", url, json=body, headers=headers, timeout=timeout()
        ) as response:
            if not response.is_success:
                raise _failure(response.status_code, response.read().decode("utf-8", "replace"))
            if on_text:
                return _read_events(response, on_text)
            choice = json.loads(response.read())["choices"][0]
            return Reply(choice["message"]["content"] or "", finish_reason=_finish(choice))
    except httpx.HTTPError as error:
        raise unreachable(error) from error
    except (ValueError, LookupError, TypeError):
        raise _failure(200, "its answer is not a chat completion") from None


def _read_events(response: httpx.Response, on_text: Callable[[str], None]) -> Reply:
    text, finish_reason = "", None
    for line in response.iter_lines():
        check_cancelled()
        if not line.startswith("data:"):
            continue
        if (data := line.removeprefix("data:").strip()) == "[DONE]":
            return Reply(text, finish_reason=finish_reason or "stop")
        event = json.loads(data)
        if "error" in event:
            raise _failure(200, data)
        for choice in event["choices"][:1]:
            finish_reason = choice.get("finish_reason") or finish_reason
            if piece := choice["delta"].get("content"):
                on_text(piece)
                text += piece
    if finish_reason is None:
        raise _failure(200, "its stream stopped part of the way")
    return Reply(text, finish_reason=finish_reason)


def _finish(choice: dict[str, Any]) -> str:
    return str(choice.get("finish_reason") or "stop")


def _failure(status: int, detail: str) -> Refusal:
    if status in (401, 403):  # The detail may quote the key.
        cause = f"The model's server refused the key ({status})."
        return Refusal("upstream_error", cause, "Check the model's api_key in the settings.")
    cause = f"The model's server answered {status}: {detail[:300]}."
    if status in (429, 503):
        return Refusal("overloaded", cause, "Try again shortly.")
    return Refusal("upstream_error", cause, "Check the model's entry in the settings.")
