"""Standard input as it arrives, so that `translate` can sit in a pipe or answer a person typing."""

import sys
from collections.abc import Iterator
from typing import Any

from bleuprint.formats.catalogs.catalog import input_format
from bleuprint.formats.detect import TEXT
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.containers import STANDARD_INPUT, is_compressed
from bleuprint.formats.io.lines import LONGEST_LINE, DataFile

_BLOCK = 1 << 16


def is_plain_text() -> bool:
    """Whether what has arrived looks like lines that can be decoded one by one. Consumes nothing."""
    stream: Any = sys.stdin.buffer
    if sys.stdin.isatty() or not hasattr(stream, "peek"):
        return sys.stdin.isatty()
    head: bytes = stream.peek(_BLOCK)
    file = DataFile(STANDARD_INPUT, sample=head)
    packed_or_wide = is_compressed(head) or file.encoding.startswith(("utf-16", "utf-32"))
    return not packed_or_wide and (b"\n" in head or b"\r" not in head) and input_format(file) is TEXT


def arriving_lines(report: ReadReport, encoding: str | None = None) -> Iterator[list[str]]:
    """The whole lines that have arrived, each time that there are some."""
    count, file = 0, None
    for block in _whole_lines(sys.stdin.buffer):
        if file is None or file.sample.isascii():
            file = DataFile(STANDARD_INPUT, encoding, block)
            file.warn_of_guess(report)
        lines = block.decode(file.encoding, "surrogateescape").split("\n")
        yield [file.checked_line(line, number) for number, line in enumerate(lines, start=count + 1)]
        count += len(lines)


def _whole_lines(stream: Any) -> Iterator[bytes]:
    rest = b""
    while len(rest) <= 4 * LONGEST_LINE and (block := stream.read1(_BLOCK)):
        lines, ending, rest = (rest + block).rpartition(b"\n")
        if ending:
            yield lines
    if rest:
        yield rest
