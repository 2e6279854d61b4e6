"""Uploaded files, stored once by content hash."""

import re
import shutil
from pathlib import Path
from typing import Protocol

from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

DIGEST = re.compile(r"[0-9a-f]{64}")


class Blobs(Protocol):
    def put(self, file: Path, digest: str) -> None:
        """Take over `file`, a finished temporary file in `spool_folder()`."""

    def local_path(self, digest: str) -> Path:
        """A path that decoders can open, or a `not_found` refusal."""

    def delete(self, digest: str) -> None: ...


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, digest: str) -> Path:
        if not DIGEST.fullmatch(digest):
            raise missing_blob()
        return self.folder / digest[:2] / digest

    def put(self, file: Path, digest: str) -> None:
        path = self._path(digest)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, path)

    def local_path(self, digest: str) -> Path:
        path = self._path(digest)
        if not path.is_file():
            raise missing_blob()
        return path

    def delete(self, digest: str) -> None:
        self._path(digest).unlink(missing_ok=True)


def missing_blob() -> Refusal:
    return Refusal("not_found", "That file is not stored here, or has expired.", "Upload it again.")


def spool_folder() -> Path:
    """Where uploads are written until their hash is known."""
    folder = settings().home / "spool"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def blobs() -> Blobs:
    return FolderBlobs(settings().home / "blobs" / "v1")
