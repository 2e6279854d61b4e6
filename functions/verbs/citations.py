"""Which pages or moments support an answer, and whether they do.

Citations are found in what the model was shown, never taken on the model's word alone, so a quote
is always on its page.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from shokado.functions.retrieval.words import terms
from shokado.functions.runtime.runners import Runners
from shokado.functions.verbs.answering.claims import NAMED_PAGE, claims, missing_from
from shokado.functions.verbs.answering.statements import Place, place_of, statements
from shokado.specs.parts import Box, ImagePart
from shokado.specs.refusals import Refusal
from shokado.specs.results import Citation, Prepared

MAX_CITATIONS = 3
WHOLE_PICTURE: Box = (0.0, 0.0, 1.0, 1.0)
# A place is cited only if it scores this share of the best one's score.
MIN_SHARE_OF_BEST = 0.5
# A word that the answer adds says more about its source than a word of the question.
ANSWER_WEIGHT = 2.0
MAX_FRAMES_COMPARED = 64
MAX_PICTURES_READ = 8
MODEL_IS_ABSENT = ("not_installed", "unavailable")

_NAMED_TIME = re.compile(r"\b(?:(\d{1,2}):)?(\d{1,2}):(\d\d)\b")


@dataclass
class Support:
    words: float = 0.0
    relevance: float | None = None
    quote: str | None = None


def cite(prepared: Prepared, question: str, answer: str, runners: Runners) -> list[Citation]:
    supports = _supports(prepared, question, answer)
    if not supports:
        return []
    most_words = max(support.words for support in supports.values())
    if prepared.modality != "document" and not most_words:
        _compare_pictures(prepared, f"{question} {answer}", supports, runners)
    searched = sorted({s.relevance for s in supports.values() if s.relevance is not None})[::-1]
    named = _named_places(answer, list(supports))

    def score(place: Place) -> float:
        support = supports[place]
        by_search = (
            0.0 if support.relevance is None else 1 / (1 + searched.index(support.relevance))
        )
        return support.words / (most_words or 1) + by_search + (place in named)

    ranked = sorted(supports, key=score, reverse=True)
    if not score(ranked[0]) and len(supports) > MAX_CITATIONS:
        return []
    needed = _holding_claims(prepared, ranked, question, answer)
    close = [place for place in ranked if score(place) >= MIN_SHARE_OF_BEST * score(ranked[0])]
    kept = list(dict.fromkeys([*needed, *close]))[:MAX_CITATIONS]
    return [citation(prepared, place, supports[place].quote) for place in kept]


def citation(prepared: Prepared, place: Place, quote: str | None) -> Citation:
    pages = (p for p in prepared.pages if (p.file, p.member, p.number) == place[:3])
    blocks = (block for page in pages for block in page.blocks)
    box = next((b.box for b in blocks if quote in b.text), None) if quote else WHOLE_PICTURE
    return Citation(**place._asdict(), quote=quote, box=box)


def is_supported(
    prepared: Prepared, question: str, answer: str, citations: Sequence[Citation], runners: Runners
) -> bool | None:
    """Whether the cited places hold the answer's figures and names.

    None where nothing can be checked: the answer has neither and is not in the file's own words,
    or it cites only pictures with no text, sound, or the model's own notes.
    """
    if any(passage.origin == "summary" for passage in prepared.passages):
        return None
    places = {Place(c.file, c.member, c.page, c.time_s) for c in citations}
    # A picture has no page or time to name. It is cited as a whole.
    places |= {place for place in _places(prepared) if place[2:] == (None, None)}
    texts = _texts(prepared)
    text = "\n".join(texts.get(place, "") for place in places)
    own_words = set(terms(NAMED_PAGE.sub(" ", answer)))
    if not any(claims(answer)):
        return True if own_words and own_words <= set(terms(text)) else None
    if missing_from(text, answer, question):
        pictures = [part for part in prepared.images if place_of(part, prepared) in places]
        text += _read(pictures[:MAX_PICTURES_READ], runners)
    if not text.strip() and (prepared.images or prepared.audio):
        return None
    return not missing_from(text, answer, question)


def _places(prepared: Prepared) -> list[Place]:
    shown = [
        *prepared.images,
        *prepared.audio,
        *(p for p in prepared.passages if p.origin != "note"),
    ]
    return list(dict.fromkeys(place_of(part, prepared) for part in shown))


def _texts(prepared: Prepared) -> dict[Place, str]:
    texts: dict[Place, str] = {}
    for passage in prepared.passages:
        if passage.origin != "note":
            place = place_of(passage, prepared)
            texts[place] = f"{texts.get(place, '')}\n{passage.text}"
    return texts


def _read(pictures: list[ImagePart], runners: Runners) -> str:
    if not pictures:
        return ""
    from shokado.functions.models.ocr import READ_TEXT

    try:
        read = runners.infer(READ_TEXT, [part.picture for part in pictures])
    except Refusal as refusal:
        if refusal.code not in MODEL_IS_ABSENT:
            raise
        return ""
    found = [line.text for lines in read for line in lines]
    # OCR takes a plain shape for a letter now and then. Such letters alone are no text.
    is_text = any(len(text) > 1 or text.isdigit() for text in found)
    return "".join(f"\n{text}" for text in found) if is_text else ""


def _supports(prepared: Prepared, question: str, answer: str) -> dict[Place, Support]:
    supports = {place: Support() for place in _places(prepared)}
    for part in prepared.parts():
        if part.relevance is not None and (support := supports.get(place_of(part, prepared))):
            support.relevance = max(part.relevance, support.relevance or -math.inf)
    weights = dict.fromkeys(terms(NAMED_PAGE.sub(" ", answer)), ANSWER_WEIGHT)
    weights |= dict.fromkeys(terms(question), 1.0)
    matches = [(said, weights.keys() & terms(said.text)) for said in statements(prepared)]
    seen_in = Counter(term for _, shared in matches for term in shared)
    quoted = set()
    for said, shared in matches:
        words = sum(weights[term] * math.log(1 + len(matches) / seen_in[term]) for term in shared)
        if said.place not in quoted or words > supports[said.place].words:
            supports[said.place].words, supports[said.place].quote = words, said.quote
            quoted.add(said.place)
    return {
        place: support
        for place, support in supports.items()
        if place[2:] != (None, None) or support.words
    }


def _holding_claims(
    prepared: Prepared, ranked: list[Place], question: str, answer: str
) -> list[Place]:
    """The best places that each hold a figure or name which those before them lack."""
    texts, text = _texts(prepared), ""
    needed: list[Place] = []
    missing = missing_from(text, answer, question)
    for place in ranked:
        if not missing or len(needed) == MAX_CITATIONS:
            break
        more = text + texts.get(place, "")
        if len(still := missing_from(more, answer, question)) < len(missing):
            needed.append(place)
            text, missing = more, still
    return needed


def _compare_pictures(
    prepared: Prepared, claim: str, supports: dict[Place, Support], runners: Runners
) -> None:
    """No words support the answer, so rank the frames by how well they show it."""
    frames = [part for part in prepared.images if place_of(part, prepared) in supports]
    if len(frames) < 2 or any(frame.relevance is not None for frame in frames):
        return
    from shokado.functions.models.picture_embedder import embed_captions, embed_pictures

    frames = frames[:: math.ceil(len(frames) / MAX_FRAMES_COMPARED)]
    try:
        likeness = (
            embed_pictures([f.picture for f in frames], runners)
            @ embed_captions([claim], runners)[0]
        )
    except Refusal as refusal:
        if refusal.code not in MODEL_IS_ABSENT:
            raise
        return  # The answer stands; its citations then rest on the times that it names.
    for frame, value in zip(frames, likeness, strict=True):
        supports[place_of(frame, prepared)].relevance = float(value)


def _named_places(answer: str, places: list[Place]) -> set[Place]:
    pages = {int(latin or chinese) for latin, chinese in NAMED_PAGE.findall(answer)}
    times = {3600 * int(h or 0) + 60 * int(m) + int(s) for h, m, s in _NAMED_TIME.findall(answer)}
    return {
        p for p in places if p.page in pages or (p.time_s is not None and int(p.time_s) in times)
    }
