"""Each route as a request and a way to read its answer. Both clients send these."""

import contextlib
import json
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Generic, TypeVar
from urllib.parse import quote

from shokado.specs.moderation import Moderation
from shokado.specs.refusals import Refusal, not_a_source, unreadable_path
from shokado.specs.results import Answer, Hit, Prepared, StoredFile
from shokado.specs.tasks import Task

T = TypeVar("T")


class FileId(str):
    """A file that the server already holds. Any verb takes it as a source."""


Source = FileId | str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
Sources = Source | Sequence[Source]


@dataclass
class Call(Generic[T]):
    method: str
    path: str
    read: Callable[[bytes], T]
    sources: list[Any] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def request(self) -> Iterator[dict[str, Any]]:
        """httpx's arguments for one attempt. Paths are opened anew, and stream from disk."""
        with contextlib.ExitStack() as opened:
            parts = [_file_part(source, opened) for source in self.sources]
            parts += [(k, (None, _as_text(v))) for k, v in self.fields.items() if v is not None]
            body = {"files": parts} if parts else {}
            yield {"method": self.method, "url": self.path, "headers": self.headers, **body}


def _as_text(value: object) -> bytes:
    return (value if isinstance(value, str) else json.dumps(value)).encode("utf-8", "replace")


def _file_part(source: Any, opened: contextlib.ExitStack) -> tuple[str, tuple[str | None, Any]]:
    if isinstance(source, FileId):
        return "file_id", (None, source.encode())
    if isinstance(source, bytes):
        return "file", ("upload", source)
    path = Path(source)
    try:
        stream = opened.enter_context(path.open("rb"))
    except (OSError, ValueError) as error:
        raise unreadable_path(path, error) from None
    return "file", (path.name.encode("utf-8", "replace").decode(), stream)


def _listed(sources: Sources | None) -> list[Any]:
    """A file object is read now, so that a retry sends the same bytes."""
    several: Any = sources if isinstance(sources, list | tuple) else [sources]
    listed: list[Any] = []
    for source in several if sources is not None else []:
        content = source.read() if hasattr(source, "read") else source
        if isinstance(content, bytes | bytearray | memoryview):
            listed.append(bytes(content))
        elif isinstance(source, str | os.PathLike):
            listed.append(source)
        else:
            raise not_a_source(source)
    return listed


def prepare(sources: Sources, **fields: Any) -> Call[Prepared]:
    return Call("POST", "/v1/prepare", Prepared.model_validate_json, _listed(sources), fields)


def ask(sources: Sources, **fields: Any) -> Call[Answer]:
    return Call("POST", "/v1/ask", Answer.model_validate_json, _listed(sources), fields)


def search(source: Source, **fields: Any) -> Call[list[Hit]]:
    def read(body: bytes) -> list[Hit]:
        return [Hit.model_validate(hit) for hit in json.loads(body)["hits"]]

    return Call("POST", "/v1/search", read, _listed(source), fields)


def moderate(source: Source | None, **fields: Any) -> Call[Moderation]:
    return Call("POST", "/v1/moderate", Moderation.model_validate_json, _listed(source), fields)


def upload(source: Source) -> Call[FileId]:
    def read(body: bytes) -> FileId:
        return FileId(StoredFile.model_validate_json(body).file_id)

    return Call("POST", "/v1/files", read, _listed(source))


def submit(sources: Sources | None, idempotency_key: str | None, **fields: Any) -> Call[Task]:
    # With a key, a retry after a lost answer cannot make a second task.
    headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
    return Call("POST", "/v1/tasks", Task.model_validate_json, _listed(sources), fields, headers)


def task(which: Task | str, method: str = "GET", wait_s: float = 0) -> Call[Task]:
    path = f"/v1/tasks/{quote(which.task_id if isinstance(which, Task) else which, safe='')}"
    return Call(method, f"{path}?wait_s={wait_s:.3f}" if wait_s else path, Task.model_validate_json)


def still_running(waiting: Task) -> Refusal:
    return Refusal(
        "timeout",
        f"The task {waiting.task_id} is still {waiting.status}.",
        "It goes on. Wait for it again, or cancel it.",
    )
