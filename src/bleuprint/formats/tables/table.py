"""Rows of cells to examples."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, SourceText
from bleuprint.formats.tables.column_choice import ColumnChoice
from bleuprint.formats.tables.headers import ROWS_SAMPLED, Row, find_header


def read_table(
    path: Path, rows: Iterable[Row], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    rows = (row for row in rows if row.filled)
    top = list(islice(rows, ROWS_SAMPLED))
    if not top:
        return
    # A title has one cell. The table starts at the first row with more.
    first = next((index for index, row in enumerate(top) if len(row.filled) > 1), None)
    if first is None:
        cause = "one column, where a source and a target are needed; join two files with a comma"
        raise InputError(path, cause, top[0].line)
    repeated = []
    if found := find_header(top, options):
        header, last = found
        if header.line != top[first].line:
            report.warn(
                f"{path}:{header.line}: this row was taken as the header, and those above it as a title"
            )
        repeated = [
            row.cells for row in top if header.line <= row.line <= last.line
        ]  # in files joined with `cat`
        top = [row for row in top if row.line > last.line and row.cells not in repeated]
        columns = ColumnChoice(path, header, top, options, report)
        source, targets = columns.by_name(in_order=True)
    else:
        columns = ColumnChoice(path, None, top[first:], options, report)
        source, targets = columns.by_position()
    context = columns.context
    for row in chain(top, rows):
        if row.cells not in repeated:
            text = (
                row.cell(source)
                if context is None
                else SourceText(row.cell(source), row.cell(context).strip() or None)
            )
            yield Example(text, tuple(map(row.cell, targets)))
