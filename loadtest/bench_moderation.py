"""A 30-second 1080p video with speech, beside the plain way through the same models."""

import contextlib
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soundfile

from loadtest.harness import Row, against, measure, shared, workloads
from shokado.functions.audio.transcribe import transcribe
from shokado.functions.models import loading
from shokado.functions.models.ocr import FIND_TEXT, READ_LINE
from shokado.functions.moderation import profiles, text, visual
from shokado.functions.moderation.detectors import Frame, Passage
from shokado.functions.moderation.policies import active_policy
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.media import Media
from shokado.functions.verbs.moderate import moderate
from shokado.specs.payloads import SAMPLE_RATE, Picture
from shokado.specs.settings import settings
from tests.support.moderation import add_sound

SECONDS = 30
TITLE = "A quiet afternoon, with a story read aloud"
REPEATS = 4


def video_with_speech() -> Path:
    """The first 30 seconds of the edited workload, with read speech all the way through."""
    path = workloads() / "moderation-30s.mp4"
    if path.exists():
        return path
    clips = sorted(shared("data/speech/librispeech").glob("*.flac"))[:12]
    speech = np.concatenate([soundfile.read(clip, dtype="float32")[0] for clip in clips])
    draft = path.with_suffix(".part")
    with av.open(workloads() / "video-edited.mp4") as source, av.open(draft, "w", "mp4") as out:
        pictures = out.add_stream_from_template(source.streams.video[0])
        sound = out.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
        for packet in source.demux(video=0):
            if packet.dts is not None and packet.dts * packet.time_base < SECONDS - 0.2:
                packet.stream = pictures
                out.mux(packet)
        add_sound(out, sound, speech[: SECONDS * SAMPLE_RATE])
    return draft.replace(path)


def plain_ocr(picture: Picture) -> str:
    """One pass at the frame's own size. The second look that pages get would flatter the ratio."""
    image, runners = picture.pil(), InProcess()
    boxes = np.reshape(runners.infer(FIND_TEXT, [picture])[0], (-1, 4)) * (image.size * 2)
    crops = [Picture(image.crop(tuple(box))) for box in boxes.round() + np.array([0, 0, 1, 1])]
    lines = [runners.infer(READ_LINE, [crop])[0] for crop in crops]
    return " ".join(one.text for one in lines if one.confidence >= settings().ocr_min_confidence)


def plain_way(path: Path) -> None:
    """A frame a second, each through every model by itself, and each text by itself."""
    runners, policy, texts = InProcess(), active_policy(), [Passage(TITLE)]
    looks = [visual.DETECTORS[n] for n in profiles.visual_detectors() if n in visual.DETECTORS]
    with av.open(path) as container:
        due_s = 0
        for frame in container.decode(video=0):
            if frame.time < due_s:
                continue
            due_s += 1
            picture = Picture(frame.to_image())
            for look in looks:
                look([Frame(picture)], policy, runners)
            if words := plain_ocr(picture):
                texts.append(Passage(words, "ocr"))
    transcript = transcribe(Media(file=path), "mp4", runners, beams=1)
    texts += [Passage(segment.text, "asr") for segment in transcript.segments]
    for passage in texts:
        for name in profiles.text_detectors():
            text.DETECTORS[name]([passage], policy, runners)


@contextlib.contextmanager
def configured(**values: object) -> Iterator[None]:
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as home:
        chosen = {"home": home, "cache_bytes": 0, **values}
        os.environ.update({f"SHOKADO_{name.upper()}": str(v) for name, v in chosen.items()})
        settings.cache_clear()
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
            settings.cache_clear()
            loading._loaded.clear()


def rows() -> Iterator[Row]:
    path, seconds = video_with_speech(), []

    def decide() -> None:
        started = time.perf_counter()
        result = moderate(Media(file=path), TITLE, None, InProcess())
        seconds.append(time.perf_counter() - started)
        if failed := [run for run in result.detectors if run.error]:
            raise RuntimeError(f"{failed[0].name} failed: {failed[0].error}")

    with configured():
        ours = measure(decide, REPEATS)
    with configured(precision="float32"):
        # Short inputs load every model, so that loading is not charged to the plain way.
        moderate(Media(file=shared("data/speech/jfk/jfk.flac")), TITLE, None, InProcess())
        photo = shared("data/moderation/pdq/bridge-mods/square-256x256.jpg")
        moderate(Media(file=photo), None, None, InProcess())
        plain = measure(lambda: plain_way(path), repeats=1, warm_up=False)
    yield against("Moderate a 30 s video with speech", ours, "the plain way", plain, 5)
    p50, p95 = statistics.median(seconds[1:]), np.percentile(seconds[1:], 95)
    result = f"p50 {p50:.1f} s, p95 {p95:.1f} s ({REPEATS} runs, {os.cpu_count()} cores, no cache)"
    yield Row("Time to a verdict on that video", result, "p95 5 s", bool(p95 <= 5))
