"""The line on which each key of a TOML document is set. `tomllib` keeps no positions."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

Place = tuple[str | int, ...]
_MAY_END = re.compile(r"""[\]}]|'''|\"\"\"""")


def lines_of(source: str) -> dict[Place, int]:
    """`source` is valid TOML. A place is a path of keys, with indices in arrays of tables."""
    lines: dict[Place, int] = {}
    lengths: Counter[Place] = Counter()
    table: Place = ()
    for number, text, parsed in _statements(source):
        if text.lstrip().startswith("["):
            table = _table(parsed, lengths)
            places = [table[:length] for length in range(1, len(table) + 1)]
        else:
            places = list(_keys(parsed, table))
        for place in places:
            lines.setdefault(place, number)
    return lines


def line_of(place: Sequence[str | int], lines: dict[Place, int]) -> int | None:
    """Of the place, or else of the nearest thing around it."""
    around = (tuple(place[:length]) for length in range(len(place), 0, -1))
    return next((lines[one] for one in around if one in lines), None)


def _statements(source: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """A statement is the shortest run of lines that parses alone."""
    pending: list[str] = []
    for number, line in enumerate(source.split("\n"), 1):
        pending.append(line)
        if len(pending) > 1 and not _MAY_END.search(line):
            continue
        try:
            parsed = tomllib.loads(text := "\n".join(pending) + "\n")
        except tomllib.TOMLDecodeError:
            continue
        yield number - len(pending) + 1, text, parsed
        pending = []


def _table(header: Any, lengths: Counter[Place]) -> Place:
    place: Place = ()
    while header:
        ((key, header),) = header.items()
        place += (key,)
        if isinstance(header, list):
            lengths[place] += 1
            header = None
        if lengths[place]:
            place += (lengths[place] - 1,)
    return place


def _keys(parsed: dict[str, Any], within: Place) -> Iterator[Place]:
    for key, value in parsed.items():
        yield (*within, key)
        if isinstance(value, dict):
            yield from _keys(value, (*within, key))
