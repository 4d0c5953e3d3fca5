"""A file's exact text, changed in a few places and nowhere else."""

import codecs
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from bleuprint.errors import InputError
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.containers import open_bytes
from bleuprint.formats.io.lines import DataFile

LARGEST_FILE = 200_000_000
"""In bytes."""

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Splice(NamedTuple):
    start: int
    end: int
    text: str
    """What takes the place of `start:end`, with line feeds."""


@dataclass(frozen=True)
class FileText:
    path: Path
    text: str
    """With its line endings as they are, and without a byte-order mark."""
    encoding: str = "utf-8"
    byte_order_mark: bytes = b""

    @classmethod
    def read(cls, file: DataFile, report: ReadReport) -> "FileText":
        with open_bytes(file.path) as stream:
            content = stream.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InputError(file.path, f"this file is larger than {LARGEST_FILE // 1_000_000} MB")
        file.warn_of_guess(report)
        mark = next(filter(content.startswith, _BYTE_ORDER_MARKS), b"")
        encoding = _BYTE_ORDER_MARKS.get(mark, file.encoding)
        content = content.removeprefix(mark)
        if content.isascii() and not encoding.startswith("utf"):  # what is added to it is UTF-8
            encoding = "utf-8"
        try:
            return cls(file.path, content.decode(encoding), encoding, mark)
        except UnicodeDecodeError as error:
            cause = f"this is not valid {encoding}; save the file as UTF-8, or see --encoding"
            raise InputError(file.path, cause, content.count(b"\n", 0, error.start) + 1) from None

    @cached_property
    def newline(self) -> str:
        if 2 * self.text.count("\r\n") > self.text.count("\n"):
            return "\r\n"
        return "\r" if "\r" in self.text and "\n" not in self.text else "\n"

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def spliced(self, splices: Iterable[Splice]) -> "FileText":
        """Splices must not overlap. Those at one place keep their order."""
        parts, position = [], 0
        for start, end, text in sorted(splices, key=lambda splice: (splice.start, splice.end)):
            parts += [self.text[position:start], text.replace("\n", self.newline)]
            position = end
        return replace(self, text="".join(parts) + self.text[position:])

    def encoded(self, errors: str = "strict") -> bytes:
        try:
            return self.byte_order_mark + self.text.encode(self.encoding, errors)
        except UnicodeEncodeError as error:
            cause = f"{self.text[error.start]!r} cannot be written in {self.encoding}; save the file as UTF-8"
            raise InputError(self.path, cause, self.line_at(error.start)) from None

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split(self.newline[-1])[:-1]), initial=0))
