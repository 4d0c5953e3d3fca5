"""Standard input as it arrives, so that `translate` can sit in a pipe or answer a person typing."""

import sys
from collections.abc import Iterator
from typing import IO, Any

from bleuprint.data.examples import ReadReport
from bleuprint.data.formats.detect import Kind, kind_of_content
from bleuprint.data.io.containers import STANDARD_INPUT
from bleuprint.data.io.lines import LONGEST_LINE, checked_line, code_page, wide_or_marked_encoding

_BLOCK = 1 << 16


def is_plain_text() -> bool:
    """Whether what has arrived looks like lines that can be decoded one by one. Consumes nothing."""
    if sys.stdin.isatty():
        return True
    stream: Any = sys.stdin.buffer
    if not hasattr(stream, "peek"):
        return False
    head: bytes = stream.peek(_BLOCK)
    packed = head.startswith((b"\x1f\x8b", b"\xfd7zXZ"))
    narrow = wide_or_marked_encoding(head) in (None, "utf-8-sig") and (b"\n" in head or b"\r" not in head)
    return not packed and narrow and kind_of_content(head, STANDARD_INPUT) == Kind.TEXT


def arriving_lines(report: ReadReport, language: str | None) -> Iterator[list[str]]:
    """The whole lines that have arrived, each time that there are some."""
    number = 0
    for raw_lines in _whole_lines(sys.stdin.buffer):
        lines = []
        for raw in raw_lines:
            number += 1
            try:
                encoding, text = "utf-8", raw.decode()
            except UnicodeError:
                encoding = code_page(raw, (language,))
                text = raw.decode(encoding, "surrogateescape")
                report.warn(f"some lines of {STANDARD_INPUT} are not UTF-8; they were read as {encoding}")
            lines.append(checked_line(STANDARD_INPUT, text, number, encoding))
        yield lines


def _whole_lines(stream: IO[bytes]) -> Iterator[list[bytes]]:
    rest = b""
    while len(rest) <= 4 * LONGEST_LINE and (block := stream.read1(_BLOCK)):  # type: ignore[attr-defined]
        *lines, rest = (rest + block).split(b"\n")
        if lines:
            yield lines
    if rest:
        yield [rest]
