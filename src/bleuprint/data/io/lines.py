"""Lines of text from a file as people really save it: any usual encoding and line ending."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bleuprint.data.examples import ReadReport
from bleuprint.data.io.containers import open_bytes
from bleuprint.errors import InputError
from bleuprint.text.languages import language_of

LONGEST_LINE = 100_000
"""In characters."""

_BLOCK = 1 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CODE_PAGES = {
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk mk ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "zh",
}
_DECLARED = re.compile(rb"""(?:<\?xml[^>]*encoding=["']|Content-Type:.*charset=)([\w-]+)""")
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(path: Path, report: ReadReport, *languages: str | None, compose: bool = True) -> Iterator[str]:
    """Lines in Unicode's composed form, without their endings. `languages` hint at a code page.

    Only LF ends a line (or CR, in a file without any LF), so that parallel files stay aligned.
    """
    with open_text(path, report, *languages) as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 2), ""), start=1):
            line = checked_line(path, line, number, file.encoding)
            yield unicodedata.normalize("NFC", line) if compose else line


def checked_line(path: Path, line: str, number: int, encoding: str) -> str:
    line = line.rstrip("\r\n")
    if len(line) > LONGEST_LINE:
        raise InputError(path, f"the line is longer than {LONGEST_LINE:,} characters", number)
    if "\0" in line:
        raise InputError(path, "this is not text: it holds a zero byte", number)
    check_decoded(path, line, encoding, number)
    return line.lstrip("\ufeff")  # files joined with `cat` have such marks in their middle


def check_decoded(path: Path, text: str, encoding: str, first_line: int) -> None:
    """Refuse `text` from `open_text` if it holds a byte that could not be decoded."""
    if fault := _UNDECODED.search(text):
        line = first_line + text.count("\n", 0, fault.start())
        raise InputError(path, f"this is not valid {encoding}; save the file as UTF-8", line)


@contextmanager
def open_text(path: Path, report: ReadReport, *languages: str | None) -> Iterator[io.TextIOWrapper]:
    """Decoded text. A byte that cannot be decoded arrives as a lone surrogate."""
    with open_bytes(path) as file:
        head = file.read(_BLOCK)
        file.seek(0)
        encoding = wide_or_marked_encoding(head)
        if encoding is None:
            encoding = "utf-8" if _is_mostly_utf8(file) else code_page(head, languages)
            if encoding != "utf-8":
                report.warn(f"{path} is not UTF-8; it was read as {encoding}")
            file.seek(0)
        start = head.decode(encoding, "ignore")
        newline = "\r" if "\r" in start and "\n" not in start else "\n"
        try:
            yield io.TextIOWrapper(file, encoding, "surrogateescape", newline)
        except UnicodeError as error:
            raise InputError(path, f"this is not valid {encoding}; the file may be cut short") from error


def wide_or_marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark names, or UTF-16 where its zero bytes give it away."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(4 * min(even, odd), len(head) // 20):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_mostly_utf8(file: IO[bytes]) -> bool:
    """A few bad bytes in UTF-8 are damage to report, not a reason to read it all as something else."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    good = bad = 0
    while good + bad < 1000 and (block := file.read(_BLOCK)):
        if not block.isascii():
            text = decoder.decode(block)
            undecoded = len(_UNDECODED.findall(text))
            bad += undecoded
            good += len(text) - len(text.encode("ascii", "ignore")) - undecoded
    return good >= bad + len(decoder.getstate()[0])


def code_page(head: bytes, languages: tuple[str | None, ...]) -> str:
    """The code page that the file declares, or its language's usual one, or a guess."""
    if declared := _DECLARED.search(head[:4096]):
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(declared[1].decode()).name
            # Windows writes its own code page under the name of Latin-1.
            if (
                b"<a>".decode(name) == "<a>"
                and name not in ("ascii", "iso8859-1")
                and not name.startswith(("utf", "idna", "puny"))
                and "escape" not in name
            ):
                return name
    codes = {language_of(tag) for tag in languages if tag}
    for page, users in _CODE_PAGES.items():
        if codes & set(users.split()):
            return page
    # Western text has an accent here and there. Other scripts are beyond ASCII nearly throughout.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", head)]
    if codes or sum(runs) < 2.5 * len(runs):
        return "cp1252"
    from charset_normalizer import from_bytes

    guess = from_bytes(head, cp_isolation=["cp1252", *_CODE_PAGES]).best()
    return "cp1252" if guess is None else guess.encoding
