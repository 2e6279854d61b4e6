"""The whole server's memory, and what it adds to a small picture."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator

import shokado
from loadtest.harness import Row
from tests.support.samples import pdf, saved, sign, slideshow
from tests.support.server import Server, running_server
from tests.support.speech import speak


def _memory(name: str, server: Server, limit_gb: float) -> Row:
    sizes = [process.memory_full_info() for process in server.processes()]
    shared_once, summed = (sum(getattr(s, kind) for s in sizes) / 1e9 for kind in ("pss", "rss"))
    result = f"{summed:.2f} GB RSS summed over {len(sizes)} processes ({shared_once:.2f} GB PSS)"
    return Row(name, result, f"under {limit_gb:g} GB", summed < limit_gb)


def _median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(100):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def rows() -> Iterator[Row]:
    photo = saved(sign("Open", size=(320, 240)))
    with tempfile.TemporaryDirectory() as folder, running_server(folder) as server:
        time.sleep(5)  # The gateway is ready a moment before the other services.
        yield _memory("Server memory, idle", server, 1.5)
        client = shokado.Client(server.url)
        served = _median_ms(lambda: client.prepare(photo))
        direct = _median_ms(lambda: shokado.prepare(photo).model_dump_json())
        result = f"{served - direct:.1f} ms wall ({served:.1f} ms served, {direct:.1f} in-process)"
        yield Row("What the server adds to a small picture", result)
        files = [
            saved(sign("Open", size=(4032, 3024))),
            speak("The meeting is on Friday."),
            slideshow([sign("One", "navy"), sign("Two")]),
            pdf(["The deposit is 850 euros."], scanned=True),
        ]
        for file in files:
            client.ask(file, "What does it say?", max_answer_tokens=16)
        yield _memory("Server memory after a picture, a recording, a video and a scan", server, 6)
