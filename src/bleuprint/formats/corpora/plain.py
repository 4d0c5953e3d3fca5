"""Two files, one for each side, aligned line by line or segment by segment."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.detect import format_of, imported
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.formats.io.lines import DataFile


def lines(path: Path, texts: Iterator[str]) -> Iterator[str]:
    return texts


def read_texts(file: DataFile, report: ReadReport) -> Iterator[str]:
    """The texts in a file that holds one side."""
    side = format_of(file).side
    return imported(side)(file.path, file.lines(report)) if side else file.lines(report)


def read_pair(source: DataFile, target: DataFile, report: ReadReport) -> Iterator[Example]:
    source_count = target_count = 0
    misaligned = False
    for source_line, target_line in zip_longest(read_texts(source, report), read_texts(target, report)):
        source_count += source_line is not None
        target_count += target_line is not None
        if source_line is not None and target_line is not None:
            yield Example(source_line, (target_line,))
        elif (source_line or target_line or "").strip():  # blank lines at the very end shift nothing
            misaligned = True
    if misaligned:
        counts = f"{source_count:,} lines, but {target.path} has {target_count:,}"
        raise InputError(source.path, f"{counts}; the two sides must be aligned line by line")
