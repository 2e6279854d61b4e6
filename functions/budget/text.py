"""The cost of text, estimated without a tokenizer and erring high."""

import bisect
import string
from typing import Any

from shokado.specs.contracts import Target
from shokado.specs.parts import TextPart


def _byte_classes() -> bytes:
    table = bytearray(b"." * 256)
    for members, symbol in (
        (string.ascii_lowercase.encode(), "a"),
        (string.ascii_uppercase.encode(), "A"),
        (string.digits.encode(), "0"),
        (b" ", " "),
        (range(0x80, 0xC0), "-"),  # UTF-8 continuation bytes
        (range(0xC0, 0xE0), "2"),  # lead bytes, by the length of their character
        (range(0xE0, 0xF0), "3"),
        (range(0xF0, 0x100), "4"),
    ):
        for byte in members:
            table[byte] = ord(symbol)
    return bytes(table)


_CLASSES = _byte_classes()


def text_tokens(target: Target, text: str) -> int:
    """A token for each digit, sign and capital, and for every three letters of a word."""
    classes = text.encode("utf-8", "replace").translate(_CLASSES)
    wide = target.text.wide_character_tokens
    non_ascii = (wide - 1) * classes.count(b"2") + wide * classes.count(b"3")
    non_ascii += 4 * classes.count(b"4")
    # A space is free before a word.
    spaces = classes.count(b" ") - classes.count(b" a") - classes.count(b" A")
    # Codes and keys split into far more tokens than words do. These are their signs.
    codes = 8 * classes.count(b"a" * 16) + classes.count(b"a0") + classes.count(b"aA")
    words = classes.replace(b"aaa", b"w").replace(b"aa", b"w").replace(b"Aw", b"w")
    letters = words.count(b"w") + words.count(b"a") + words.count(b"A")
    return non_ascii + spaces + letters + codes + classes.count(b"0") + classes.count(b".")


def label_tokens(target: Target, label: str) -> int:
    """A label is followed by a line break."""
    return text_tokens(target, label) + 1 if label else 0


def text_part(target: Target, text: str, label: str = "", **place: Any) -> TextPart:
    tokens = text_tokens(target, text) + label_tokens(target, label)
    return TextPart(text=text, label=label, tokens=tokens, **place)


def cut_text(target: Target, text: str, budget: int) -> str:
    """The longest start of `text` within the budget, ending at a line or a word if one is near."""
    if text_tokens(target, text) <= budget:
        return text
    lengths = range(min(len(text), 8 * max(0, budget)) + 1)
    end = bisect.bisect_right(lengths, budget, key=lambda n: text_tokens(target, text[:n])) - 1
    kept = text[: max(0, end)]
    for separator in ("\n", " "):
        if (at := kept.rfind(separator)) > 0.8 * len(kept):
            kept = kept[:at]
            break
    # The estimate is not quite monotonic, and the budget is a promise.
    while kept and text_tokens(target, kept) > budget:
        kept = kept[:-1]
    return kept


def clock(seconds: float) -> str:
    """A time as a model reads and cites it: [1:05] or [1:02:05]."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"[{hours}:{minute:02}:{second:02}]" if hours else f"[{minute}:{second:02}]"


def page_label(page: int) -> str:
    return f"Page {page}:"
