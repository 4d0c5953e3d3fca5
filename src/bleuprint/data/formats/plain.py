"""Two files, one for each side, aligned line by line or segment by segment."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from bleuprint.data.examples import Example, Reading, ReadReport
from bleuprint.data.formats.detect import Kind, kind_of
from bleuprint.data.io.lines import read_lines
from bleuprint.errors import InputError

ONE_SIDED = (Kind.TEXT, Kind.SEGMENTS, Kind.TRANSCRIPT)


def read_texts(path: Path, report: ReadReport, language: str | None) -> Iterator[str]:
    """The texts in a file that holds one side."""
    kind, lines = kind_of(path), read_lines(path, report, language)
    if kind not in (Kind.SEGMENTS, Kind.TRANSCRIPT):
        return lines
    from bleuprint.data.formats import campaign

    return campaign.segments(path, lines) if kind == Kind.SEGMENTS else campaign.transcript(lines)


def read_pair(source: Path, target: Path, reading: Reading) -> Iterator[Example]:
    sources = read_texts(source, reading.report, reading.source_lang)
    targets = read_texts(target, reading.report, reading.target_lang)
    source_count = target_count = 0
    misaligned = False
    for source_line, target_line in zip_longest(sources, targets):
        source_count += source_line is not None
        target_count += target_line is not None
        if source_line is not None and target_line is not None:
            yield Example(source_line, (target_line,))
        elif (source_line or target_line or "").strip():  # blank lines at the very end shift nothing
            misaligned = True
    if misaligned:
        counts = f"{source_count:,} lines, but {target} has {target_count:,}"
        raise InputError(source, f"{counts}; the two sides must be aligned line by line")
