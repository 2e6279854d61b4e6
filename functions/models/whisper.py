"""Speech to text with Whisper: windows in, timed segments out."""

import ctypes
import dataclasses
import functools
import itertools
import json
import logging
import operator
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shokado.functions.models.loading import device, load_once, profile, thread_count
from shokado.functions.models.whisper_weights import LANGUAGES, TOKENIZER, converted
from shokado.functions.runtime.runners import Model, chunks
from shokado.specs.mel import log_mel
from shokado.specs.payloads import SAMPLE_RATE
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.speech import Segment

DEFAULT_MODELS = {"cpu": "openai/whisper-base", "gpu": "openai/whisper-large-v3-turbo"}
_TICK_S = 0.02
_MAX_TOKENS = 220
_MAX_TOKENS_PER_S = 20
_CONTEXT_TOKENS = 448
# The way out of a loop. Sampling would be another, but would not give the same words twice.
_AGAINST_LOOPS = {"repetition_penalty": 1.2, "no_repeat_ngram_size": 5}
# The three thresholds of Whisper's authors.
_LOOP_RATIO = 2.4
_NO_SPEECH = 0.6
_UNSURE_LOGPROB = -1.0
# A stray "you" or "Thank you." on a beep slips past those, so a few words must be surer.
_FEW_TOKENS = 6
_FEW_WORDS_DOUBT = 1.4
_MIN_STEP_S = 0.5
# The model may call it the end where another voice begins. Windows hold no pause as long as this.
_LONGEST_SILENT_END_S = 4.0
# Beam search costs several greedy passes, so only a window that the model doubts gets it.
_DOUBTED_LOGPROB = -0.6
_STUTTERS = 5

log = logging.getLogger("shokado")


@dataclass(frozen=True)
class Speech:
    """At most 30 seconds of mono sound at 16 kHz."""

    samples: NDArray[np.float32]
    language: str | None = None
    prompt: str = ""
    beams: int = 1

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def speech_model() -> str:
    return settings().speech_model or DEFAULT_MODELS[profile()]


def _compression_ratio(text: str) -> float:
    """High for text that repeats itself."""
    return len(text.encode()) / len(zlib.compress(text.encode()))


@dataclass(frozen=True)
class Draft:
    """One reading of one window."""

    language: str
    tokens: list[int]
    mean_logprob: float
    no_speech: float


@functools.cache
def _device() -> str:
    """CTranslate2 loads the cuBLAS of CUDA 12 by name, and torch may have brought a later one."""
    if device() != "cuda":
        return device()
    try:
        for name in ("libcublasLt.so.12", "libcublas.so.12"):
            from_pip = (path for f in sys.path for path in Path(f).glob(f"nvidia/*/lib/{name}"))
            ctypes.CDLL(str(next(from_pip, name)), ctypes.RTLD_GLOBAL)
    except OSError:
        log.warning("Speech runs on the CPU. For the GPU, run: pip install nvidia-cublas-cu12")
        return "cpu"
    return "cuda"


def _compute_type() -> str:
    import ctranslate2

    # Its output in bfloat16 cannot be read as an array.
    usable = ctranslate2.get_supported_compute_types(_device()) - {"bfloat16"}
    wanted = [settings().precision, "float16" if _device() == "cuda" else "int8", "float32"]
    return next(one for one in wanted if one in usable)


class _Whisper:
    def __init__(self, name: str) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        folder = converted(name)
        self.model = ctranslate2.models.Whisper(
            str(folder), _device(), compute_type=_compute_type(), intra_threads=thread_count()
        )
        self.on_device = ctranslate2.StorageView.from_array
        self.tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER))
        self.first_time_id = self._id("notimestamps") + 1
        self.language_codes: dict[str, str] = json.loads((folder / LANGUAGES).read_text())
        # A language's usual name comes before its other ones.
        self.language_names = {code: name for name, code in reversed(self.language_codes.items())}

    def _id(self, control: str) -> int:
        return int(self.tokenizer.token_to_id(f"<|{control}|>"))

    def transcribe(self, items: list[Speech], has_looped: bool = False) -> list[list[Segment]]:
        """The items share one prompt."""
        drafts = self._decode(items, has_looped)
        results: list[list[Segment]] = []
        looping: dict[int, Speech] = {}
        unfinished: dict[int, tuple[float, Speech]] = {}
        for at, (item, draft) in enumerate(zip(items, drafts, strict=True)):
            segments, resume_s = self._segments(draft, item.seconds)
            loops = _compression_ratio(" ".join(s.text for s in segments)) > _LOOP_RATIO
            if _is_invented(draft):
                segments = []
            elif loops and not has_looped:
                looping[at] = item
            elif resume_s is not None:
                rest = item.samples[round(resume_s * SAMPLE_RATE) :]
                unfinished[at] = resume_s, dataclasses.replace(item, samples=rest)
            results.append(segments)
        if looping:
            again = self.transcribe(list(looping.values()), has_looped=True)
            for at, segments in zip(looping, again, strict=True):
                results[at] = segments
        if unfinished:
            rests = self.transcribe([rest for _, rest in unfinished.values()])
            for (at, (resume_s, _)), segments in zip(unfinished.items(), rests, strict=True):
                results[at] += [segment.shifted(resume_s) for segment in segments]
        return results

    def _decode(self, items: list[Speech], has_looped: bool) -> list[Draft]:
        asked = [self._language(item.language) for item in items]
        sound = self._encode(items)
        heard = [] if all(asked) else self.model.detect_language(self.on_device(sound))
        languages = [code or heard[at][0][0].strip("<|>") for at, code in enumerate(asked)]
        options = _AGAINST_LOOPS if has_looped else {}
        drafts = self._write(items, sound, languages, beam_size=1, **options)
        for at, (item, draft) in enumerate(zip(items, drafts, strict=True)):
            is_unsure = draft.mean_logprob < _DOUBTED_LOGPROB and not _is_invented(draft)
            is_doubted = is_unsure or _stutters(draft)
            if item.beams > 1 and is_doubted and not has_looped:
                found = self._write([item], sound[at : at + 1], [draft.language], item.beams)
                # A stutter is sure of itself, so likelihood alone would keep it.
                drafts[at] = max(draft, *found, key=lambda d: (not _stutters(d), d.mean_logprob))
        return drafts

    def _encode(self, items: list[Speech]) -> NDArray[Any]:
        """On a CPU one window at a time is fastest: the attention of a batch fills its caches."""
        rows = []
        for some in chunks(items, len(items) if _device() == "cuda" else 1):
            mels = np.stack([log_mel(item.samples, self.model.n_mels) for item in some])
            rows.append(np.array(self.model.encode(self.on_device(mels), to_cpu=True)))
        return np.concatenate(rows)

    def _write(
        self,
        items: list[Speech],
        sound: NDArray[Any],
        languages: list[str],
        beam_size: int,
        **options: float,
    ) -> list[Draft]:
        opening = [*self._prompt_ids(items[0].prompt), self._id("startoftranscript")]
        prompts = [
            [*opening, self._id(code), self._id("transcribe")]
            if self.model.is_multilingual
            else opening
            for code in languages
        ]
        limits = [int(min(_MAX_TOKENS, _MAX_TOKENS_PER_S * (one.seconds + 1))) for one in items]
        results = self.model.generate(
            self.on_device(sound),
            prompts,
            beam_size=beam_size,
            # It keeps half of this for the prompt.
            max_length=min(_CONTEXT_TOKENS, 2 * max(*limits, len(prompts[0]))),
            return_scores=True,
            return_no_speech_prob=True,
            **options,
        )
        return [
            Draft(
                language,
                (tokens := result.sequences_ids[0])[:limit],
                # Its score is a mean that leaves the end token out of the count.
                result.scores[0] * len(tokens) / (len(tokens) + 1),
                result.no_speech_prob,
            )
            for language, limit, result in zip(languages, limits, results, strict=True)
        ]

    def _prompt_ids(self, prompt: str) -> list[int]:
        if not prompt.strip():
            return []
        text = " " + prompt.strip().encode("utf-8", "replace").decode()
        ids = self.tokenizer.encode(text, add_special_tokens=False).ids
        # A prompt is text: one that spells a control token does not get to use it.
        text_ids = [number for number in ids if number < self._id("endoftext")]
        return [self._id("startofprev"), *text_ids[-_MAX_TOKENS:]]

    def _language(self, asked: str | None) -> str | None:
        """The code for a name or a tag such as `pt-BR`. None where the model must tell."""
        if not asked:
            return None if self.model.is_multilingual else "en"
        name = asked.strip().lower().replace("_", "-").partition("-")[0]
        code = self.language_codes.get(name, name)
        is_known = code in self.language_names and self.tokenizer.token_to_id(f"<|{code}|>")
        if not (is_known if self.model.is_multilingual else code == "en"):
            raise Refusal(
                "bad_request",
                f"The speech model does not know the language {asked[:40]!r}.",
                "Give an ISO 639-1 code such as `en`, or leave it out to have it detected.",
            )
        return code

    def _segments(self, draft: Draft, seconds: float) -> tuple[list[Segment], float | None]:
        """The segments, and where to go on from if the model stopped short of the end."""
        runs = [
            (is_time, list(tokens))
            for is_time, tokens in itertools.groupby(
                draft.tokens, lambda token: token >= self.first_time_id
            )
        ]

        def time_s(token: int) -> float:
            return min(seconds, (token - self.first_time_id) * _TICK_S)

        # A lone time at the end closes the last segment and says that no speech follows.
        is_closed = len(runs) > 1 and runs[-1][0] and len(runs[-1][1]) == 1
        resume_s = None
        if len(runs) > 2:
            closed = runs if runs[-1][0] else runs[:-1]
            least_left_s = _LONGEST_SILENT_END_S if is_closed else _MIN_STEP_S
            if _MIN_STEP_S < (last_s := time_s(closed[-1][1][0])) < seconds - least_left_s:
                runs, resume_s = closed, last_s
        segments = [
            Segment(
                start_s=time_s(runs[at - 1][1][-1]),
                end_s=time_s(runs[at + 1][1][0]) if at + 1 < len(runs) else seconds,
                text=(text := self.tokenizer.decode(tokens).strip()),
                compression_ratio=_compression_ratio(text),
                language=draft.language,
                language_name=self.language_names.get(draft.language, draft.language),
                token_ids=tokens,
                mean_logprob=draft.mean_logprob,
                no_speech_probability=draft.no_speech,
            )
            for at, (is_time, tokens) in enumerate(runs)
            if not is_time
        ]
        # What is placed past the end of the sound was heard in the padding.
        kept = [s for s in segments if s.start_s < seconds and any(map(str.isalnum, s.text))]
        return kept, resume_s


def _stutters(draft: Draft) -> bool:
    """A loop too short to show in the whole window's compression ratio."""
    for period in (1, 2, 3):
        same = itertools.groupby(map(operator.eq, draft.tokens, draft.tokens[period:]))
        if any(is_same and len(list(run)) >= _STUTTERS * period for is_same, run in same):
            return True
    return False


def _is_invented(draft: Draft) -> bool:
    if len(draft.tokens) <= _FEW_TOKENS and draft.no_speech - draft.mean_logprob > _FEW_WORDS_DOUBT:
        return True
    return draft.no_speech > _NO_SPEECH and draft.mean_logprob < _UNSURE_LOGPROB


_load = load_once(_Whisper)


def _transcribe(items: list[Speech]) -> list[list[Segment]]:
    whisper = _load(speech_model())
    results: dict[int, list[Segment]] = {}
    for prompt in {item.prompt for item in items}:
        alike = {at: item for at, item in enumerate(items) if item.prompt == prompt}
        results.update(zip(alike, whisper.transcribe(list(alike.values())), strict=True))
    return [results[at] for at in range(len(items))]


TRANSCRIBE: Model[Speech, list[Segment]] = Model(
    "transcribe", "Audio", _transcribe, max_batch=8, warm=lambda: _load(speech_model())
)
