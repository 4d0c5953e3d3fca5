"""TSV and CSV with any usual separator, as spreadsheets and scripts write them.

The `csv` module lets a cell that opens a quote and never closes it swallow the rows below, and text
corpora are full of those. Here a cell counts as quoted only if it is well formed as a whole.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.headers import Row, find_header
from bleuprint.formats.tables.table import read_table

_SEPARATORS = ("\t", " ||| ", ";", ",", "|")
_LINES_SNIFFED = 200
_MOST_LINES_IN_A_CELL = 100
_ANY, _NEEDED, _NONE = re.compile(""), re.compile('["\\t\\n]'), re.compile("(?!)")
# Prose puts a space after its commas, except within numbers and between the characters of unspaced scripts.
_IN_PROSE = re.compile(r"[,;|]['\"”’]?(\s|$)|(?<=\d),(?=\d)|(?<=[\u0e00-\uffff])[,;](?=[\u0e00-\uffff])")
_INSIDE = r'(?:[^"]|"")*+'


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    lines = file.lines(report)
    top = list(islice(lines, _LINES_SNIFFED))
    if top and (declared := re.fullmatch(r'"?sep=(.)"?', top[0], re.IGNORECASE)):  # Excel's
        separator, top[0] = declared[1], ""
    else:
        separator = _separator(file.path, top, options)
    sniffed = list(_rows(top, separator, 0, _ANY))
    header = find_header(sniffed, options)
    width = _usual_width(header[:1] if header else sniffed)
    if separator != "\t":
        rows = _checked(file.path, _rows(chain(top, lines), separator, width, _ANY), separator, width)
    else:
        cells = [cell for row in _rows(top, separator, width, _ANY, keep_quotes=True) for cell in row.cells]
        rows = _rows(chain(top, lines), separator, width, _tsv_quoting([cell for cell in cells if cell]))
    return read_table(file.path, rows, options, report)


def is_table(file: DataFile) -> bool:
    """Whether a file of no telling name is rows of cells, and not lines of prose."""
    lines = file.start.splitlines()[:_LINES_SNIFFED]
    for separator in _SEPARATORS:
        rows = [row for row in _rows(lines, separator, 0, _ANY) if row.filled]
        width = _usual_width(rows)
        alike = [row for row in rows if len(row.cells) == width > 1]
        header = find_header(rows, ReadOptions()) if len(alike) >= max(2, len(rows) / 2) else None
        if header and header[0] in alike and len(alike) >= 0.8 * len(rows[rows.index(header[0]) :]):
            return True
        alike = [row for row in alike if len(row.filled) > 1]
        if len(separator) == 1:
            alike = [row for row in alike if separator in _IN_PROSE.sub("", separator.join(row.cells))]
        if len(alike) >= max(2, 0.9 * len(rows)):
            return True
    return False


def _tsv_quoting(cells: list[str]) -> re.Pattern[str]:
    """What a quoted cell must hold for its quotes to be a spreadsheet's. In a corpus, they are text."""
    quoted = [cell for cell in cells if re.fullmatch(f'"{_INSIDE}"', cell)]
    bare = set(cells) - set(quoted)
    if any('"' in cell for cell in bare):
        return _NONE
    for_commas = any("," in cell for cell in quoted) and not any(
        "," in cell for cell in bare
    )  # as Excel does
    return _ANY if for_commas or 2 * len(quoted) > len(cells) else _NEEDED


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if row.filled and len(row.cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _separator(path: Path, top: list[str], options: ReadOptions) -> str:
    """The one that splits the most rows alike. Prose is full of commas, so those need more evidence."""
    named_csv = ".csv" in path.name.lower()
    evidence = {}
    for separator in _SEPARATORS:
        rows = [row for row in _rows(top, separator, 0, _ANY) if row.filled]
        width = _usual_width(rows)
        alike = sum(len(row.cells) == width > 1 for row in rows) / max(len(rows), 1)
        headed = find_header(rows, options) is not None
        enough = 0 if separator in _SEPARATORS[:2] else 0.5 if named_csv else 0.9 if len(rows) > 2 else 1
        if headed or alike > enough:
            evidence[separator] = (headed, alike + 0.5 * (separator == "\t"))
    return max(evidence, key=evidence.__getitem__, default="\t")


def _rows(
    lines: Iterable[str], separator: str, width: int, quoting: re.Pattern[str], keep_quotes: bool = False
) -> Iterator[Row]:
    quoted = re.compile(f' *("{_INSIDE}") *(?={re.escape(separator)}|\\Z)')
    unclosed = re.compile(f' *"{_INSIDE}\\Z')
    numbered, ahead = enumerate(lines, start=1), deque[tuple[int, str]]()

    def peek(index: int) -> str | None:
        ahead.extend(islice(numbered, max(0, index + 1 - len(ahead))))
        return ahead[index][1] if index < len(ahead) else None

    while peek(0) is not None:
        number, text = ahead.popleft()
        if quoting is _NONE or '"' not in text:
            yield Row(number, text.split(separator))
            continue
        cells, start = list[str](), 0
        while start <= len(text):
            match = quoted.match(text, start)
            # A cell may run on over lines, unless this row is whole as it stands and so is the next.
            if (
                match is None
                and unclosed.match(text, start)
                and not _two_rows(text, peek(0), separator, width)
            ):
                longer, taken = text, 0
                while (
                    taken < _MOST_LINES_IN_A_CELL
                    and (more := peek(taken)) is not None
                    and unclosed.match(longer, start)
                ):
                    longer, taken = f"{longer}\n{more}", taken + 1
                if match := quoted.match(longer, start):
                    text = longer
                    for _ in range(taken):
                        ahead.popleft()
            if match and not quoting.search(match[1][1:-1]):
                match = None
            end = match.end() if match else (text + separator).index(separator, start)
            cells.append(text[start:end] if keep_quotes or not match else match[1][1:-1].replace('""', '"'))
            start = end + len(separator)
        yield Row(number, cells)


def _two_rows(line: str, following: str | None, separator: str, width: int) -> bool:
    if separator != "\t":
        return False
    return all(text.count(separator) + 1 >= max(width, 2) for text in (line, following or ""))


def _checked(path: Path, rows: Iterable[Row], separator: str, width: int) -> Iterator[Row]:
    """A separator within unquoted text would shift every cell after it."""
    for row in rows:
        if row.filled and row.filled[-1] >= width > 1:
            cause = f"{len(row.cells)} cells where the table has {width}; quote text that holds {separator!r}"
            raise InputError(path, cause, row.line)
        yield row
