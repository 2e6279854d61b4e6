"""Moderating a folder, with a journal that lets a stopped sweep go on where it was."""

import hashlib
import json
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from shokado.client import Client
from shokado.specs.moderation import Moderation
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.tasks import Task

JOURNAL_VERSION = 1
# Enough to keep workers batching, without copying the whole archive to the server ahead of them.
TASKS_IN_FLIGHT = 64
BUSY_PAUSE_S = 5.0
SERVER_IS_BUSY = ("queue_full", "rate_limited", "overloaded")
# These would be the answer for every other file too.
STOPS_A_SWEEP = (
    "unauthorized", "forbidden", "unavailable", "bad_request", "storage_full", "not_installed",
    "invalid_settings", "invalid_policy",
)  # fmt: skip


class Judged(NamedTuple):
    path: Path
    outcome: Moderation | Refusal


class Journal:
    """JSON lines in the data folder: a header, then one line for each try at a file."""

    def __init__(self, folder: Path, request: dict[str, Any], restart: bool = False) -> None:
        self._folder = folder
        name = _digest([str(folder.resolve()), request])
        self._path = settings().home / "sweeps" / f"v{JOURNAL_VERSION}" / f"{name}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._id = ""
        # Offsets, since the verdicts of a large archive would not fit in memory.
        self._settled: dict[str, int] = {}
        self._tries: dict[str, int] = {}
        self._versions: dict[Path, str] = {}
        if self._path.exists() and not restart:
            self._load()
        if not self._id:
            self._id = uuid.uuid4().hex
            self._path.write_text(json.dumps({"sweep": self._id}) + "\n")

    def earlier_verdict(self, path: Path) -> Moderation | None:
        if (offset := self._settled.get(self._version(path))) is None:
            return None
        with self._path.open("rb") as lines:
            lines.seek(offset)
            return Moderation.model_validate(json.loads(lines.readline())["result"])

    def idempotency_key(self, path: Path) -> str:
        """The same until an outcome is noted, so a resumed sweep finds its unfinished tasks."""
        return _digest([self._id, self._version(path), self._tries.get(self._version(path), 0)])

    def note(self, judged: Judged) -> None:
        """A refusal, or a verdict reached without one of its detectors, is tried again later."""
        entry: dict[str, Any] = {"file": self._version(judged.path)}
        outcome = judged.outcome
        if isinstance(outcome, Moderation) and not any(run.error for run in outcome.detectors):
            entry["result"] = outcome.model_dump(mode="json")
        with self._path.open("a") as lines:
            lines.write(json.dumps(entry) + "\n")

    def _version(self, path: Path) -> str:
        """As the file was when first seen, so one that changes while it is judged is new again."""
        if path not in self._versions:
            try:
                stamp = [(stat := path.stat()).st_size, stat.st_mtime_ns]
            except OSError:
                stamp = []
            self._versions[path] = _digest([str(path.relative_to(self._folder)), stamp])
        return self._versions[path]

    def _load(self) -> None:
        with self._path.open("r+b") as lines:
            offset = 0
            for line in lines:
                try:
                    entry = json.loads(line if line.endswith(b"\n") else b"")
                except ValueError:  # A crash cut it short.
                    break
                if "sweep" in entry:
                    self._id = entry["sweep"]
                elif "result" in entry:
                    self._settled[entry["file"]] = offset
                else:
                    self._tries[entry["file"]] = self._tries.get(entry["file"], 0) + 1
                offset += len(line)
            lines.truncate(offset)


def judge_here(paths: Iterable[Path], moderate: Callable[[Path], Moderation]) -> Iterator[Judged]:
    for path in paths:
        try:
            outcome: Moderation | Refusal = moderate(path)
        except Refusal as refusal:
            if refusal.code in STOPS_A_SWEEP:
                raise
            outcome = refusal
        yield Judged(path, outcome)


def judge_on_server(
    paths: Iterable[Path], client: Client, journal: Journal, **fields: Any
) -> Iterator[Judged]:
    waiting: deque[tuple[Path, Task | Refusal]] = deque()
    for path in paths:
        key = journal.idempotency_key(path)
        waiting.append((path, _submit(client, path, key, fields)))
        if len(waiting) >= TASKS_IN_FLIGHT:
            yield _collect(client, *waiting.popleft())
    while waiting:
        yield _collect(client, *waiting.popleft())


def _submit(client: Client, path: Path, key: str, fields: dict[str, Any]) -> Task | Refusal:
    try:
        return _patiently(
            lambda: client.submit(path, "moderate", key, priority="backfill", **fields)
        )
    except Refusal as refusal:
        if refusal.code in STOPS_A_SWEEP:
            raise
        return refusal


def _collect(client: Client, path: Path, submitted: Task | Refusal) -> Judged:
    if isinstance(submitted, Refusal):
        return Judged(path, submitted)
    task = _patiently(lambda: client.wait(submitted))
    try:
        return Judged(path, Moderation.model_validate(task.outcome()))
    except Refusal as refusal:
        return Judged(path, refusal)


def _patiently(call: Callable[[], Task]) -> Task:
    while True:
        try:
            return call()
        except Refusal as refusal:
            if refusal.code not in SERVER_IS_BUSY:
                raise
        time.sleep(BUSY_PAUSE_S)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
