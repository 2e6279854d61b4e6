"""The semantic classifier: every window of a text, as written and undisguised."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from shokado.functions.moderation.detectors import ANY, Findings, Passage, Signal
from shokado.functions.moderation.text.heads import (
    ABUSE_SLOTS,
    Heads,
    Slot,
    combine,
    heads_for,
    slot_of,
)
from shokado.functions.moderation.text.languages import foreign_sentences, language_of
from shokado.functions.moderation.text.stance import without_mentions
from shokado.functions.moderation.text.undisguise import undisguise
from shokado.functions.moderation.text.windows import Span, windows
from shokado.functions.runtime.runners import Runners
from shokado.specs.moderation import LanguageRead
from shokado.specs.policies import Policy

HeadsFor = Callable[[Slot], Heads]

# Below this, a second reading without names and denials cannot change a verdict.
SECOND_READING_FROM = 0.3
# What a text keeps of its score when the second reading clears it, so that scores stay ordered.
CLEARED_SHARE = 0.4
# Beside its highest window, a passage reports the others that reach this.
REPORT_FROM = 0.5

_WORD = regex.compile(r"\p{Han}|[^\W\d_]+")
_HAS_WORDS = regex.compile(
    r"[\p{Han}\p{Hangul}].*[\p{Han}\p{Hangul}\p{Hiragana}]|(?:\p{L}\p{M}*){3}", regex.DOTALL
)
# A stretch of another script, which a window's own heads would not understand.
_CHINESE_ASIDE = regex.compile(r"\p{Han}[\p{Han}\p{P}]{4,}")
_LATIN_ASIDE = regex.compile(r"(?<![a-z'])[a-z']++(?:[ ,.]++[a-z']++){2,}")
_OTHER_ASIDE = regex.compile(
    r"(?:[[\p{L}\p{M}]--[\p{Latin}\p{Han}\p{Inherited}]]{2,}+[ ,.!?]*+){3,}", regex.V1
)


@dataclass(frozen=True)
class Rating:
    scores: dict[str, float]
    model: str

    @property
    def overall(self) -> float:
        return self.scores[ANY]

    def lowered_to(self, overall: float) -> "Rating":
        share = min(1.0, overall / self.overall)
        return replace(self, scores={name: score * share for name, score in self.scores.items()})


def detect_meaning(passages: Sequence[Passage], policy: Policy, runners: Runners) -> Findings:
    return meaning_of(passages, runners, heads_for)


def meaning_of(passages: Sequence[Passage], runners: Runners, heads: HeadsFor) -> Findings:
    readings = [
        (index, span, text)
        for index, passage in enumerate(passages)
        for span, text in readings_of(passage.text)
    ]
    ratings = rate([text for _, _, text in readings], runners, heads)
    by_window: dict[tuple[int, str], dict[Span, Signal]] = {}
    for index, span, text in readings:
        for category, score in ratings[text].scores.items():
            signals = by_window.setdefault((index, category), {})
            if span not in signals or score > signals[span].score:
                signals[span] = Signal(index, category, score, span, model=ratings[text].model)
    kept = [
        signal for signals in by_window.values() for signal in worth_reporting(signals.values())
    ]
    versions = dict.fromkeys(heads(slot).version for slot in ABUSE_SLOTS)
    return Findings(", ".join(versions), kept, _languages_of(passages, readings, heads))


def worth_reporting(signals: Iterable[Signal]) -> list[Signal]:
    """Of one passage's windows, for one category."""
    ranked = sorted(signals, key=lambda signal: -signal.score)
    return ranked[:1] + [signal for signal in ranked[1:] if signal.score >= REPORT_FROM]


def _languages_of(
    passages: Sequence[Passage], readings: list[tuple[int, Span, str]], heads: HeadsFor
) -> list[LanguageRead]:
    characters, covered = Counter[str](), {}
    for index, (start, end) in dict.fromkeys((index, span) for index, span, _ in readings):
        window = passages[index].text[start:end]
        for language, text in ({language_of(window): window} | foreign_sentences(window)).items():
            characters[language] += len(text)
            covered[language] = heads(slot_of(text)).covers(language)
    return [LanguageRead(code=c, characters=n, covered=covered[c]) for c, n in characters.items()]


def readings_of(text: str) -> Iterator[tuple[Span, str]]:
    for start, end in windows(text):
        forms = _forms_of(text[start:end])
        yield from (((start, end), form) for form in forms if _HAS_WORDS.search(form))


def _forms_of(written: str) -> Iterator[str]:
    yield written
    language, plain = language_of(written), undisguise(written).text
    # Undisguising knows English and Chinese words, and garbles others. Case and punctuation are
    # no disguise, and reading a text twice doubles its cost.
    if language in ("en", "zh"):
        if _WORD.findall(plain) != _WORD.findall(unicodedata.normalize("NFC", written).lower()):
            yield plain
        yield " ".join(_OTHER_ASIDE.findall(written))
        yield from foreign_sentences(written).values()
    if language != "ja":
        yield " ".join((_LATIN_ASIDE if language == "zh" else _CHINESE_ASIDE).findall(plain))


def rate(texts: Sequence[str], runners: Runners, heads: HeadsFor = heads_for) -> dict[str, Rating]:
    by_slot: dict[Slot, list[str]] = {}
    for text in dict.fromkeys(texts):
        by_slot.setdefault(slot_of(text), []).append(text)
    ratings: dict[str, Rating] = {}
    for slot, group in by_slot.items():
        own = rate_with(heads(slot), group, runners)
        ratings |= _read_again(own, heads(slot), runners) if slot == "zh" else own
    return ratings


def _read_again(ratings: dict[str, Rating], heads: Heads, runners: Runners) -> dict[str, Rating]:
    """Without what only names a group, or denies or condemns abuse. The lower score counts."""
    rests = {
        text: rest
        for text, rating in ratings.items()
        if rating.overall >= SECOND_READING_FROM
        and (rest := without_mentions(undisguise(text).text)) is not None
    }
    again = rate_with(heads, [rest for rest in rests.values() if _HAS_WORDS.search(rest)], runners)
    lowered = {}
    for text, rest in rests.items():
        second = again[rest].overall if rest in again else 0.0
        lowered[text] = ratings[text].lowered_to(max(CLEARED_SHARE * ratings[text].overall, second))
    return ratings | lowered


def rate_with(
    heads: Heads, texts: list[str], runners: Runners, unsure: tuple[float, float] | None = None
) -> dict[str, Rating]:
    if not texts:
        return {}
    logits, is_unsure = heads.cascade(texts, runners, unsure)
    ratings = {}
    for text, row, by_expert in zip(texts, combine(logits).tolist(), is_unsure, strict=True):
        model = f"{heads.version} ({'expert' if by_expert else 'fast'})"
        ratings[text] = Rating(dict(zip(heads.manifest.outputs, row, strict=True)), model)
    return ratings
