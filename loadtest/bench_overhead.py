"""What the server adds to a small picture, and how much of an `ask` is preprocessing."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import shokado
from loadtest.harness import Row, cpu_seconds_of, measure
from shokado.functions.runtime.steps import preprocessing_seconds
from shokado.functions.tools.planning.samples import ANSWER_TOKENS, QUESTION, Sizes, sample
from tests.support.server import Server, running_server

PICTURES, WARM_UP, QUESTIONS = 200, 20, 4
MAX_ADDED_MS, MAX_SHARE = 8, 0.05


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _in_process(picture: bytes) -> object:
    """With the picture encoded, as the server sends it and as any model's API needs it."""
    return shokado.prepare(picture).model_dump_json()


def added_to_small_picture(client: shokado.Client, count: int = PICTURES) -> Row:
    """No picture repeats, so each is stored. The two ways alternate, and so share any noise."""
    served, direct = [], []
    for seed in range(WARM_UP + count):
        picture = sample("image", seed, Sizes(photo_px=(320, 240)))
        served.append(1000 * _seconds(partial(client.prepare, picture)))
        direct.append(1000 * _seconds(partial(_in_process, picture)))
    served_ms, direct_ms = (statistics.median(times[WARM_UP:]) for times in (served, direct))
    added = served_ms - direct_ms
    result = f"{added:.1f} ms wall ({served_ms:.1f} ms with the client, {direct_ms:.1f} in-process)"
    name = "What the server adds to `prepare` of a 320x240 JPEG"
    return Row(name, result, f"under {MAX_ADDED_MS} ms", added < MAX_ADDED_MS)


def cpu_of_small_picture(server: Server, client: shokado.Client, count: int = PICTURES) -> Row:
    pictures = [sample("image", -seed, Sizes(photo_px=(320, 240))) for seed in range(1, count + 1)]
    before = cpu_seconds_of(server.processes())
    for picture in pictures:
        client.prepare(picture)
    served_s = cpu_seconds_of(server.processes()) - before
    direct_s = measure(lambda: [*map(_in_process, pictures)], 1).cpu_s
    result = f"{served_s / direct_s:.1f} times in-process ({1000 * served_s / count:.1f} ms CPU)"
    return Row("The server's CPU time for it", result, "2 times", served_s <= 2 * direct_s)


def share_of_ask(client: shokado.Client, count: int = QUESTIONS) -> Row:
    """A short answer, which is the hard case: a longer one only shrinks the share."""
    whole_s = steps_s = model_s = 0.0
    for seed in range(1 + count):
        photo, started = sample("image", seed, Sizes()), time.perf_counter()
        timings = client.ask(photo, QUESTION, max_answer_tokens=ANSWER_TOKENS).timings
        if seed:  # The first loads the model.
            whole_s += time.perf_counter() - started
            steps_s += preprocessing_seconds(timings)
            model_s += timings["generate"]
    share = steps_s / whole_s
    result = (
        f"{share:.1%} ({1000 * steps_s / count:.0f} ms of {whole_s / count:.2f} s wall; "
        f"{1 - model_s / whole_s:.1%} with the upload and all else outside the model's call)"
    )
    name = "Preprocessing's share of an `ask` about a 12 MP JPEG"
    return Row(name, result, f"under {MAX_SHARE:.0%}", share < MAX_SHARE)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, running_server(folder) as server:
        client = shokado.Client(server.url)
        yield added_to_small_picture(client)
        yield cpu_of_small_picture(server, client)
        yield share_of_ask(client)
