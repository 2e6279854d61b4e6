"""The whole server's memory."""

import tempfile
import time
from collections.abc import Iterator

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


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, running_server(folder) as server:
        time.sleep(5)  # The gateway is ready a moment before the other services.
        yield _memory("Server memory, idle", server, 1.5)
        client = shokado.Client(server.url)
        files = [
            saved(sign("Open", size=(4032, 3024))),
            speak("The meeting is on Friday."),
            slideshow([sign("One", "navy"), sign("Two")]),
            pdf(["The deposit is 850 euros."], scanned=True),
        ]
        for file in files:
            client.ask(file, "What does it say?", max_answer_tokens=16)
        yield _memory("Server memory after a picture, a recording, a video and a scan", server, 6)
