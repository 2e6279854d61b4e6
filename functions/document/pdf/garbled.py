"""Whether a text layer spells anything. A font's map to Unicode can be missing or wrong."""

import re
import unicodedata
from collections.abc import Sequence

UNMAPPED = re.compile(r"[\ufffd\ue000-\uf8ff]")
# Letters or digits, with the punctuation that real words have around and within them.
PLAUSIBLE = re.compile(
    r"[\"'“‘„«¿¡(\[{<$€£#@*+−–—-]*\w+([-–—'’./:,&@+=_×]{1,3}\w+|\(\w*\))*[\"'”’»)\]}>.,;:!?%*†‡®™°+–—…-]*"
)
LATIN_WORD = re.compile(r"[A-Za-z]{4,}")
UNSPEAKABLE = re.compile(r"^[^aeiouy]+$|[^aeiouy]{6}|q[^ua]|[jvx][bcdfgjkmqvwxz]{2}")
# Cyrillic to Tibetan, with Hebrew, Arabic and the Indic scripts; and Hangul.
BEYOND_OCR = re.compile(r"[\u0400-\u0fff\uac00-\ud7af]")
HAN = re.compile(r"[\u3400-\u9fff]")


def is_unmapped(words: Sequence[str]) -> bool:
    text = "".join(words)
    if len(UNMAPPED.findall(text)) <= 0.3 * len(text):
        return False
    # Half of a text in a script that OCR cannot read is better than what OCR would make of it.
    return len(BEYOND_OCR.findall(text)) < 0.4 * len(text)


def looks_garbled(words: Sequence[str]) -> bool:
    """A suspicion, which OCR then settles: formulas and code can look like this too."""
    text = "".join(words)
    if len(text) < 4:
        return False
    han = HAN.findall(text)
    if len(han) > 0.3 * len(text):
        return len(han) >= 8 and sum(map(_is_rare_han, han)) > 0.3 * len(han)
    if len(set(text)) > 3 and sum(map(str.isalnum, text)) < 0.3 * len(
        text.replace(".", "").replace("_", "")
    ):
        return True
    letters = [character for character in text if character.isalpha()]
    latin = [c for c in letters if c.isascii() or unicodedata.name(c, "").startswith("LATIN")]
    # OCR cannot check the other scripts, so their text layers stand.
    if len(latin) < 0.5 * len(letters):
        return False
    if len(latin) >= 20 and sum(not c.isascii() for c in latin) > 0.5 * len(latin):
        return True
    long_words = [word for word in words if len(word) >= 3 and len(set(word)) > 2]
    if sum(not PLAUSIBLE.fullmatch(word) for word in long_words) > 0.5 * len(long_words):
        return True
    spelled = set(LATIN_WORD.findall(" ".join(words).lower()))
    return len(spelled) >= 5 and sum(bool(UNSPEAKABLE.search(w)) for w in spelled) > 0.35 * len(
        spelled
    )


def _is_rare_han(character: str) -> bool:
    return not any(character.encode(common, "ignore") for common in ("gb2312", "big5", "shift_jis"))


def agree(layer: str, read: str) -> bool:
    """Whether OCR found the text layer's letter triples."""
    ours, theirs = (
        {text[at : at + 3] for at in range(len(text) - 2)}
        for text in (re.sub(r"[\W_]", "", text.casefold()) for text in (layer, read))
    )
    return len(ours & theirs) > 0.5 * len(ours)
