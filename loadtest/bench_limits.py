"""Past a limit: how soon the server refuses, and in how much memory. Below it: how work grows."""

import contextlib
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import psutil

from loadtest.harness import Row
from tests.support import oversized
from tests.support.office import run, word_file
from tests.support.oversized import HOUR_S, PAST_THE_LIMITS
from tests.support.samples import saved, sign, slideshow
from tests.support.server import Server, running_server
from tests.support.speech import tone, wav

MEMORY_CAP_MB = 256
GROWTH, DOCUMENT_GROWTH = 4, 10
# Timings of a fraction of a second vary, so "no faster than the input" allows this much.
SLACK = 1.25
SENTENCE = "The rent is due on the first day of each month. "
PAST = {name: (make, code) for name, (make, code, _) in PAST_THE_LIMITS.items()} | {
    "MP4 of 13 hours at 10 frames a second": (
        lambda: oversized.still_video(13 * HOUR_S, Fraction(10)),
        "too_long",
    ),
    "Text of 257 MiB": (lambda: b"word " * (257 * 2**20 // 5), "too_large"),
}
# How to make the input at a scale, and the options. A budget keeps the output the same.
BELOW: dict[str, tuple[Callable[[int], bytes], dict[str, object]]] = {
    "PNG of 60 and 240 megapixels": (lambda n: oversized.blank_png(15_000, 4000 * n), {}),
    "JPEG of 48 and 192 megapixels": (lambda n: saved(sign("A", size=(12_000, 4000 * n))), {}),
    "MP3 of 3 and 12 hours": (
        lambda n: oversized.bare_stream(n * 2.99 * HOUR_S),
        {"target": "whisper", "max_tokens": 3000},
    ),
    "MP4 of 3 and 12 hours": (
        lambda n: oversized.still_video(n * 3 * HOUR_S, Fraction(1)),
        {"sampling": "uniform", "frames": 8},
    ),
}
DOCUMENTS: dict[str, tuple[Callable[[int], bytes], dict[str, object]]] = {
    "PDF of 1,000 and 10,000 pages": (lambda n: oversized.long_pdf(1000 * n), {"target": "text"}),
    "DOCX of 4,000 and 40,000 paragraphs": (
        lambda n: word_file(f"<w:p>{run(SENTENCE)}</w:p>" * 4000 * n),
        {"target": "text"},
    ),
    "CSV of 100,000 and 1,000,000 rows": (
        lambda n: "".join(f"{i};Tea;{i % 97},50\n" for i in range(100_000 * n)).encode(),
        {"target": "text"},
    ),
    "Text of 8 and 80 MB": (
        lambda n: f"{SENTENCE * 10}\n\n".encode() * 16_600 * n,
        {"target": "text"},
    ),
}
# A process of its own for each, since a peak of memory cannot be measured twice in one.
PREPARE = """
import json, sys, time, shokado
from pathlib import Path
started = time.process_time()
shokado.prepare(sys.argv[1], **{"max_tokens": 2000} | json.loads(sys.argv[2]))
peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(time.process_time() - started, int(peak_kb) / 1000)
"""


def _resident_mb(processes: list[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


def _refusal(server: Server, name: str) -> Row:
    """The upload is not timed: the file is stored first, and then named."""
    make, code = PAST[name]
    stored = server.http.post("/v1/files", files={"file": make()}).json()
    processes, ended = server.processes(), threading.Event()
    sizes = [_resident_mb(processes)]

    def watch() -> None:
        while not ended.wait(0.01):
            sizes.append(_resident_mb(processes))

    (watcher := threading.Thread(target=watch)).start()
    started = time.perf_counter()
    answer = server.http.post("/v1/prepare", data={"file_id": stored["file_id"], "target": "text"})
    seconds = time.perf_counter() - started
    ended.set()
    watcher.join()
    grown_mb = max(*sizes, _resident_mb(server.processes())) - sizes[0]
    found = answer.json().get("code")
    return Row(
        f"Refusing: {name}",
        f"`{found}` in {seconds:.2f} s wall, with {max(0, grown_mb):.0f} MB more memory",
        f"1 s and {MEMORY_CAP_MB} MB",
        found == code and seconds < 1 and grown_mb < MEMORY_CAP_MB,
    )


def in_a_fresh_process(path: Path, options: dict[str, object]) -> list[float]:
    """The CPU seconds and the peak megabytes of one `prepare`."""
    command = [sys.executable, "-c", PREPARE, str(path), json.dumps(options)]
    return [float(word) for word in subprocess.check_output(command).split()]


def _growth(name: str, folder: Path) -> Row:
    make, options = (BELOW | DOCUMENTS)[name]
    growth = GROWTH if name in BELOW else DOCUMENT_GROWTH
    found = []
    for scale in (1, growth):
        (path := folder / "input").write_bytes(make(scale))
        found.append(in_a_fresh_process(path, options))
    (small_s, small_mb), (large_s, large_mb) = found
    return Row(
        f"Growth: {name}",
        f"{small_s:.2f} and {large_s:.2f} s CPU, {small_mb:.0f} and {large_mb:.0f} MB at the peak",
        f"for {growth}x the input, {SLACK * growth:g}x the time and {SLACK:g}x the memory",
        large_s <= SLACK * growth * small_s and large_mb <= SLACK * small_mb,
    )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        with running_server(folder, decoders=1) as server:
            # So that each service has a warm decoder.
            clip, letter = slideshow([sign("A")], 1), word_file("<w:p/>")
            for file in (saved(sign("A")), wav(tone(1)), clip, oversized.long_pdf(1), letter):
                server.http.post("/v1/prepare", files={"file": file}, data={"target": "gemini-2.0"})
            yield from (_refusal(server, name) for name in PAST)
        yield from (_growth(name, Path(folder)) for name in BELOW | DOCUMENTS)
