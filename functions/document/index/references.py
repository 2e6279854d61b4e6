"""Pages that a question names: "page 12", "the cover", "Figure 3", "第三页"."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from shokado.specs.pages import Page

# How sure a reference is, from 0 to 1.
CERTAIN, LIKELY, POSSIBLE = 1.0, 0.8, 0.25
LONGEST_RANGE = 20
# Printed page number -> pages of the file. It costs a pass over the file, so it is asked lazily.
PrintedNumbers = Callable[[], dict[int, list[int]]]
Reference = tuple[int, float]

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_CARDINALS = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
    "|sixteen|seventeen|eighteen|nineteen|twenty"
)
_HAN_DIGITS, _HAN_UNITS = "零一二三四五六七八九", {"十": 10, "百": 100, "千": 1000}
_HAN = "[零一二三四五六七八九十百千]{1,7}"
_NUMBER = rf"(?:\d{{1,5}}|{_CARDINALS})\b"
_NUMBERED = re.compile(
    rf"\b(?:pages?|slides?|sheets?|pp?\.)\s*(?:no\.?|number|#|\()?\s*"
    rf"({_NUMBER}(?:\s*(?:-|–|to|through|,|and|&|, and)\s*(?:page\s*)?{_NUMBER})*)"
)
_COUNTED = re.compile(
    rf"\b({_ORDINALS}|\d{{1,5}}(?=st|nd|rd|th))\w{{0,2}} (?:cover )?(?:page|slide|sheet)\b"
    rf"|第\s*(\d{{1,5}}|{_HAN})\s*(?:页|頁|张幻灯片)"
)
_FIRST_FEW = re.compile(rf"\b(first|last) ({_NUMBER}) (?:pages|slides)")
_FRONT = re.compile(
    r"\b((on|in|from|of) (the |its )?(front )?cover\b|(the|front) cover\W*$"
    r"|(cover|title|front|opening) (page|slide)"
    r"|cover of (the|this) (doc|report|book|paper|magazine|manual|guide|brochure|file))"
    r"|^\W*(the )?cover\b|封面|首页"
)
_BACK = re.compile(r"\b(last|final|back|closing) (page|slide|cover)|封底|最后一页|末页")
_KINDS = {
    "figure": r"fig(?:ure|\.)?|图|圖",
    "table": r"table|表",
    **{
        kind: kind
        for kind in ("chart", "exhibit", "appendix", "chapter", "section", "unit", "algorithm")
    },
}
_LABEL = r"\d{1,3}(?:[.-]\d{1,3})*[a-z]?|[a-z](?:[.-]?\d{1,3})?|[ivx]{2,4}"


def named_pages(question: str, pages: Sequence[Page], printed: PrintedNumbers) -> dict[int, float]:
    """Each page that the question points at, with how sure that is."""
    text = unicodedata.normalize("NFKC", question).lower()
    known = {page.number for page in pages}
    found = [*_by_number(text, printed), *_by_place(text, pages), *_by_caption(text, pages)]
    return {page: sure for page, sure in sorted(found, key=lambda f: f[1]) if page in known}


def _by_number(text: str, printed: PrintedNumbers) -> Iterator[Reference]:
    """A reader may mean the viewer's count or the number printed on the page: offer both."""
    numbers = [n for match in _NUMBERED.finditer(text) for n in _listed(match[1])]
    printed_on = printed() if numbers else {}
    for number in numbers:
        yield number, CERTAIN
        yield from ((page, LIKELY) for page in printed_on.get(number, []))


def _listed(text: str) -> Iterator[int]:
    for first, last in re.findall(rf"\b({_NUMBER})(?:\s*(?:-|–|to|through)\s*({_NUMBER}))?", text):
        start = _value(first)
        yield from range(start, min(max(start, _value(last or first)), start + LONGEST_RANGE) + 1)


def _by_place(text: str, pages: Sequence[Page]) -> Iterator[Reference]:
    numbers = [page.number for page in pages]
    filled = [page.number for page in pages if page.route != "blank"]
    for match in _COUNTED.finditer(text):
        place = _value(match[1] or match[2])
        yield place, CERTAIN
        yield from ((page, LIKELY) for page in filled[place - 1 : place])
    for end, count in _FIRST_FEW.findall(text):
        ordered = numbers if end == "first" else numbers[::-1]
        yield from ((page, CERTAIN) for page in ordered[: _value(count)])
    if _BACK.search(text):
        yield from ((page, CERTAIN) for page in numbers[-1:] + filled[-1:])
    elif _FRONT.search(text):
        yield from ((page, CERTAIN) for page in numbers[:1] + filled[:1])


def _by_caption(text: str, pages: Sequence[Page]) -> Iterator[Reference]:
    for kind, spelling in _KINDS.items():
        named = rf"(?<![a-z])(?:{spelling})(?:s?[ -]+|(?=\d))({_LABEL})(?![a-z\d])"
        labels = [label for label in re.findall(named, text) if label != "a" or kind == "appendix"]
        labels += [str(_value(nth)) for nth in re.findall(rf"\b({_ORDINALS}) {kind}\b", text)]
        for label in dict.fromkeys(labels):
            # "Figure 3b" is a part of Figure 3.
            yield from _captioned(spelling, re.sub(r"(?<=\d)[a-z]$", "", label), pages)


def _captioned(spelling: str, label: str, pages: Sequence[Page]) -> Iterator[Reference]:
    """A caption starts a line and is not the subject of a sentence, as in "Table 2 shows"."""
    name = rf"(?<![a-z])(?:{spelling})[ -]*{re.escape(label)}(?![a-z\d]|[.-]\d)"
    mention = re.compile(name, re.IGNORECASE)
    caption = re.compile(rf"^[\W_]*(?i:{name})(?![*_ ]*[a-z,)(所中显])(?!.*\.{{4}})", re.MULTILINE)
    mentioning = [page for page in pages if mention.search(page.text)]
    captioned = [page.number for page in mentioning if caption.search(page.text)]
    yield from ((page.number, POSSIBLE) for page in mentioning)
    # Several captions mean a list of contents, or numbering that starts again in each chapter.
    yield from ((page, LIKELY if len(captioned) == 1 else 2 * POSSIBLE) for page in captioned)


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    for names in (_ORDINALS.split("|"), _CARDINALS.split("|")):
        if number in names:
            return names.index(number) + 1
    total = digit = 0
    for character in number:
        if character in _HAN_UNITS:
            total, digit = total + (digit or 1) * _HAN_UNITS[character], 0
        else:
            digit = _HAN_DIGITS.index(character)
    return total + digit
