"""Reading order: cut the page at gutters and gaps, columns before rows."""

from collections.abc import Sequence

from shokado.functions.document.layout.sheet import R, Rect, around, in_rows

# In units of the body text's size.
LEAST_GUTTER = 0.7
LEAST_COLUMN = 7.0
MOST_DEPTH = 24


def in_reading_order(
    items: Sequence[R], size: float, leftwards: bool, depth: int = 0
) -> list[list[R]]:
    """Lines in the order in which they are read; each holds its items from left to right."""
    if len(items) < 2 or depth > MOST_DEPTH:
        return in_rows(items)
    strips = _strips(items)
    gutter = _gutter(items, size)
    parts: list[list[R]]
    if gutter is not None and len(in_rows(items)) > 1:
        parts = [[i for i in items if i.x < gutter], [i for i in items if i.x >= gutter]]
        parts = parts[::-1] if leftwards else parts
    elif len(strips) > 1:
        parts = _sections(strips, size)
    else:
        return in_rows(items)
    return [line for part in parts for line in in_reading_order(part, size, leftwards, depth + 1)]


def _strips(items: Sequence[R]) -> list[list[R]]:
    """Split at every level that no item crosses. Tightly set lines overlap a little."""
    strips: list[list[R]] = []
    bottom = -float("inf")
    for item in sorted(items, key=lambda item: item.y0):
        slack = min(0.2 * item.height, 3.0)
        if item.y0 + slack >= bottom:
            strips.append([])
        strips[-1].append(item)
        bottom = max(bottom, item.y1 - slack)
    return strips


def _gutter(items: Sequence[Rect], size: float) -> float | None:
    """The first clear vertical channel with a column of text on each side of it.

    Labels beside their values, or numbers beside titles, are too narrow to be columns.
    """
    ordered = sorted(items, key=lambda item: item.x0)
    right_end = max(item.x1 for item in ordered)
    left_end, reach = ordered[0].x0, ordered[0].x1
    for item in ordered[1:]:
        is_clear = item.x0 - reach >= LEAST_GUTTER * size
        if is_clear and min(reach - left_end, right_end - item.x0) >= LEAST_COLUMN * size:
            return (reach + item.x0) / 2
        reach = max(reach, item.x1)
    return None


def _sections(strips: list[list[R]], size: float) -> list[list[R]]:
    """Join neighbouring strips that share a gutter: a gap that lines up by chance is no break."""
    sections: list[list[R]] = []
    has_gutter = False
    for strip in strips:
        if has_gutter and _gutter([*sections[-1], *strip], size) is not None:
            sections[-1] = [*sections[-1], *strip]
            continue
        has_gutter = _gutter(strip, size) is not None
        # One column may start higher than the other.
        while has_gutter and sections and around(strip).y0 - around(sections[-1]).y1 < 2.5 * size:
            if _gutter([*sections[-1], *strip], size) is None:
                break
            strip = [*sections.pop(), *strip]
        sections.append(strip)
    return sections if len(sections) > 1 else strips
