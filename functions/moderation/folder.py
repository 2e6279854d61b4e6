"""Where moderation keeps what an operator gives it, and numbered versions within that folder."""

import os
import tempfile
from pathlib import Path

from shokado.specs.settings import settings


def moderation_folder() -> Path:
    return settings().moderation_dir or settings().home / "moderation"


def version_path(kind: str, version: int) -> Path:
    return moderation_folder() / kind / f"{version:06}.json"


def versions(kind: str) -> list[int]:
    """Newest first. The folder is listed on every call, so that no process needs a restart."""
    try:
        names = os.listdir(moderation_folder() / kind)
    except FileNotFoundError:
        return []
    stems = (name.removesuffix(".json") for name in names if name.endswith(".json"))
    return sorted((int(stem) for stem in stems if stem.isdecimal()), reverse=True)


def add_version(kind: str, content: str) -> int:
    """Store the next version. A reader sees all of it or none, and two writers get two numbers."""
    folder = moderation_folder() / kind
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, "draft")
        with draft.open("w", encoding="utf-8") as out:
            out.write(content)
            out.flush()
            os.fsync(out.fileno())
        while True:
            version = max(versions(kind), default=0) + 1
            try:
                os.link(draft, version_path(kind, version))
            except FileExistsError:
                continue
            return version
