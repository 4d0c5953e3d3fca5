"""XLSX, XLS and ODS workbooks. Every visible sheet that holds a table is read."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bleuprint.data.examples import Example, ReadOptions, ReadReport
from bleuprint.data.formats.table import Row, find_header, read_table
from bleuprint.data.io.containers import ZIP_FAULTS, check_expansion
from bleuprint.data.io.lines import DataFile
from bleuprint.errors import InputError


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    try:
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as archive:
                check_expansion(file.path, sum(member.file_size for member in archive.infolist()))
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            # Rows keep their numbers only with the empty area left in.
            sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except (CalamineError, *ZIP_FAULTS) as error:
        raise InputError(file.path, f"this workbook cannot be read: {error}") from None
    tables = {
        name: [Row(number, list(map(_shown, cells))) for number, cells in enumerate(rows, start=1)]
        for name, rows in sheets.items()
    }
    # Where some sheets name their columns, the others are notes.
    chosen = [name for name, rows in tables.items() if find_header(rows, options)]
    chosen = (
        chosen
        or [name for name, rows in tables.items() if any(len(row.filled) > 1 for row in rows)]
        or names[:1]
    )
    for name, rows in tables.items():
        if name in chosen:
            yield from read_table(
                Path(f"{file.path}[{name}]") if len(tables) > 1 else file.path, rows, options, report
            )
        elif any(row.filled for row in rows):
            report.warn(f"{file.path}: the sheet {name} holds no table of translations, and was not read")


def _shown(value: Any) -> str:
    """A cell as the spreadsheet shows it: 42, not 42.0."""
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
