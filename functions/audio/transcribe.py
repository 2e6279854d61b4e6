"""A file's speech as text with times."""

from collections import Counter

from shokado.functions.audio.pauses import gain_for, is_steady, peak
from shokado.functions.audio.windows import Recording, Window
from shokado.functions.cache import cached
from shokado.functions.media import Media
from shokado.functions.models.whisper import TRANSCRIBE, WINDOW_S, Speech, speech_model
from shokado.functions.runners import Runners, chunks
from shokado.functions.steps import progress, step
from shokado.specs.settings import settings
from shokado.specs.speech import Segment, Transcript

# Whisper invents words in a long silence, and loses track of time across one.
_LONGEST_PAUSE_S = 3.0


def transcribe(
    media: Media,
    format: str,
    runners: Runners,
    language: str | None = None,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    prompt: str = "",
) -> Transcript:
    """Cached. It has no segments for silence, or for a file with no sound track.

    `prompt` is text that the speech is taken to follow, which steers spelling and style.
    """
    recording = Recording(media, format, runners, start_s, end_s)
    chosen = settings()
    model = (speech_model(), chosen.precision, chosen.peak_db, chosen.silence_db)
    key = ("transcript/1", media.digest(), model, language, start_s or 0.0, end_s, prompt)
    transcript = cached(key, lambda: _transcribe(recording, language, prompt))
    chosen.check_duration(transcript.duration_s)
    return transcript


def _transcribe(recording: Recording, language: str | None, prompt: str) -> Transcript:
    segments: list[Segment] = []
    for windows in recording.stretches(WINDOW_S, _LONGEST_PAUSE_S):
        voiced = [window for window in windows if not is_steady(window.samples)]
        for batch in chunks(voiced, TRANSCRIBE.max_batch):
            items = [Speech(w.samples * gain_for(peak(w.samples)), language, prompt) for w in batch]
            with step("transcribe"):
                heard = recording.runners.infer(TRANSCRIBE, items)
            for window, found in zip(batch, heard, strict=True):
                segments += [_in_file_time(segment, window) for segment in found]
            progress("Transcribing", batch[-1].end_s, max(batch[-1].end_s, recording.duration_s()))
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


def _in_file_time(segment: Segment, window: Window) -> Segment:
    start_s, end_s = (round(window.start_s + at, 2) for at in (segment.start_s, segment.end_s))
    return segment.model_copy(update={"start_s": start_s, "end_s": end_s})
