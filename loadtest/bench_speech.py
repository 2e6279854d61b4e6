"""Speech to text on the LibriSpeech sample, beside faster-whisper with the same weights."""

import io
import json
from collections.abc import Callable, Iterator

import jiwer
import numpy as np
import soundfile
from faster_whisper import BatchedInferencePipeline, WhisperModel
from transformers import AutoTokenizer

from loadtest.harness import Row, measure, shared
from shokado.functions.audio.transcribe import speech_windows, transcribe
from shokado.functions.audio.windows import Recording
from shokado.functions.models.loading import from_hub, thread_count
from shokado.functions.models.whisper import TRANSCRIBE, speech_model
from shokado.functions.models.whisper_weights import converted
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.media import as_media
from shokado.specs.settings import settings

PAUSE_SAMPLES = 8000


def clip_by_clip(paths: list) -> list[str]:
    """The windows that `transcribe` sends, batched across files as a server batches them."""
    runners, beams = InProcess(), settings().speech_beams
    items = [
        (path, speech)
        for path in paths
        for _, speech in speech_windows(Recording(as_media(path), "flac", runners), "en", "", beams)
    ]
    words = dict.fromkeys(paths, "")
    heard = runners.infer(TRANSCRIBE, [speech for _, speech in items])
    for (path, _), segments in zip(items, heard, strict=True):
        words[path] += "".join(f" {segment.text}" for segment in segments)
    return list(words.values())


def joined(paths: list) -> bytes:
    sounds = [np.r_[soundfile.read(path)[0], np.zeros(PAUSE_SAMPLES)] for path in paths]
    soundfile.write(file := io.BytesIO(), np.concatenate(sounds), 16_000, format="wav")
    return file.getvalue()


def ways(recording: bytes) -> dict[str, Callable[[], list]]:
    peer = WhisperModel(
        str(converted(speech_model())), compute_type="int8", cpu_threads=thread_count()
    )
    batched, greedy = BatchedInferencePipeline(peer), {"language": "en", "beam_size": 1}

    return {
        "Shokado": lambda: transcribe(as_media(recording), "wav", InProcess(), "en").segments,
        "faster-whisper": lambda: list(peer.transcribe(io.BytesIO(recording), **greedy)[0]),
        "its batched pipeline": lambda: list(
            batched.transcribe(io.BytesIO(recording), batch_size=8, **greedy)[0]
        ),
    }


def rows() -> Iterator[Row]:
    folder = shared("data/speech/librispeech")
    clips = json.loads((folder / "transcripts.json").read_text())
    normalise = from_hub(AutoTokenizer, speech_model()).normalize
    paths, truth = [folder / c["file"] for c in clips], [normalise(c["text"]) for c in clips]
    TRANSCRIBE.warm()

    found = {}
    for way, work in ways(joined(paths)).items():
        said: list = []
        cpu_s = measure(lambda work=work, said=said: said.extend(work()), 1, warm_up=False).cpu_s
        text = normalise(" ".join(segment.text for segment in said))
        found[way] = cpu_s, jiwer.wer(" ".join(truth), text)
    cpu_s, errors = found.pop("Shokado")
    ratios = ", ".join(f"{s / cpu_s:.2f}x {peer} ({e:.1%})" for peer, (s, e) in found.items())
    yield Row(
        f"{len(clips)} clips as one recording, {speech_model()}",
        f"{ratios}; {cpu_s:.1f} s CPU, {errors:.1%} word errors",
        "1.2x and 1x",
        found["faster-whisper"][0] >= 1.2 * cpu_s and found["its batched pipeline"][0] >= cpu_s,
    )
    errors = jiwer.wer(truth, list(map(normalise, clip_by_clip(paths))))
    yield Row(f"Word error rate, {len(clips)} LibriSpeech test-other clips", f"{errors:.2%}")
