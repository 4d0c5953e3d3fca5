"""Rows of cells to examples: finding the header, and the columns of the source and the target."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from bleuprint.data.direction import choose_languages
from bleuprint.data.examples import Example, NotThereError, ReadOptions, ReadReport
from bleuprint.errors import InputError, unknown
from bleuprint.text.languages import is_common_language, matching

_ROWS_SEARCHED_FOR_A_HEADER = 30
_ENDING = r"([ _-]?(text|sentence|segment|string))?"
_SOURCE_NAME = re.compile(rf"(source|src|input|original|msgid){_ENDING}( ?\(.+\))?")
_PHOTO_NAME = re.compile(r"(image|img|photo|picture)([ _-]?(file[ _-]?name|name|file|path|id))?")
_FILE_NAME = re.compile(r"file([ _-]?(name|path))?|path")
_CAPTION_NAME = re.compile(r"(text|description|comment|sentence|alt([ _-]?text)?)s?[ _-]?\d*")
_TARGET_NAME = re.compile(
    rf"(target|tgt|trg|output|translation|translated|reference|ref|msgstr|caption)s?{_ENDING}[ _-]?\d*( ?\(.+\))?"
)
_ID_NAME = re.compile(r"id|no|nr")  # also the codes of Indonesian, Norwegian and Ndebele


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]


def read_table(
    path: Path, rows: Iterable[Row], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    rows = (row for row in rows if row.filled)
    top = list(islice(rows, _ROWS_SEARCHED_FOR_A_HEADER))
    if not top:
        return
    # A title has one cell. The table starts at the first row with more.
    first = next((index for index, row in enumerate(top) if len(row.filled) > 1), None)
    if first is None:
        cause = "one column, where a source and a target are needed; join two files with a comma"
        raise InputError(path, cause, top[0].line)
    header = find_header(top, options)
    if header is None:
        source, targets = _by_position(path, top[first:], options, report)
    else:
        source, targets = choose_columns(path, header, options, report)
        if header is not top[first]:
            report.warn(
                f"{path}:{header.line}: this row was taken as the header, and those above it as a title"
            )
        top = top[top.index(header) + 1 :]
    for row in chain(top, rows):
        if header is not None and row.cells == header.cells:  # files joined with `cat`
            continue
        cells = [row.cells[index] if index < len(row.cells) else "" for index in (source, *targets)]
        yield Example(cells[0], tuple(cells[1:]))


def find_header(rows: Iterable[Row], options: ReadOptions) -> Row | None:
    top = islice((row for row in rows if row.filled), _ROWS_SEARCHED_FOR_A_HEADER)
    candidates = islice((row for row in top if len(row.filled) > 1), 5)
    return next((row for row in candidates if _is_header(row, options)), None)


def choose_columns(
    path: Path, header: Row, options: ReadOptions, report: ReadReport
) -> tuple[int, list[int]]:
    """The source's column and the targets' columns, by the user's choice or by their names."""
    names = [_plain(cell) for cell in header.cells]
    sources = _chosen(path, header, options.source_column) or _named(names, _SOURCE_NAME)
    targets = _chosen(path, header, options.target_column) or _named(names, _TARGET_NAME)
    languages = _language_columns(names)
    if not sources and len(languages) < 2:
        found = _named(names, _PHOTO_NAME) + _named(names, _FILE_NAME)
        sources = sorted(found, key=lambda index: names[index].endswith("id"))[:1]
        targets = targets or _named(names, _CAPTION_NAME) * bool(sources)
    if not sources and not targets and len(languages) > 1:
        source, target = choose_languages(path, list(languages), report, ordered=len(languages) == 2)
        return languages[source], [languages[target]]
    if not sources and report.source_lang:
        sources = [languages[tag] for tag in matching(report.source_lang, languages)]
    if not targets and report.target_lang:
        targets = [languages[tag] for tag in matching(report.target_lang, languages)]
    rest = [index for index in header.filled if index not in sources + targets]
    if len(rest) == 1:
        sources, targets = sources or rest, targets or rest
    if len(sources) != 1 or not targets or sources[0] in targets:
        listing = ", ".join(header.cells[index].strip() for index in header.filled)
        listing = textwrap.shorten(listing, 200, placeholder=" ...")
        raise NotThereError(
            path, f"choose with --source-column and --target-column among {listing}", header.line
        )
    report.photos |= any(name.fullmatch(names[sources[0]]) for name in (_PHOTO_NAME, _FILE_NAME))
    return sources[0], targets


def _plain(name: str) -> str:
    return " ".join(name.lower().split())


def _named(names: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [index for index, name in enumerate(names) if pattern.fullmatch(name)]


def _language_columns(names: list[str]) -> dict[str, int]:
    """Columns such as `de`, `German` or `text_de`, by their language's tag."""
    tags = [re.sub(r"^(text|sentence)[ _]|[ _](text|sentences?|words.*)$", "", name) for name in names]
    columns = {tag: index for index, tag in enumerate(tags) if is_common_language(tag)}
    sure = {tag: index for tag, index in columns.items() if not _ID_NAME.fullmatch(tag)}
    return sure if len(sure) > 1 else columns


def _is_header(row: Row, options: ReadOptions) -> bool:
    names = [_plain(cell) for cell in row.cells]
    wanted = [_plain(name) for name in (options.source_column, options.target_column) if name]
    if any(name in names and not name.isdigit() for name in wanted):
        return True
    roles = _named(names, _SOURCE_NAME) + _named(names, _TARGET_NAME)
    if photos := _named(names, _PHOTO_NAME) or _named(names, _FILE_NAME):
        roles += photos[:1] + _named(names, _CAPTION_NAME)
    # "No" and "no" would be one language twice: that is a sentence and its translation.
    languages = _language_columns(names)
    distinct = {tuple(matching(tag[:2], languages)) or tag for tag in languages}
    return len(roles) + len(distinct) > 1


def _chosen(path: Path, header: Row, choice: str | None) -> list[int]:
    """The column with this name, or with this number counted from 1."""
    if choice is None:
        return []
    names = [_plain(cell) for cell in header.cells]
    if _plain(choice) in names:
        return [names.index(_plain(choice))]
    if choice.isdecimal() and 1 <= int(choice) <= len(names):
        return [int(choice) - 1]
    raise InputError(path, unknown("column", choice, filter(None, header.cells)), header.line)


def _by_position(
    path: Path, top: list[Row], options: ReadOptions, report: ReadReport
) -> tuple[int, list[int]]:
    """Without a header: the first two columns that hold words, unless the user gave numbers."""
    width = max(len(row.cells) for row in top)
    numbers = Row(top[0].line, [str(index + 1) for index in range(width)])
    sources = _chosen(path, numbers, options.source_column)
    targets = _chosen(path, numbers, options.target_column)
    used = sorted({index for row in top for index in row.filled})
    worded = sorted({i for row in top for i in row.filled if any(map(str.isalpha, row.cells[i]))})
    rest = [index for index in (worded if len(worded) > 1 else used) if index not in sources + targets]
    source = sources[0] if sources else rest.pop(0)
    target = targets[0] if targets else rest.pop(0)
    if rest and not (sources and targets):
        report.warn(
            f"{path} has no header; columns {source + 1} and {target + 1} were read "
            "(choose others with --source-column and --target-column)"
        )
    return source, [target]
