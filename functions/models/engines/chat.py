"""A conversation as every engine takes it."""

import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from shokado.specs.messages import AnyPart
from shokado.specs.parts import TextPart
from shokado.specs.refusals import Refusal
from shokado.specs.settings.engines import ModelEntry

# The control tokens of the open models: <|im_end|>, <image>, <IMG_CONTEXT>, <row_1_col_1>, </s>.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|unk|pad|bos|eos|img|image|video|audio|box|ref|quad|(?=\w*+[-]|[^\W_]*+_)[\w-]++)>)"
    r"|\[(?=/?(?:INST|IMG|IMG_BREAK|IMG_END|SYSTEM_PROMPT|TOOL_CALLS|UNUSED_TOKEN_\d+)\])"
)
_NO_ROOM = re.compile(
    r"out of memory|allocate memory|context.(length|window|size)|model length|too long", re.I
)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    # A JSON schema.
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # JSON as the model wrote it, so it may be invalid.
    arguments: str
    # What the server attached and wants back, such as Gemini's thought signature.
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Turn:
    role: str
    parts: list[AnyPart]
    # For the role `tool`: the call that these parts answer.
    call_id: str | None = None
    calls: Sequence[ToolCall] = ()
    # Under the name that its server gave it.
    reasoning: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Chat:
    entry: ModelEntry
    turns: list[Turn]
    max_answer_tokens: int = 256
    # None leaves it to the server: reasoning models reject any value. A local model is then greedy.
    temperature: float | None = None
    # Only an upstream is offered them. With `may_call` off it must answer from what it has.
    tools: Sequence[Tool] = ()
    may_call: bool = True
    ticket: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int = 0
    answer_tokens: int = 0
    finish_reason: str = "stop"
    calls: Sequence[ToolCall] = ()
    reasoning: dict[str, str] = field(default_factory=dict)
    refusal: str = ""
    # The server would not take the tools, so it was asked without them.
    lacked_tools: bool = False

    def as_turn(self) -> Turn:
        """To go on with the conversation after its tool calls."""
        parts: list[AnyPart] = [TextPart(text=self.text)] if self.text else []
        return Turn("assistant", parts, calls=self.calls, reasoning=self.reasoning)


def check_answered(reply: Reply) -> Reply:
    """Refuse a reply that is no answer. One that is only cut short keeps its `finish_reason`."""
    if reply.refusal or reply.finish_reason in ("content_filter", "refusal"):
        reason = reply.refusal.strip()[:300].rstrip(".") or "its server's content filter stopped it"
        cause = f"The model declined to answer: {reason}."
        raise Refusal("model_refused", cause, "Reword the question, or ask another model.")
    if reply.text.strip() or (reply.calls and reply.finish_reason != "length"):
        return reply
    if reply.finish_reason == "length":
        cause = "The model reached its output limit before it wrote any answer."
        raise Refusal("empty_answer", cause, "Raise max_answer_tokens: reasoning counts too.")
    raise Refusal("empty_answer", "The model's answer is empty.", "Ask again, or reword it.")


def as_plain_text(text: str, own_tokens: Iterable[str] = ()) -> str:
    """Break up anything that a tokenizer would take for a control token, keeping it readable.

    `own_tokens` are the model's, where its tokenizer is at hand.
    """
    text = _CONTROL_TOKEN.sub(r"\g<0> ", text)
    for token in own_tokens:
        if len(token) > 1 and not token[0].isspace():
            text = text.replace(token, f"{token[0]} {token[1:]}")
    return text


def with_plain_text(parts: list[AnyPart]) -> list[AnyPart]:
    return [
        part.model_copy(update={"text": as_plain_text(part.text)})
        if isinstance(part, TextPart)
        else part
        for part in parts
    ]


def says_no_room(error: str) -> bool:
    """Whether an engine's error means that the prompt is too much for its memory or context."""
    return _NO_ROOM.search(error) is not None
