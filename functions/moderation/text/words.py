"""What counts as an ordinary word, which is how a disguise is told from innocent text."""

import functools
import itertools
import math

from shokado.functions.moderation.text.windows import Span

# The list is ranked by frequency. Further down it is mostly names, and at two letters initials.
COMMON_WORDS = 50_000
_SHORT_WORDS = frozenset({
    "a", "i", "am", "an", "as", "at", "be", "by", "do", "go", "he", "hi", "id", "if", "in",
    "is", "it", "me", "mr", "ms", "my", "no", "of", "oh", "ok", "on", "or", "so", "to",
    "tv", "up", "us", "we",
})  # fmt: skip
_LONGEST_WORD = 24


@functools.cache
def _ranks() -> dict[str, int]:
    import wordninja

    # Its costs grow with rank, and the dictionary is in that order.
    listed = itertools.islice(wordninja.DEFAULT_LANGUAGE_MODEL._wordcost, COMMON_WORDS)
    return {
        word: rank
        for rank, word in enumerate(listed, 1)
        if word in _SHORT_WORDS or (len(word) > 2 and word.isalpha())
    }


def rank(word: str) -> float:
    """1 for the most frequent English word; infinite for what is not a common word."""
    return _ranks().get(word, math.inf)


def is_word(word: str) -> bool:
    return word in _ranks()


def split_words(letters: str) -> list[Span]:
    """English written with no spaces, as its likeliest words. Letters left over stay together."""
    ranks, stray_cost = _ranks(), math.log(COMMON_WORDS) + 4
    best = [(0.0, 0, True)]
    for end in range(1, len(letters) + 1):
        options = [(best[end - 1][0] + stray_cost, end - 1, False)]
        for start in range(max(0, end - _LONGEST_WORD), end):
            if place := ranks.get(letters[start:end]):
                options.append((best[start][0] + math.log(place) + 3, start, True))
        best.append(min(options))
    spans: list[Span] = []
    end, was_stray = len(letters), False
    while end:
        _, start, known = best[end]
        spans.append((start, spans.pop()[1] if was_stray and not known else end))
        end, was_stray = start, not known
    return spans[::-1]


def chinese_words(text: str) -> list[Span]:
    import rjieba

    ends = list(itertools.accumulate(len(word) for word in rjieba.cut(text, False)))
    return list(zip([0, *ends], ends, strict=False))


@functools.lru_cache(maxsize=1 << 15)
def sound_of(character: str) -> str:
    """A Chinese character's usual pinyin, without its tone. Any other character as it is."""
    if character.isascii():
        return character
    from pypinyin import lazy_pinyin

    return "".join(lazy_pinyin(character))
