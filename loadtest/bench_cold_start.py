"""How long each service takes from nothing, with its weights already on disk.

A row has the time until `/readyz` answers with nothing preloaded, then the same with everything
preloaded, as the deployments run it, and how long the first two requests take after that.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from loadtest.harness import Row, cpu_seconds_of
from shokado.specs.services import SERVICES
from tests.support.fleet import Fleet
from tests.support.samples import pdf, saved, sign, slideshow
from tests.support.server import SERVICE, Server, free_port, launched_server
from tests.support.speech import noise, wav

REPEATS = 3
POLL_S = 0.02


def first_requests() -> dict[str, tuple[str, dict[str, str], bytes | None]]:
    """For each callee, a request that needs it alone."""
    film = slideshow([sign("One"), sign("Two", "yellow")])
    question = {"question": "What does it say?", "max_answer_tokens": "4"}
    return {
        "Image": ("/v1/ask", question, saved(sign("Open"))),
        "Audio": ("/v1/prepare", {"target": "whisper"}, wav(noise(3, 0.1))),
        "Video": ("/v1/prepare", {}, film),
        "Document": ("/v1/prepare", {"target": "text"}, pdf(["Rent is due."], scanned=True)),
        "Text": ("/v1/moderate", {"text": "See you at the station."}, None),
    }


def until_ready(server: Server) -> tuple[float, float]:
    """Wall and CPU seconds of a server that was launched just now."""
    began = time.perf_counter()
    while server.process.poll() is None:
        try:
            server.http.get("/readyz").raise_for_status()
        except httpx.HTTPError:
            time.sleep(POLL_S)
        else:
            wall_s = time.perf_counter() - began
            return wall_s, cpu_seconds_of(server.processes())
    raise RuntimeError(server.log.read_text()[-2000:])


def bare_start(fleet: Fleet, name: str, repeats: int) -> str:
    runs = []
    for _ in range(repeats):
        runs.append(until_ready(server := fleet.start(name)))
        server.kill()
    wall_s, cpu_s = map(statistics.median, zip(*runs, strict=True))
    return f"{wall_s:.1f} s ({cpu_s:.1f} s CPU)"


def timed_request(gateway: Server, path: str, fields: dict[str, str], file: bytes | None) -> float:
    parts = {name: (None, value) for name, value in fields.items()}
    began = time.perf_counter()
    gateway.http.post(path, files=parts | ({"file": file} if file else {})).raise_for_status()
    return time.perf_counter() - began


def under_bentomls_supervisor(folder: Path, name: str) -> str:
    command = [sys.executable, "-m", "bentoml_cli._internal.start", "start-http-server", SERVICE]
    with launched_server(folder, [*command, "--service-name", name], free_port(), {}) as server:
        return "{:.1f} s ({:.1f} s CPU)".format(*until_ready(server))


def rows(names: tuple[str, ...] = tuple(SERVICES), repeats: int = REPEATS) -> Iterator[Row]:
    requests = first_requests()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        with Fleet(folder, home=home, cache_bytes=0) as fleet:
            gateway = fleet.start("Gateway")
            fleet.wait_until_ready()
            for name in names:
                result = f"ready in {bare_start(fleet, name, repeats)}"
                if request := requests.get(name):
                    wall_s, cpu_s = until_ready(server := fleet.start(name, preload_models="all"))
                    first_s, next_s = (timed_request(gateway, *request) for _ in range(2))
                    server.kill()
                    result += f"; with its models {wall_s:.1f} s ({cpu_s:.1f} s CPU)"
                    result += f", then a request takes {first_s:.2f} s and the next {next_s:.2f} s"
                yield Row(f"cold start, {name}", result)
        peer = under_bentomls_supervisor(Path(folder, "peer"), "Text")
        yield Row("cold start, Text by BentoML's `start-http-server`", f"ready in {peer}")
