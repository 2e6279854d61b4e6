"""Accepting a task: its rate beside an empty Bento endpoint, and its latency under busy workers."""

import asyncio
import io
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from PIL import Image

from loadtest.harness import ROOT, Row, cpu_seconds_of
from tests.support.server import Server, running_server

CLIENTS = 32
REQUESTS = 1500
ROUNDS = 3
PEAK_PER_S = 100
TITLE = "Clip {} of the harbour at dawn, with gulls, fishing boats and a slow ferry coming in."
_numbers = itertools.count()


class Load(NamedTuple):
    requests: int
    cpu_s: float
    wall_s: float

    def __str__(self) -> str:
        cost_ms, rate = self.cpu_s / self.requests * 1000, self.requests / self.wall_s
        return f"{cost_ms:.2f} ms CPU each, {rate:.0f}/s"


def encoded(path: str, **content: object) -> bytes:
    request = httpx.Request("POST", f"http://localhost{path}", **content)
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n".encode() + request.read()


def nothing() -> bytes:
    return encoded("/nothing", json={})


def text_task() -> bytes:
    fields = {"kind": "moderate", "text": TITLE.format(next(_numbers))}
    return encoded("/v1/tasks", files={name: (None, value) for name, value in fields.items()})


def picture_task() -> bytes:
    """Each picture is new, so each is written and flushed."""
    out = io.BytesIO()
    Image.frombytes("L", (96, 96), os.urandom(96 * 96)).save(out, "JPEG")
    return encoded("/v1/tasks", data={"kind": "moderate"}, files={"file": out.getvalue()})


async def send(server: Server, requests: list[bytes], per_s: float | None = None) -> list[float]:
    """Seconds per request. Bare sockets leave the cores to the server.

    At a set rate each request is timed from when it was due, so a stall counts in full.
    """
    pending, seconds, started = enumerate(requests), [], time.perf_counter()

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port)
        for number, request in pending:
            due = started + number / per_s if per_s else time.perf_counter()
            if per_s:
                await asyncio.sleep(due - time.perf_counter())
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            if not head.startswith(b"http/1.1 20"):
                raise RuntimeError(f"The server answered {head[:12]!r}: {body[:200]!r}")
            seconds.append(time.perf_counter() - due)
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return seconds


def load(server: Server, make: Callable[[], bytes]) -> Load:
    requests = [make() for _ in range(REQUESTS)]
    cpu, wall = cpu_seconds_of(server.processes()), time.perf_counter()
    asyncio.run(send(server, requests))
    return Load(len(requests), cpu_seconds_of(server.processes()) - cpu, time.perf_counter() - wall)


def rate_rows(folder: Path) -> Iterator[Row]:
    serve = [Path(sys.executable).with_name("bentoml"), "serve", "loadtest.empty_bento:Empty"]
    with (
        running_server(folder / "peer", [*serve, "--working-dir", ROOT]) as peer,
        # The workers are paused, so that all the CPU time counted is that of accepting.
        running_server(folder / "paused", task_slots=0) as ours,
    ):
        cases = [(peer, nothing), (ours, text_task), (ours, picture_task)]
        # The first round warms up, and outlasts the start of the other services.
        rounds = [[load(*case) for case in cases] for _ in range(1 + ROUNDS)][1:]
    empty, text, picture = (
        sorted(loads, key=lambda each: each.cpu_s)[ROUNDS // 2]
        for loads in zip(*rounds, strict=True)
    )
    for what, accept, goal in (("text", text, 0.5), ("6 KB picture", picture, None)):
        ratio = empty.cpu_s / accept.cpu_s
        result = f"{ratio:.2f}x an empty Bento endpoint ({accept}; peer {empty})"
        name = f"Accept a {what} task, {CLIENTS} clients"
        yield Row(name, result, f"{goal}x", ratio >= goal) if goal else Row(name, result)


def latency_rows(folder: Path) -> Iterator[Row]:
    with running_server(folder / "busy") as server:
        # Models load on first use; the goal is about a worker that is past that.
        first = server.http.post("/v1/tasks", data={"text": TITLE}).json()["task_id"]
        while not server.http.get(f"/v1/tasks/{first}?wait_s=60").json()["finished_at"]:
            pass
        asyncio.run(send(server, [text_task() for _ in range(4000)]))
        for what, make in (("text", text_task), ("6 KB picture", picture_task)):
            requests, cpu, wall = (
                [make() for _ in range(1000)],
                cpu_seconds_of(server.processes()),
                time.time(),
            )
            seconds = asyncio.run(send(server, requests, PEAK_PER_S))
            cores = (cpu_seconds_of(server.processes()) - cpu) / (time.time() - wall)
            if not server.http.get("/v1/tasks?status=queued&limit=1").json()["tasks"]:
                raise RuntimeError("The workers ran out of tasks, so they were not busy")
            p50, p95 = (statistics.quantiles(seconds, n=20)[at] * 1000 for at in (9, 18))
            name = f"Accept {PEAK_PER_S} {what} tasks a second, workers busy"
            result = f"p50 {p50:.1f} ms, p95 {p95:.1f} ms, with {cores:.1f} cores in use"
            yield Row(name, result, "p95 under 50 ms", p95 < 50)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from rate_rows(Path(folder))
        yield from latency_rows(Path(folder))
