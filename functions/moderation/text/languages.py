"""The language of a window of text, as an ISO 639 code."""

import functools
import unicodedata

import regex

from shokado.functions.moderation.text.undisguise import undisguise
from shokado.functions.moderation.text.words import rank

# A text is English if this share of its words, undisguised, are among so many frequent ones.
ENGLISH_SHARE, ENGLISH_WORDS = 0.8, 20_000
# A few words fit many languages, so widely written ones start ahead, in log-likelihood.
HEAD_START = (
    dict.fromkeys(("it", "nl", "pl", "tr", "id", "vi", "sv", "ru", "uk", "fa", "ja", "ko"), 8.0)
    | dict.fromkeys(("de", "es", "fr", "pt"), 12.0)
    | {"en": 16.0, "ar": 12.0, "hi": 16.0}
)
# Spoken varieties, which people mix with the written language, and `zxx`, which is none.
WRITTEN_AS = {"ary": "ar", "arz": "ar", "pcm": "en", "wuu": "zh", "yue": "zh", "zxx": "en"}

# How much better than English another language must fit one sentence of an English text.
FOREIGN_BY = 20.0

_SENTENCE = regex.compile(r"[^.!?\n。！？]+")
_NO_LANGUAGE = regex.compile(r"https?://\S+|www\.\S+|\S*@[a-z0-9_.]+|\[[a-z]+\]", regex.IGNORECASE)
_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HANGUL = regex.compile(r"\p{Hangul}")
# Without its tone marks, Vietnamese is a row of short English words.
_VIETNAMESE = regex.compile(r"[ơưđ\u1ea0-\u1ef9]")
_OTHER_WORD = regex.compile(r"(?:[^\P{L}\p{Han}]\p{M}*){2,}")
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:'[a-z]{1,2}\b)?")
_CONTRACTION = regex.compile(r"(?:n't|'(?:s|m|d|re|ve|ll))$")


@functools.lru_cache(maxsize=256)
def language_of(text: str) -> str:
    """English where there are no words to go by."""
    written = _NO_LANGUAGE.sub(" ", unicodedata.normalize("NFKC", text))
    han, other_words = len(_HAN.findall(written)), len(_OTHER_WORD.findall(written))
    if len(_KANA.findall(written)) > max(han / 4, other_words / 2):
        return "ja"
    if han > other_words:
        return "zh"
    if len(_HANGUL.findall(written)) > other_words:
        return "ko"
    return "en" if _is_plainly_english(written) else _likeliest(written)


@functools.lru_cache(maxsize=256)
def foreign_sentences(text: str) -> dict[str, str]:
    """Those of an English or Chinese text that are clearly in a third language, by language."""
    found: dict[str, str] = {}
    if language_of(text) in ("en", "zh") and len(sentences := _SENTENCE.findall(text)) > 1:
        for sentence in sentences:
            language = language_of(sentence)
            if language not in ("en", "zh") and _lead_over_english(sentence) > FOREIGN_BY:
                found[language] = f"{found.get(language, '')} {sentence.strip()}.".lstrip()
    return found


def _lead_over_english(text: str) -> float:
    import py3langid

    words = _WORD.findall(_NO_LANGUAGE.sub(" ", text).lower())
    if len(words) < 3 and not (_KANA.search(text) or _HANGUL.search(text)):
        return 0.0
    fits = dict(py3langid.rank(" ".join(words)))
    return float(max(fits.values()) - fits["en"])


def _is_plainly_english(text: str) -> bool:
    if len(_VIETNAMESE.findall(text)) > 1:
        return False
    words = [_CONTRACTION.sub("", word) for word in _WORD.findall(undisguise(text).text)]
    return sum(rank(word) <= ENGLISH_WORDS for word in words) >= ENGLISH_SHARE * len(words)


def _likeliest(text: str) -> str:
    import py3langid

    fits = py3langid.rank(" ".join(_WORD.findall(text.lower())))
    code = str(max(fits, key=lambda fit: fit[1] + HEAD_START.get(fit[0], 0.0))[0])
    return WRITTEN_AS.get(code, code)
