"""What a vendor's API must say for its media to be fitted: where it sits, and how it is spelt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from shokado.functions.verbs.conversation.body import Body, Json
from shokado.specs.messages import AnyPart, Content
from shokado.specs.refusals import Refusal

MAX_QUESTION_CHARACTERS = 2000
# vLLM and lmdeploy open what these name, whatever the part's type.
_FETCHED_KEYS = frozenset(
    f"{kind}{suffix}" for kind in ("image", "video", "audio") for suffix in ("", "_url")
) | {"file_url"}


@dataclass(frozen=True)
class Source:
    """What a media part says about its file."""

    form: Literal["base64", "url", "file_id", "text"]
    value: str
    # What the vendor takes in this kind of part.
    slot: Literal["image", "audio", "video", "document", "any"]
    media_type: str = ""
    name: str = ""
    # The caller's setting for its price, such as `low`.
    detail: str = ""
    # More that the caller asked for, as fields of `PrepareOptions`.
    options: Json = field(default_factory=dict)
    # For bare 16-bit samples, which have no header to say it.
    sample_rate: int | None = None


@dataclass(frozen=True)
class Place:
    """A list of parts, and the message or tool result that holds it."""

    parts: list[Any]
    holder: Json
    # A model clicks by their pixels, so they must keep their size.
    has_screenshots: bool = False
    # False where an API that has a part for sound refuses it here.
    takes_sound: bool = True


@dataclass(frozen=True)
class Attachment:
    source: Source
    place: Place
    index: int
    part: Json
    # The number of its message.
    turn: int
    question: str | None


class Api:
    """One is made for each request."""

    # How the names of its vendor's own targets begin. Those models read a PDF themselves.
    family: ClassVar[str]
    # The fields of a media part that describe the file, and so go when it is replaced.
    media_fields: ClassVar[tuple[str, ...]]
    has_sound: ClassVar[bool] = False
    has_clips: ClassVar[bool] = False
    has_request_options: ClassVar[bool] = False
    bad_files: ClassVar[Literal["note", "refuse"]] = "note"

    def __init__(self, body: Body) -> None:
        self.body = body
        # Headers that the upstream needs for what was done, to be joined to the caller's.
        self.headers: dict[str, str] = {}
        self.may_name_urls = False

    def messages(self) -> list[Any]:
        raise NotImplementedError

    def places(self, message: Json) -> Iterator[Place]:
        raise NotImplementedError

    def source(self, part: Json) -> Source | None:
        raise NotImplementedError

    @staticmethod
    def spell(parts: Sequence[AnyPart]) -> Content:
        raise NotImplementedError

    def user_texts(self, message: Json) -> list[Any]:
        content = message.get("content") if message.get("role") == "user" else None
        return [content] if isinstance(content, str) else [p.get("text") for p in objects(content)]

    def replace(self, attachment: Attachment, content: Content) -> None:
        """Cache markers and unknown fields stay, on the last part."""
        kept = {k: v for k, v in attachment.part.items() if k not in ("type", *self.media_fields)}
        at = attachment.index
        attachment.place.parts[at : at + 1] = [*content[:-1], content[-1] | kept]

    def after_reducing(self, turns: range) -> None:
        """The messages in `turns` were written before a file ahead of them was reduced."""

    def attachments(self, may_name_urls: bool) -> list[Attachment]:
        """Each has the user's latest words up to its own message, so later turns change nothing."""
        found, question, self.may_name_urls = [], None, may_name_urls
        for turn, message in enumerate(self.messages()):
            if not isinstance(message, dict):
                continue
            question = _question(self.user_texts(message)) or question
            for place in self.places(message):
                for index, part in enumerate(place.parts):
                    if isinstance(part, dict) and (source := self.source(part)):
                        found.append(Attachment(source, place, index, part, turn, question))
                    elif not may_name_urls and isinstance(part, dict):
                        check_names_no_media(part, self.body)
        return found


def _question(texts: list[Any]) -> str:
    said = (text.strip() for text in texts if isinstance(text, str))
    # An agent adds its own reminders to the user's turn, wrapped in tags.
    words = " ".join(text for text in said if not (text[:1] == "<" and text[-1:] == ">"))
    return words.strip()[-MAX_QUESTION_CHARACTERS:]


def check_names_no_media(part: Json, body: Body) -> None:
    """What Shokado does not fit must not make the upstream fetch from outside the allow-list."""
    for key in _FETCHED_KEYS & part.keys():
        named = part[key].get("url") if isinstance(part[key], dict) else part[key]
        if isinstance(named, str) and not body.opening(named).startswith("data:"):
            raise Refusal(
                "bad_request",
                f"A part that Shokado does not know has an address in `{key}`.",
                "Send the file in a part of this API, or set `pass_urls` in the model's entry.",
            )


def objects(value: Any) -> list[Json]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def is_computer_tool(name: Any) -> bool:
    """By a tool's name or type, such as `computer_20251124` or `mcp__computer-use__screenshot`."""
    return "computer" in string(name).lower()
