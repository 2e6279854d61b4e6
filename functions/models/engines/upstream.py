"""Any OpenAI-compatible server as an engine."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import httpx

from shokado.functions.budget.request_options import request_options
from shokado.functions.models.engines.chat import (
    Chat,
    Reply,
    ToolCall,
    Turn,
    check_answered,
    with_plain_text,
)
from shokado.functions.models.engines.failures import failure, stream_cut, too_slow, unreachable
from shokado.functions.models.engines.picture_settings import (
    held_by_pixels,
    needing_settings,
    without_rejected_settings,
)
from shokado.functions.models.engines.posting import post_for_lines
from shokado.functions.runtime.runners import Runners
from shokado.specs.contracts import load_target
from shokado.specs.messages import AnyPart, to_openai
from shokado.specs.parts import TextPart
from shokado.specs.settings import settings
from shokado.specs.settings.engines import ModelEntry

Json = dict[str, Any]
CONNECT_TIMEOUT_S = 10
# OpenAI's reasoning models reject the old name, and Ollama ignores the new one.
_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"
_OPENAI_MODEL = re.compile(r"(gpt-(?!oss)|chatgpt-|o\d)")


def api_key(entry: ModelEntry) -> str | None:
    return entry.api_key or os.environ.get(entry.api_key_env or "")


def generate(chat: Chat, runners: Runners, on_text: Callable[[str], None] | None) -> Reply:
    body, sent = _request(chat, runners) | ({"stream": True} if on_text else {}), []
    while True:
        try:
            reply = check_answered(_post(chat.entry, body, on_text))
            return dataclasses.replace(reply, lacked_tools=bool(chat.tools) and "tools" not in body)
        except httpx.HTTPStatusError as error:
            response = error.response
            sent.append(body)
            amended = _amended(body, response.text) if response.status_code in (400, 422) else None
            if amended is None or amended in sent:
                raise failure(response.status_code, response.text, response.headers) from None
            body = amended
        except httpx.ReadTimeout:
            raise too_slow() from None
        except httpx.HTTPError as error:
            raise unreachable(error) from error
        except (ValueError, LookupError, TypeError, AttributeError):
            raise failure(200, "its answer is not a chat completion") from None


def _request(chat: Chat, runners: Runners) -> Json:
    entry, target = chat.entry, load_target(chat.entry.target)
    turns = [
        dataclasses.replace(
            turn, parts=held_by_pixels(target, with_plain_text(turn.parts), runners)
        )
        for turn in chat.turns
    ]
    is_openai = any(_OPENAI_MODEL.match(name) for name in (entry.model or "", target.name))
    body: Json = {
        "model": entry.model,
        "messages": list(_messages(turns)),
        _NEW_LIMIT if is_openai else _OLD_LIMIT: chat.max_answer_tokens,
        **request_options(target, needing_settings(target, [p for t in turns for p in t.parts])),
    }
    if chat.temperature is not None:
        body["temperature"] = chat.temperature
    if chat.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in chat.tools]
        body |= {} if chat.may_call else {"tool_choice": "none"}
    return body


def _messages(turns: list[Turn]) -> Iterator[Json]:
    """A tool's message holds only text, so its pictures follow the last result as the user's."""
    shown: list[AnyPart] = []
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        if turn.calls:
            yield _calling(turn)
        elif turn.role != "tool":
            yield {"role": turn.role, "content": to_openai(turn.parts)}
        else:
            texts: list[AnyPart] = [part for part in turn.parts if isinstance(part, TextPart)]
            shown += [part for part in turn.parts if not isinstance(part, TextPart)]
            text = "\n".join(part["text"] for part in to_openai(texts)) or "See the next message."
            yield {"role": "tool", "tool_call_id": turn.call_id, "content": text}
            if shown and not (following and following.role == "tool"):
                yield {"role": "user", "content": to_openai(shown)}
                shown = []


def _calling(turn: Turn) -> Json:
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        | c.extras
        for c in turn.calls
    ]
    text = "".join(part.text for part in turn.parts if isinstance(part, TextPart))
    # DeepSeek, Kimi and vLLM want their reasoning back beside a call.
    return {"role": "assistant", "content": text or None, "tool_calls": calls, **turn.reasoning}


def _amended(body: Json, error: str) -> Json | None:
    """The request without what the server has just said that it does not take."""
    if amended := without_rejected_settings(body, error):
        return amended
    if _NEW_LIMIT in error and re.search(r"support|unknown|unrecog|unexpected|extra", error, re.I):
        old, new = (_OLD_LIMIT, _NEW_LIMIT) if _OLD_LIMIT in body else (_NEW_LIMIT, _OLD_LIMIT)
        return {new if name == old else name: value for name, value in body.items()}
    # On this route, GPT-5.6 takes tools only with its reasoning off.
    if "tools" in body and "reasoning_effort" in error and "reasoning_effort" not in body:
        return body | {"reasoning_effort": "none"}
    has_called = any(message["role"] == "tool" for message in body["messages"])
    if "tools" in body and re.search("tool|reasoning_effort", error.lower()) and not has_called:
        dropped = ("tools", "tool_choice", "reasoning_effort")
        return {name: value for name, value in body.items() if name not in dropped}
    return None


def _post(entry: ModelEntry, body: Json, on_text: Callable[[str], None] | None) -> Reply:
    call = post_for_lines(
        f"{(entry.base_url or '').rstrip('/')}/chat/completions",
        json=body,
        headers={"Authorization": f"Bearer {key}"} if (key := api_key(entry)) else {},
        timeout=httpx.Timeout(settings().request_timeout_s, connect=CONNECT_TIMEOUT_S),
    )
    with contextlib.closing(call) as lines:
        if on_text:
            return _read_events(lines, on_text)
        answer = json.loads(text := "\n".join(lines))
    if answer.get("error"):
        raise failure(200, text)
    choice = answer["choices"][0]
    return _reply([choice["message"]], choice.get("finish_reason"), answer.get("usage") or {})


def _read_events(lines: Iterable[str], on_text: Callable[[str], None]) -> Reply:
    deltas: list[Json] = []
    usage: Json = {}
    finish_reason = None
    for line in lines:
        if not line.startswith("data:"):
            continue
        if (data := line.removeprefix("data:").strip()) == "[DONE]":
            return _reply(deltas, finish_reason, usage)
        try:
            event = json.loads(data)
        except ValueError:
            raise stream_cut() from None
        if event.get("error"):
            raise failure(200, data)
        usage = event.get("usage") or usage
        for choice in event["choices"][:1]:
            finish_reason = choice.get("finish_reason") or finish_reason
            deltas.append(choice.get("delta") or {})
            if piece := _text(deltas[-1]):
                on_text(piece)
    # Some servers send no [DONE], and end with the reason.
    if finish_reason is None:
        raise stream_cut()
    return _reply(deltas, finish_reason, usage)


def _reply(pieces: list[Json], finish_reason: str | None, usage: Json) -> Reply:
    """From one whole message, or from the deltas of a stream."""
    thoughts = {
        name: "".join(piece[name] for piece in pieces if isinstance(piece.get(name), str))
        for name in ("reasoning_content", "reasoning")
    }
    return Reply(
        "".join(map(_text, pieces)),
        usage.get("prompt_tokens") or 0,
        usage.get("completion_tokens") or 0,
        finish_reason or "stop",
        calls=_calls([call for piece in pieces for call in piece.get("tool_calls") or []]),
        reasoning={name: text for name, text in thoughts.items() if text},
        refusal="".join(piece.get("refusal") or "" for piece in pieces),
    )


def _text(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _calls(pieces: list[Json]) -> tuple[ToolCall, ...]:
    """A piece with a new id begins a call. Any other goes on with the last one at its index."""
    calls: list[ToolCall] = []
    at_index: dict[object, int] = {}
    for piece in pieces:
        at, function = at_index.get(piece.get("index")), piece.get("function") or {}
        if at is None or (piece.get("id") or calls[at].id) != calls[at].id:
            at = at_index[piece.get("index")] = len(calls)
            calls.append(ToolCall(piece.get("id") or f"call_{at}", "", ""))
        known, call = ("id", "index", "type", "function"), calls[at]
        calls[at] = ToolCall(
            call.id,
            call.name or function.get("name") or "",
            call.arguments + (function.get("arguments") or ""),
            call.extras | {name: value for name, value in piece.items() if name not in known},
        )
    return tuple(calls)
