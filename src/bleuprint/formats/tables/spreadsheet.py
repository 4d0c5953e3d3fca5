"""XLSX, XLS and ODS workbooks. Every visible sheet that holds a table is read."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, NotThereError, ReadOptions, ReadReport
from bleuprint.formats.io.containers import ZIP_FAULTS, check_expansion
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.headers import Row, find_header
from bleuprint.formats.tables.table import read_table

MOST_CELLS = 20_000_000
"""In the rectangle from A1 to a sheet's last value. calamine takes 32 bytes for each, empty or not."""

_XLSX_VALUE = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^>]*+(?<!/)>(?!</)""")
_ODS_PART = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,12})""")


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    tables = _visible_sheets(file.path, report)
    # Where some sheets name their columns, the others are notes.
    chosen = [name for name, rows in tables.items() if find_header(rows, options)]
    chosen = (
        chosen
        or [name for name, rows in tables.items() if any(len(row.filled) > 1 for row in rows)]
        or list(tables)[:1]
    )
    faults = []
    for name, rows in tables.items():
        if name in chosen:
            try:
                yield from read_table(
                    Path(f"{file.path}[{name}]") if len(tables) > 1 else file.path, rows, options, report
                )
            except NotThereError as error:
                faults.append(error)
        elif rows:
            report.warn(f"{file.path}: the sheet {name} holds no table of translations, and was not read")
    if faults and len(faults) == len(chosen):
        raise faults[0]
    for fault in faults:
        report.warn(f"a sheet was not read: {fault}")


def _visible_sheets(path: Path, report: ReadReport) -> dict[str, list[Row]]:
    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            hidden = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible
            ]
            if hidden:
                report.notice(f"{path}: hidden sheets were not read: {', '.join(hidden)}")
            return {
                name: _filled_rows(book.get_sheet_by_name(name))
                for name in book.sheet_names
                if name not in hidden
            }
    except (CalamineError, *ZIP_FAULTS) as error:
        raise InputError(path, f"this workbook cannot be read: {error}") from None


def _filled_rows(sheet: CalamineSheet) -> list[Row]:
    if sheet.start is None:
        return []
    margin = [""] * sheet.start[
        1
    ]  # calamine keeps the empty rows at the top, but not the columns at the left
    numbered = enumerate(sheet.iter_rows(), start=1)
    return [
        Row(number, [*margin, *map(_shown, cells)])
        for number, cells in numbered
        if cells.count("") < len(cells)
    ]


def _check_size(path: Path) -> None:
    """Before calamine, which would fill the memory. The old XLS format cannot hold as many cells."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                for rows, columns in (_ods_extents if name == "content.xml" else _xlsx_extents)(
                    archive.read(name)
                ):
                    if rows * columns > MOST_CELLS:
                        cause = f"a sheet has values as far as row {rows:,} and column {columns:,}, which spans over {MOST_CELLS:,} cells"
                        raise InputError(path, f"{cause}; delete the far-off cells, or save the table as CSV")


def _xlsx_extents(xml: bytes) -> Iterator[tuple[int, int]]:
    rows, letters = 0, {b""}
    for cell in _XLSX_VALUE.finditer(xml):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    yield (
        rows,
        max(reduce(lambda number, letter: 26 * number + letter - ord("@"), name, 0) for name in letters),
    )


def _ods_extents(xml: bytes) -> Iterator[tuple[int, int]]:
    """At each value, how far its sheet reaches."""
    row = column = widest = 0
    for part in _ODS_PART.finditer(xml):
        repeats = int(match[1]) if (match := _ODS_REPEATS.search(part[2])) else 1
        if part[1] == b"table":
            row = widest = 0
        elif part[1] == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in part[2]:
                yield row, (widest := max(widest, column))


def _shown(value: Any) -> str:
    """A cell as the spreadsheet shows it: 42, not 42.0."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
