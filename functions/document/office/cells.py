"""A workbook's values as they are stored, for arithmetic. A sheet's text shows them rounded."""

import contextlib
import datetime
import functools
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shokado.functions.document.office.containers import refusing_damage, unlocked
from shokado.functions.document.plain.grids import Span
from shokado.functions.stores.media import Media
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

# Cells, empty ones included, that any sheet may span. A large one may span one for each byte.
_MAX_SPARSE_CELLS = 20_000_000
_WIDE_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')
_ROW = re.compile(rb'row r="(\d{1,7})"')
# An empty cell is "".
Cell = str | int | float | bool | datetime.date | datetime.time | datetime.timedelta


class Sheet(NamedTuple):
    # Its page in the document's text, from 1.
    page: int
    name: str
    is_hidden: bool
    # From row 1 and column A.
    rows: Iterator[list[Cell]]
    merged: list[Span]


@functools.cache
def column_number(letters: str) -> int:
    return functools.reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters.upper(), 0)


def cell_name(row: int, column: int) -> str:
    """Both count from 1, so (3, 28) is AB3."""
    letters = ""
    while column > 0:
        column, at = divmod(column - 1, 26)
        letters = chr(ord("A") + at) + letters
    return f"{letters}{row}"


def read_cells(media: Media, password: str | None = None) -> Iterator[Sheet]:
    """It parses the file, so call it inside a decode function."""
    from python_calamine import (
        CalamineWorkbook,
        MergedCellsNotSupported,
        SheetTypeEnum,
        SheetVisibleEnum,
    )

    data = unlocked(media, password)
    _check_extent(data)
    with refusing_damage("workbook"), CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        settings().check_pages(len(book.sheets_metadata))
        for at, listed in enumerate(book.sheets_metadata):
            if listed.typ != SheetTypeEnum.WorkSheet:
                continue
            try:
                sheet = book.get_sheet_by_index(at, load_merged_cells=True)
            except MergedCellsNotSupported:  # The library cannot tell those of ODS.
                sheet = book.get_sheet_by_index(at, load_merged_cells=False)
            margin: list[Cell] = [""] * (sheet.start or (0, 0))[1]
            rows = map(margin.__add__, sheet.iter_rows() if sheet.start else ())
            corners: Sequence[tuple[tuple[int, int], tuple[int, int]]] = ()
            with contextlib.suppress(MergedCellsNotSupported):
                corners = sheet.merged_cell_ranges or ()
            merged = [Span(*(n + 1 for n in (*first, *last))) for first, last in corners]
            yield Sheet(
                at + 1, listed.name, listed.visible != SheetVisibleEnum.Visible, rows, merged
            )


def _check_extent(data: bytes) -> None:
    """The library holds the whole rectangle, so one stray cell could end the process."""
    if not data.startswith(b"PK"):
        return
    with refusing_damage("workbook"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            if not re.search(r"worksheets/[^/]+\.xml$", entry.filename):
                continue
            rows, columns, end = 0, 26, b""
            with archive.open(entry) as stream:
                while chunk := stream.read(2**22):
                    chunk, end = end + chunk, chunk[-32:]
                    rows = max([rows, *map(int, _ROW.findall(chunk))])
                    names = set(_WIDE_COLUMN.findall(chunk))
                    columns = max([columns, *(column_number(name.decode()) for name in names)])
            if rows * columns > max(_MAX_SPARSE_CELLS, entry.file_size):
                raise Refusal(
                    "too_large",
                    f"A nearly empty sheet reaches as far as {cell_name(rows, columns)}.",
                    "Delete the stray cells beyond its tables.",
                )
