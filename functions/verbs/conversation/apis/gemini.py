"""Gemini's generateContent. It takes each field in camelCase or in snake_case."""

import base64
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from shokado.functions.verbs.conversation.apis import (
    Api,
    Attachment,
    Place,
    Source,
    listed,
    mapping,
    objects,
    string,
)
from shokado.functions.verbs.conversation.body import Json
from shokado.specs.messages import AnyPart, Content, to_gemini

_MEDIA_FIELDS = ("inlineData", "fileData", "videoMetadata", "mediaResolution", "mediaProcessing")
_snake = functools.cache(to_snake)


class GenerateContent(Api):
    family = "gemini"
    media_fields = (*_MEDIA_FIELDS, *map(to_snake, _MEDIA_FIELDS))
    has_sound = True

    @functools.cached_property
    def _request(self) -> Json:
        """`countTokens` may wrap it."""
        return mapping(_get(self.body.fields, "generateContentRequest")) or self.body.fields

    def messages(self) -> list[Any]:
        return _repeated(self._request, "contents")

    def user_texts(self, message: Json) -> list[Any]:
        parts = [] if message.get("role") == "model" else objects(_repeated(message, "parts"))
        return [part.get("text") for part in parts]

    def places(self, message: Json) -> Iterator[Place]:
        # A picture that the model drew is signed, and must come back as it was.
        if message.get("role") == "model":
            return
        yield Place(parts := _repeated(message, "parts"), message)
        for part in objects(parts):
            if result := mapping(_get(part, "functionResponse")):
                tools = objects(self._request.get("tools"))
                is_screen = any(_get(tool, "computerUse") is not None for tool in tools)
                yield Place(_repeated(result, "parts"), result, is_screen, takes_sound=False)

    def source(self, part: Json) -> Source | None:
        if not (said := _media(part)):
            return None
        level = _get(_get(part, "mediaResolution"), "level")
        level = level or _get(_get(self._request, "generationConfig"), "mediaResolution")
        described = functools.partial(
            Source,
            media_type=string(_get(said, "mimeType")),
            name=string(_get(said, "displayName")),
            detail=string(level).lower().removeprefix("media_resolution_"),
            options=_video_options(_get(part, "videoMetadata")),
        )
        if isinstance(data := said.get("data"), str):
            return described("base64", data, "any")
        return described("url", uri, "any") if (uri := string(_get(said, "fileUri"))) else None

    @staticmethod
    def spell(parts: Sequence[AnyPart]) -> Content:
        return to_gemini(parts)

    def replace(self, attachment: Attachment, content: Content) -> None:
        if "response" in attachment.place.holder or "name" in attachment.place.holder:
            content = [_as_result_part(part) for part in content]
            # The result may refer to the file by this name.
            if name := _get(_media(attachment.part), "displayName"):
                content[0] |= {"inlineData": content[0]["inlineData"] | {"displayName": name}}
        super().replace(attachment, content)


def _as_result_part(part: Json) -> Json:
    """A function's result holds only files."""
    if "text" not in part:
        return part
    return {
        "inlineData": {"mimeType": "text/plain", "data": base64.b64encode(part["text"].encode())}
    }


def _get(holder: Any, name: str) -> Any:
    fields = mapping(holder)
    return fields[name] if name in fields else fields.get(_snake(name))


def _media(part: Json) -> Json:
    return mapping(_get(part, "inlineData") or _get(part, "fileData"))


def _repeated(holder: Json, name: str) -> list[Any]:
    """One object may stand for a list of one."""
    if isinstance(holder.get(name), dict):
        holder[name] = [holder[name]]
    return listed(holder.get(name))


def _video_options(metadata: Any) -> Json:
    options: Json = {}
    for name, option in ("startOffset", "start_s"), ("endOffset", "end_s"):
        if seconds := re.fullmatch(r"(\d+(?:\.\d+)?)s", string(_get(metadata, name))):
            options[option] = float(seconds[1])
    if fps := _get(metadata, "fps"):
        options |= {"sampling": "fps", "fps": fps}
    return options
