"""Text moderation through the real server at 32 clients, with batching and without."""

import asyncio
import itertools
import random
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

import aiohttp

from loadtest.harness import Row, cpu_seconds_of
from tests.support.server import running_server

CLIENTS = 32
WARM_UP_REQUESTS, REQUESTS = 96, 640

_OPENINGS = ("Just finished", "Here is", "A quick look at", "Some notes on", "Photos from")
_TOPICS = (
    "the mountain trip",
    "our bread recipe",
    "the chess final",
    "a bicycle repair",
    "the garden",
)
_ENDINGS = ("", "in the rain", "with the whole team", "and what we learned along the way")


@dataclass(frozen=True)
class Throughput:
    per_second: float
    cpu_ms: float  # The server's, for each request.

    def __str__(self) -> str:
        return f"{self.per_second:.0f} texts/s, {self.cpu_ms:.1f} ms CPU each"


def titles() -> Iterator[str]:
    """No two alike, so that nothing is answered from a cache."""
    chance = random.Random(0)
    for number in itertools.count(1):
        words = " ".join(map(chance.choice, (_OPENINGS, _TOPICS, _ENDINGS)))
        yield f"{words.strip()}, part {number}"


async def send(url: str, texts: Iterator[str]) -> None:
    async def client(session: aiohttp.ClientSession) -> None:
        for text in texts:
            async with session.post(f"{url}/v1/moderations", json={"input": text}) as response:
                response.raise_for_status()
                result = (await response.json())["results"][0]
            # A failed detector answers fast, and flags with no category.
            if result["flagged"] and not any(result["categories"].values()):
                raise RuntimeError(result["reason"])

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(CLIENTS)))


def throughput(**settings: object) -> Throughput:
    texts = titles()
    with tempfile.TemporaryDirectory() as folder, running_server(folder, **settings) as server:
        # The first text needs the expert, so that its models load before the clock starts.
        warm_up = ["Stop calling people stupid.", *itertools.islice(texts, WARM_UP_REQUESTS)]
        asyncio.run(send(server.url, iter(warm_up)))
        cpu, started = cpu_seconds_of(server.processes()), time.perf_counter()
        asyncio.run(send(server.url, itertools.islice(texts, REQUESTS)))
        seconds = time.perf_counter() - started
        return Throughput(
            REQUESTS / seconds, (cpu_seconds_of(server.processes()) - cpu) / REQUESTS * 1000
        )


def rows() -> Iterator[Row]:
    batched, single = throughput(), throughput(max_batch_size=1)
    ratio = batched.per_second / single.per_second
    result = f"{ratio:.2f}x a batch size of 1 ({batched}; peer {single})"
    yield Row(f"Text moderation, {CLIENTS} clients", result, "2x", ratio >= 2)
