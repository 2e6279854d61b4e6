"""A file's speech as text with times."""

import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterator

from shokado.functions.audio.pauses import gain_for, is_steady, peak
from shokado.functions.audio.tracks import MAX_TRACKS
from shokado.functions.audio.windows import Recording, Window
from shokado.functions.budget.job import Job
from shokado.functions.models.whisper import TRANSCRIBE, Speech, speech_model
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import progress, step
from shokado.functions.stores.cache import cached
from shokado.functions.stores.media import Media
from shokado.specs.settings import settings
from shokado.specs.speech import Segment, Transcript

# Whisper invents words in a long silence, and loses track of time across one.
_LONGEST_PAUSE_S = 3.0
# Whisper hears 30 s, but takes a sentence that ends near there for a cut one. It leaves that out,
# and reading it alone costs as much as a whole window.
_WINDOW_S = 26.0


def transcribe(
    media: Media,
    format: str,
    runners: Runners,
    language: str | None = None,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    prompt: str = "",
    beams: int | None = None,
) -> Transcript:
    """Cached. It has no segments for silence, or for a file with no sound track.

    `prompt` is text that the speech is taken to follow, which steers spelling and style.
    `beams` overrides the setting `speech_beams`.
    """
    recording = Recording(media, format, runners, start_s, end_s, language)
    chosen = settings()
    beams = beams or chosen.speech_beams
    model = (speech_model(), beams, chosen.precision, chosen.peak_db, chosen.silence_db)
    key = ("transcript/5", media.digest(), model, language, start_s or 0.0, end_s, prompt)
    transcript = cached(key, lambda: _transcribe(recording, language, prompt, beams))
    chosen.check_duration(transcript.duration_s)
    return transcript


def job_transcript(job: Job, runners: Runners) -> Transcript:
    """In the job's language and time range."""
    asked = job.options
    return transcribe(
        job.media,
        job.kind.format,
        runners,
        asked.language,
        start_s=asked.start_s,
        end_s=asked.end_s,
    )


def speech_windows(
    recording: Recording, language: str | None, prompt: str, beams: int
) -> Iterator[tuple[Window, Speech]]:
    """The windows that may hold speech, each at its own full level."""
    for windows in recording.stretches(_WINDOW_S, _LONGEST_PAUSE_S):
        for window in windows:
            if not is_steady(window.samples):
                loud = window.samples * gain_for(peak(window.samples))
                yield window, Speech(loud, language, prompt, beams)


def _merged(segments: list[Segment]) -> list[Segment]:
    """Several tracks' speech in order of time. What two of them say at once is kept once."""
    if len({segment.track for segment in segments}) > 1:
        kept: list[Segment] = []
        for segment in sorted(segments, key=lambda segment: segment.start_s):
            if not any(_say_the_same(segment, other) for other in kept[-MAX_TRACKS:]):
                kept.append(segment)
        segments = kept
    if len({segment.track for segment in segments}) > 1:
        return segments
    return [segment.model_copy(update={"track": None}) for segment in segments]


def _say_the_same(later: Segment, earlier: Segment) -> bool:
    is_at_once = later.track != earlier.track and later.start_s < earlier.end_s
    words = (re.findall(r"\w+", segment.text.casefold()) for segment in (later, earlier))
    return is_at_once and operator.eq(*words)


def _transcribe(recording: Recording, language: str | None, prompt: str, beams: int) -> Transcript:
    segments: list[Segment] = []
    waiting = speech_windows(recording, language, prompt, beams)
    while batch := list(itertools.islice(waiting, TRANSCRIBE.max_batch)):
        with step("transcribe"):
            heard = recording.runners.infer(TRANSCRIBE, [speech for _, speech in batch])
        for (window, _), found in zip(batch, heard, strict=True):
            segments += [
                segment.shifted(window.start_s).model_copy(update={"track": window.track})
                for segment in found
            ]
        done_s = batch[-1][0].end_s
        progress("Transcribing", done_s, max(done_s, recording.duration_s()))
    segments = _merged(segments)
    spoken_s: Counter[str | None] = Counter()
    for segment in segments:
        spoken_s[segment.language] += round(segment.end_s - segment.start_s)
    return Transcript(
        segments=segments,
        language=spoken_s.most_common(1)[0][0] if segments else None,
        duration_s=recording.duration_s(),
        has_audio=recording.has_audio,
        model=speech_model(),
        degradations=recording.degradations,
    )
