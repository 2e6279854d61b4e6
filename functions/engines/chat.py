"""A conversation as every engine takes it."""

import re
from dataclasses import dataclass

from shokado.specs.messages import AnyPart
from shokado.specs.parts import TextPart
from shokado.specs.settings.engines import ModelEntry

# The control tokens of the open models: <|im_end|>, <image>, <IMG_CONTEXT>, <row_1_col_1>, </s>.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|unk|pad|img|image|video|audio|box|ref|quad|[\w-]+[_-][\w-]+)>)|\[(?=/?INST\])"
)


@dataclass(frozen=True)
class Turn:
    role: str
    parts: list[AnyPart]


@dataclass(frozen=True)
class Chat:
    entry: ModelEntry
    turns: list[Turn]
    max_answer_tokens: int = 256
    temperature: float = 0.0


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int = 0
    answer_tokens: int = 0
    finish_reason: str = "stop"


def as_plain_text(text: str) -> str:
    """Break up anything that a tokenizer would take for a control token, keeping it readable."""
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


def with_plain_text(parts: list[AnyPart]) -> list[AnyPart]:
    return [
        part.model_copy(update={"text": as_plain_text(part.text)})
        if isinstance(part, TextPart)
        else part
        for part in parts
    ]
