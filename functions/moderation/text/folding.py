"""Characters folded to one form, with the place that each came from."""

import functools
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import regex

from shokado.functions.moderation.text.windows import Span

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Script=Inherited}\p{Cs}\p{Cc}]")
_HAN = regex.compile(r"\p{Han}")
_QUOTES = {"’": "'", "‘": "'", "ʼ": "'", "`": "'", "´": "'", "“": '"', "”": '"'}
# Look-alikes that people use and Unicode's table of confusables leaves out.
_LOOK_ALIKES = dict(zip("ияцшщдлєђกץµ", "nruwwanehnyu", strict=True))
_FIRST_FLAG_LETTER = 0x1F1E6
LONGEST_REPEAT = 3


@dataclass(frozen=True)
class Mapped:
    """Text made from an original. Character `i` came from `spans[i]` of the original."""

    text: str
    spans: list[Span]

    def original(self, start: int, end: int) -> Span:
        return self.spans[start][0], self.spans[end - 1][1]

    def rewritten(self, edits: Iterable[tuple[int, int, "Mapped"]]) -> "Mapped":
        """With each range replaced. The ranges are in order and do not overlap."""
        pieces, spans, done = [], [], 0
        for start, end, new in edits:
            pieces += [self.text[done:start], new.text]
            spans += self.spans[done:start] + new.spans
            done = end
        return Mapped("".join(pieces) + self.text[done:], spans + self.spans[done:])


def fold(text: str) -> Mapped:
    """Lower case, Latin for look-alikes, simplified Chinese, nothing invisible, short repeats."""
    characters: list[str] = []
    spans: list[Span] = []
    repeats = 0
    for index, original in enumerate(text):
        for character in fold_character(original):
            repeats = repeats + 1 if characters and characters[-1] == character else 1
            if repeats > LONGEST_REPEAT and not character.isdigit():
                spans[-1] = (spans[-1][0], index + 1)
            else:
                characters.append(character)
                spans.append((index, index + 1))
    return Mapped("".join(characters), spans)


@functools.lru_cache(maxsize=1 << 15)
def fold_character(character: str) -> str:
    if character.isspace() or character == "\u2800":  # The blank Braille cell.
        return "\n" if character in "\n\r\u2028\u2029" else " "
    if _INVISIBLE.match(character):
        return ""
    if character in _QUOTES:
        return _QUOTES[character]
    if character.isascii():
        return character.lower()
    if 0 <= (letter := ord(character) - _FIRST_FLAG_LETTER) < 26:
        return chr(ord("a") + letter)
    if character in "™℠":  # As letters they would join the word before them.
        return " "
    parts = _INVISIBLE.sub("", unicodedata.normalize("NFKD", character))
    return "".join(map(_plain_form, unicodedata.normalize("NFC", parts)))


def _plain_form(character: str) -> str:
    import disarm

    if character.isascii():
        return character.lower()
    if _HAN.match(character):
        return str(_simplifier().convert(character))
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    if unicodedata.category(character).startswith("P"):
        return character
    for form in (character, character.lower()):
        if (latin := str(disarm.normalize_confusables(form))).isascii() and latin.isalpha():
            return latin.lower()
    return _LOOK_ALIKES.get(character.lower(), character.casefold())


@functools.cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
