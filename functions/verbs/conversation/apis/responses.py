"""OpenAI's Responses API."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from shokado.functions.verbs.conversation.apis import (
    Api,
    Attachment,
    Place,
    Source,
    is_computer_tool,
    listed,
    mapping,
    objects,
    string,
)
from shokado.functions.verbs.conversation.body import Json
from shokado.specs.messages import AnyPart, Content, to_openai

_SLOTS: dict[str, Literal["image", "audio", "document"]] = {
    "input_image": "image",
    "computer_screenshot": "image",
    "input_audio": "audio",
    "input_file": "document",
}
_FORMS: dict[str, Literal["base64", "url", "file_id"]] = {
    "file_data": "base64",
    "data": "base64",
    "image_url": "url",
    "audio_url": "url",
    "file_url": "url",
    "file_id": "file_id",
}
# One grey pixel. A computer call's output must be a picture, even when it is no longer shown.
_NO_SCREENSHOT = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCB"
    "d81ytgAAAABJRU5ErkJggg=="
)


class Responses(Api):
    family = "gpt"
    media_fields = (*_FORMS, "input_audio", "filename", "detail", "format")
    has_request_options = True

    def messages(self) -> list[Any]:
        return listed(self.body.fields.get("input"))

    def places(self, message: Json) -> Iterator[Place]:
        if isinstance(output := message.get("output"), dict):
            yield Place([output], message, has_screenshots=True)
        elif isinstance(output, list):
            yield Place(output, message, string(message.get("call_id")) in self._computer_calls)
        elif isinstance(content := message.get("content"), list):
            yield Place(content, message)

    @functools.cached_property
    def _computer_calls(self) -> set[str]:
        items = objects(self.messages())
        return {string(i.get("call_id")) for i in items if is_computer_tool(i.get("name"))}

    def source(self, part: Json) -> Source | None:
        slot, said = _SLOTS.get(string(part.get("type"))), part | mapping(part.get("input_audio"))
        key = next((key for key in _FORMS if string(said.get(key))), None)
        if slot is None or key is None:
            return None
        name, detail = string(part.get("filename")), string(part.get("detail"))
        rate = mapping(said.get("format")).get("sample_rate")
        rate = rate if isinstance(rate, int) and 0 < rate < 2**20 else None
        return Source(_FORMS[key], said[key], slot, name=name, detail=detail, sample_rate=rate)

    @staticmethod
    def spell(parts: Sequence[AnyPart]) -> Content:
        return [
            {"type": "input_text", "text": part["text"]}
            if part["type"] == "text"
            else {
                "type": "input_image",
                "image_url": part["image_url"]["url"],
                "detail": part["image_url"].get("detail", "auto"),
            }
            for part in to_openai(parts)
        ]

    def replace(self, attachment: Attachment, content: Content) -> None:
        if (holder := attachment.place.holder).get("output") is not attachment.part:
            _keep_tags_aligned(attachment, len(content))
            return super().replace(attachment, content)
        url = next((part["image_url"] for part in content if "image_url" in part), _NO_SCREENSHOT)
        kept = {name: value for name, value in attachment.part.items() if name != "file_id"}
        holder["output"] = kept | {"image_url": url}


def _keep_tags_aligned(attachment: Attachment, count: int) -> None:
    """Codex says what each part of a message is and who wrote it, in lists that go by index."""
    place, at = attachment.place, attachment.index
    said = mapping(place.holder.get("internal_chat_message_metadata_passthrough"))
    for name in "content_item_kinds", "content_item_metadata":
        if len(tags := listed(said.get(name))) == len(place.parts):
            tags[at : at + 1] = [tags[at]] * count
