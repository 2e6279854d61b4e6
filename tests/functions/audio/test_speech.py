"""Whisper itself."""

from dataclasses import replace

import numpy as np
import pytest

import shokado
from shokado.functions.audio.pauses import is_steady
from shokado.functions.audio.transcribe import transcribe
from shokado.functions.models import whisper
from shokado.functions.models.whisper import TRANSCRIBE, Speech
from shokado.functions.runtime.runners import InProcess, run_batch
from shokado.functions.stores.media import Media
from shokado.specs.speech import Segment, Transcript
from tests.support.speech import RATE, noise, silence, spoken, tone, wav

NEWS = [
    "The weather will be cold and windy for the rest of the week.",
    "My sister bought a new car and drove it to the mountains.",
    "The train to London leaves at seven in the morning.",
]


@pytest.fixture(scope="module")
def news():
    """A sentence at 1, 11 and 21 seconds."""
    slots = [np.r_[silence(1), spoken(line), silence(9)][: 10 * RATE] for line in NEWS]
    return wav(np.concatenate(slots))


def test_a_target_that_cannot_hear_gets_timed_text_within_any_budget(news):
    whole = shokado.prepare(news, target="claude-4", language="en")
    for passage, word, time_s in zip(
        whole.passages, ["weather", "sister", "train"], [1, 11, 21], strict=True
    ):
        assert word in passage.text and passage.time_s == pytest.approx(time_s, abs=0.5)
    assert whole.passages[2].label == "[0:20]" and whole.passages[2].origin == "asr"
    assert [(d.code, d.kind) for d in whole.degradations] == [("transcribed", "converted")]

    with pytest.raises(shokado.Refusal) as refused:
        shokado.prepare(news, target="claude-4", language="en", max_tokens=5)
    for budget in range(refused.value.least_tokens, whole.tokens, 7):
        cut = shokado.prepare(news, target="claude-4", language="en", max_tokens=budget)
        assert cut.tokens <= budget and "weather" in cut.text
        assert "transcript_cut" in [d.code for d in cut.degradations]
        assert "transcribe" not in cut.timings

    asked = {"question": "When does the train leave?", "language": "en"}
    kept = shokado.prepare(news, target="claude-4", max_tokens=40, **asked)
    assert "train" in kept.text and "weather" not in kept.text
    (heard,) = shokado.prepare(news, target="gemini-2.0", max_tokens=130, **asked).audio
    assert heard.start_s == pytest.approx(21, abs=0.5)
    assert shokado.prepare(news, target="gemini-2.0", max_tokens=32, **asked).tokens == 32


def test_sound_that_is_not_speech_gives_no_words():
    beeps = [np.r_[tone(0.3, hz), silence(0.3)] for hz in (440, 660, 880, 550)]
    for sound in (tone(5), noise(5, 0.2), np.concatenate(beeps), noise(0.3, 0.3)):
        assert transcribe(Media(data=wav(sound)), "wav", InProcess()).segments == []


def test_speech_under_noise_as_loud_as_itself_is_not_taken_for_hiss():
    speech = spoken(NEWS[0])
    hiss = noise(len(speech) / RATE, speech.std())
    assert is_steady(hiss) and is_steady(tone(9)) and not is_steady(speech + hiss)


def test_one_batch_mixes_languages_and_survives_a_bad_item():
    english, german = spoken(NEWS[1]), spoken("Guten Morgen, wie geht es dir heute?", "de")
    heard = TRANSCRIBE.run([Speech(german), Speech(english, "English")])
    assert [segments[0].language for segments in heard] == ["de", "en"]
    assert "Morgen" in heard[0][0].text and "sister" in heard[1][0].text
    refusal, segments = run_batch(TRANSCRIBE, [Speech(german, "zz"), Speech(english, prompt="Hi.")])
    assert refusal.code == "bad_request" and "sister" in segments[0].text


def test_subtitles_keep_text_as_text():
    transcript = Transcript(segments=[Segment(start_s=59.9996, end_s=3725.5, text="a <b>\n\nc")])
    assert transcript.to_srt() == "1\n00:01:00,000 --> 01:02:05,500\na <b> c\n\n"
    assert transcript.to_vtt() == "WEBVTT\n\n00:01:00.000 --> 01:02:05.500\na &lt;b&gt; c\n\n"


def test_speech_after_the_models_early_end_is_not_lost(monkeypatch):
    """The fault is injected: the model says that its first sentence is the last."""
    write, calls = whisper._Whisper._write, []

    def ending_early(self, *args, **options):
        [draft] = write(self, *args, **options)
        times = [at for at, token in enumerate(draft.tokens) if token >= self.first_time_id]
        calls.append(len(times))
        return [replace(draft, tokens=draft.tokens[: times[1] + 1]) if len(calls) == 1 else draft]

    monkeypatch.setattr(whisper._Whisper, "_write", ending_early)
    sound = np.concatenate([np.r_[spoken(line), silence(2)] for line in NEWS])
    [segments] = TRANSCRIBE.run([Speech(sound, "en")])
    assert calls[0] > 2 and "London" in segments[-1].text and segments[-1].start_s > 8


def test_a_short_loop_counts_as_doubt():
    def stutters(tokens):
        return whisper._stutters(whisper.Draft("en", tokens, -0.1, 0.0))

    assert stutters([1, 2, *[3, 4] * 7, 5]) and stutters([9] * 6)
    assert not stutters([1, 2, 2, 2, 3, *[4, 5] * 3]) and not stutters([])


def test_a_gpu_without_the_right_cublas_leaves_speech_to_the_cpu(monkeypatch, caplog):
    def absent(name, mode):
        assert name.endswith(".so.12")
        raise OSError(name)

    monkeypatch.setattr(whisper, "device", lambda: "cuda")
    monkeypatch.setattr(whisper.ctypes, "CDLL", absent)
    assert whisper._device.__wrapped__() == "cpu" and "nvidia-cublas-cu12" in caplog.text
