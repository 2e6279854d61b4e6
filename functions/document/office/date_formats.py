"""A spreadsheet's day count through a date or time format code."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

# Spelled out, since `calendar` follows the process's locale.
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EPOCH = datetime(1899, 12, 30)
_DAYS_TO_1904 = 1462
# Spreadsheets count a 29 February 1900, so earlier days are one off.
_FALSE_LEAP_DAY = 60
_LAST_DAY = 2_958_465
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DAY_S = 86_400


class Token(NamedTuple):
    kind: str
    text: str


def serial_of(iso: str) -> float | None:
    """Strict files store dates as text."""
    try:
        is_time = re.match(r"T?\d\d:", iso)
        moment = datetime.fromisoformat(f"1899-12-30T{iso.lstrip('T')}" if is_time else iso)
    except ValueError:
        return None
    return (moment.replace(tzinfo=None) - _EPOCH) / timedelta(days=1)


def show_date(serial: float, tokens: list[Token], from_1904: bool) -> str | None:
    """None for a number that is no date."""
    codes = [token.text.lower() for token in tokens if token.kind == "date"]
    is_span = any(code[0] == "[" for code in codes)
    days = abs(serial) + (_DAYS_TO_1904 if from_1904 else 1 if serial < _FALSE_LEAP_DAY else 0)
    if days >= _LAST_DAY + 1 or (serial < 0 and not is_span and codes[0][0] != "h"):
        return None
    places = min(3, sum(token.kind == "digit" for token in tokens))
    seconds, part = divmod(round(abs(serial) * _DAY_S * 10**places), 10**places)
    offset = timedelta(days=round(days - abs(serial)), seconds=seconds)
    moment = _EPOCH + min(offset, datetime.max - _EPOCH)
    decimals = iter(f"{part:0{places}}")
    text, at = "", 0
    for token in tokens:
        if token.kind == "date":
            text += _field(codes, at, moment, seconds)
            at += 1
        else:
            text += next(decimals, "0") if token.kind == "digit" else token.text
    return "-" * (serial < 0) + text.strip()


def _field(codes: list[str], at: int, moment: datetime, seconds: int) -> str:
    code = codes[at]
    letter, size = code[0], len(code)
    if letter == "[":
        return f"{seconds // _SECONDS[code[1]]:0{size - 2}}"
    if "/" in code:
        return ("AM" if moment.hour < 12 else "PM")[: 2 if size > 3 else 1]
    if letter == "g":  # An era's name. The year that follows is given in full instead.
        return ""
    if letter in "yeb":
        return f"{moment.year % 100:02}" if letter == "y" and size <= 2 else str(moment.year)
    if letter in "da" and size > 2:
        return _DAYS[moment.weekday()][: 3 if size == 3 else None]
    if letter == "m" and size > 2:
        return _MONTHS[moment.month - 1][: {3: 3, 5: 1}.get(size)]
    after_hours = at > 0 and codes[at - 1].lstrip("[")[0] == "h"
    before_seconds = at + 1 < len(codes) and codes[at + 1].lstrip("[")[0] == "s"
    is_twelve_hour = any("/" in each for each in codes)
    number = {
        "d": moment.day,
        "h": (moment.hour - 1) % 12 + 1 if is_twelve_hour else moment.hour,
        "m": moment.minute if after_hours or before_seconds else moment.month,
        "s": moment.second,
    }[letter]
    return f"{number:0{min(2, size)}}"
