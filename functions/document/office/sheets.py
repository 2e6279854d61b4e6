"""XLSX: one page for each sheet, with values as the spreadsheet displays them."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from shokado.functions.document.office import drawings
from shokado.functions.document.office.date_formats import serial_of
from shokado.functions.document.office.draft import Draft, Piece
from shokado.functions.document.office.number_formats import BUILT_IN, display, display_text
from shokado.functions.document.office.package import (
    Element,
    Part,
    attribute,
    children,
    whole_number,
)
from shokado.functions.document.plain.grids import Grid, Span, grid_pieces
from shokado.specs.refusals import corrupt
from shokado.specs.settings import settings

_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d{1,7})")
# Characters that XML cannot hold. Surrogates are left as typed: alone, they are not text.
_ESCAPE = re.compile(r"_x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")


@dataclass
class _Workbook:
    strings: list[str]
    formats: list[str]  # by cell style
    from_1904: bool
    characters: int = 0  # in the cells read so far


def read_sheets(main: Part, draft: Draft) -> None:
    listed = main.root.findall("sheets/sheet")
    settings().check_pages(len(listed))
    strings = [_string(e) for part in main.linked("sharedStrings") for e in part.stream("si")]
    formats = []
    with draft.surviving_damage():
        formats = [code for part in main.linked("styles") for code in _formats(part.root)]
    options = main.root.find("workbookPr")
    from_1904 = options is not None and options.get("date1904") in ("1", "true")
    workbook = _Workbook(strings, formats, from_1904)
    for entry in listed:
        draft.new_page()
        hidden = "" if entry.get("state", "visible") == "visible" else " (hidden)"
        draft.add([("heading", f"## {_unescape(entry.get('name', 'Sheet'))}{hidden}")])
        with draft.surviving_damage(whole_page=True):
            sheet = main.follow(attribute(entry, "id"))
            if sheet is None:
                raise corrupt("sheet", "it is missing from the file")
            draft.add(grid_pieces(*_cells(sheet, workbook, draft)))
            with draft.surviving_damage():
                draft.add(_comments(sheet))
                for drawing in sheet.linked("drawing"):
                    draft.add(_drawn(drawing.root, drawing, draft))


def _formats(styles: Element) -> list[str]:
    custom = styles.iterfind("numFmts/numFmt")
    codes = BUILT_IN | {whole_number(e.get("numFmtId")): e.get("formatCode", "") for e in custom}
    used = (whole_number(style.get("numFmtId")) for style in styles.iterfind("cellXfs/xf"))
    return [codes.get(number) or "General" for number in used]


def _string(element: Element) -> str:
    """Its runs, without the phonetic guides that sit beside them."""
    texts = (c.text if c.tag == "t" else c.findtext("t") for c in element if c.tag in ("t", "r"))
    return _unescape("".join(filter(None, texts)))


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


@functools.cache
def _column(letters: str) -> int:
    return functools.reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters.upper(), 0)


def _cells(sheet: Part, workbook: _Workbook, draft: Draft) -> tuple[Grid, list[Span]]:
    """Only filled cells are kept: a sheet's declared size is often wrong, or the whole million."""
    grid: Grid = {}
    merged = []
    row = 0
    for element in sheet.stream("row", "mergeCell"):
        if element.tag == "mergeCell":
            if len(corners := _REFERENCE.findall(element.get("ref", ""))) == 2:
                (left, top), (right, bottom) = corners
                merged.append(Span(int(top), _column(left), int(bottom), _column(right)))
            continue
        row, column = whole_number(element.get("r"), row + 1), 0
        for cell in element:
            place = _REFERENCE.match(cell.get("r", ""))
            column = _column(place[1]) if place else column + 1
            if len(cell) and (text := _value(cell, workbook, draft).strip()):
                grid.setdefault(row, {})[column] = text
                workbook.characters += len(text)
        # A shared string is stored once, however many cells show it.
        settings().check_unzipped(workbook.characters)
    return grid, merged


def _value(cell: Element, workbook: _Workbook, draft: Draft) -> str:
    parts = {child.tag: child for child in cell}
    kind, style = cell.get("t", "n"), whole_number(cell.get("s"))
    code = workbook.formats[style] if 0 <= style < len(workbook.formats) else "General"
    raw: str = (parts["v"].text or "") if "v" in parts else ""
    if "is" in parts:
        return display_text(_string(parts["is"]), code)
    if not raw:
        if "f" not in parts or (kind == "str" and "v" in parts):
            return ""
        detail = "Some formulas were saved without a result, and are given as formulas."
        draft.note("formulas_not_calculated", detail)
        return f"={parts['f'].text or '…'}"
    if kind == "s":
        if 0 <= (index := whole_number(raw, -1)) < len(workbook.strings):
            return display_text(workbook.strings[index], code)
        draft.note("part_unreadable", "Some cells name text that is not in the file.", "cut")
        return ""
    if kind == "b":
        return "TRUE" if raw in ("1", "true") else "FALSE"
    if kind == "d":
        serial = serial_of(raw)
        return raw if serial is None or code == "General" else display(repr(serial), code)
    return display(raw, code, workbook.from_1904) if kind == "n" else _unescape(raw)


def _comments(sheet: Part) -> Iterator[Piece]:
    threads = [e for part in sheet.linked("threadedComment") for e in part.root]
    for comment in threads:
        yield "note", f"Comment on {comment.get('ref')}: {comment.findtext('text', '')}"
    # A thread is also saved as an old-style note, behind a paragraph of boilerplate.
    threaded = {comment.get("ref") for comment in threads}
    for part in sheet.linked("comments"):
        for comment in part.root.iter("comment"):
            if comment.get("ref") not in threaded:
                text = " ".join(" ".join(map(_string, comment.iterfind("text"))).split())
                yield "note", f"Comment on {comment.get('ref')}: {text}"


def _drawn(parent: Element, part: Part, draft: Draft) -> Iterator[Piece]:
    for child in children(parent):
        if child.tag == "txBody":
            yield "paragraph", drawings.body_text(child, part)
        else:
            yield from drawings.graphic(child, part, draft)
            yield from _drawn(child, part, draft)
