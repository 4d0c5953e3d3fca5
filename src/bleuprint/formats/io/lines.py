"""Lines of text from a file as people really save it: any usual encoding and line ending."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import chardet

from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.containers import open_bytes

LONGEST_LINE = 100_000
"""In characters."""

_BLOCK = 1 << 16
_UNDECODED = re.compile("[\udc80-\udcff]")


class DataFile:
    """A file with one sample of its content, which tells both its encoding and its format."""

    def __init__(self, path: Path, encoding: str | None = None, sample: bytes | None = None) -> None:
        """`encoding` is that of the file if it is not Unicode."""
        try:
            "".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise BleuprintError(f"unknown --encoding {encoding!r}; give a name such as cp1252") from None
        self.path, self.stated_encoding = path, encoding
        self.sample = _sample(path) if sample is None else sample

    @cached_property
    def encoding(self) -> str:
        # chardet weighs only the first pages, where it must find any declaration and the text beyond ASCII.
        plain = re.match(rb"[\t-\r -~]*", self.sample).end()  # type: ignore[union-attr]
        pages = self.sample[:256] + self.sample[max(256, plain - 256) :]
        # UTF-7 and HZ are written in ASCII, so ordinary text can pass for them.
        result = chardet.detect(pages, prefer_superset=True, exclude_encodings=("utf-7", "hz"))
        guess = (result["encoding"] or "binary").lower()
        return guess if guess.startswith("utf") else self.stated_encoding or guess.replace("binary", "utf-8")

    @cached_property
    def start(self) -> str:
        """The first few pages of text."""
        return self.sample[: 1 << 14].decode(self.encoding, "replace").lstrip("\ufeff")

    def warn_of_guess(self, report: ReadReport) -> None:
        if self.encoding.startswith("utf") or self.stated_encoding:
            return
        text = self.sample.decode(self.encoding, "replace")
        if shown := re.search(r"[ -~]{0,30}[^\0-\x7f][^\r\n]{0,50}", text):
            report.warn(
                f"{self.path} is not UTF-8; it was read as {self.encoding}, which gives {shown[0]!r}. "
                "If that is wrong, name its encoding with --encoding"
            )

    @contextmanager
    def open(self, report: ReadReport) -> Iterator[io.TextIOWrapper]:
        """Decoded text. A byte that cannot be decoded arrives as a lone surrogate, for `check_decoded`."""
        self.warn_of_guess(report)
        newline = (
            "\r" if "\r" in self.start and "\n" not in self.sample.decode(self.encoding, "ignore") else "\n"
        )
        with open_bytes(self.path) as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline)
            except UnicodeError as error:
                raise InputError(
                    self.path, f"this is not valid {self.encoding}; it may be cut short"
                ) from error

    def lines(self, report: ReadReport, compose: bool = True) -> Iterator[str]:
        """Lines in Unicode's composed form (NFC), without their endings.

        Only LF ends a line (or CR, in a file without any LF), so that parallel files stay aligned.
        """
        with self.open(report) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 2), ""), start=1):
                line = self.checked_line(line, number)
                yield unicodedata.normalize("NFC", line) if compose else line

    def checked_line(self, line: str, number: int) -> str:
        line = line.rstrip("\r\n")
        if len(line) > LONGEST_LINE:
            raise InputError(self.path, f"the line is longer than {LONGEST_LINE:,} characters", number)
        if "\0" in line:
            raise InputError(self.path, "this is not text: it holds a zero byte", number)
        self.check_decoded(line, number)
        return line.lstrip("\ufeff")  # files joined with `cat` have byte-order marks in their middle

    def check_decoded(self, text: str, first_line: int) -> None:
        if fault := _UNDECODED.search(text):
            cause = f"this is not valid {self.encoding}; save the file as UTF-8, or see --encoding"
            raise InputError(self.path, cause, first_line + text.count("\n", 0, fault.start()))


def read_lines(path: Path, report: ReadReport, encoding: str | None = None) -> Iterator[str]:
    return DataFile(path, encoding).lines(report)


def _sample(path: Path) -> bytes:
    """The start of the file and, since ASCII says nothing of an encoding, the first stretch beyond ASCII."""
    with open_bytes(path) as stream:
        sample = stream.read(_BLOCK)
        if sample.isascii():
            sample += next(
                (block for block in iter(lambda: stream.read(_BLOCK), b"") if not block.isascii()), b""
            )
        return sample + stream.read(_BLOCK)
