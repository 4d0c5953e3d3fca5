"""The syntax of PO files, as `msgfmt` reads it. Messages know their places, so that a file can be edited in place.

polib refuses some valid files, reads no octal escapes, and keeps no places.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.editing import FileText
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile

_STRING = r'"((?:[^"\\\n]|\\\r?.)*+)"'
_TOKEN = re.compile(
    rf"\s*+(?:(?P<comment>#[^\r\n]*)|(?P<keyword>domain|msg\w+(?:\s*\[\s*\d{{1,3}}\s*\])?)(?P<text>(?:\s*{_STRING})++))",
    re.DOTALL,
)
_PARTS = re.compile(_STRING, re.DOTALL)
_FIELDS = {"msgctxt": "context", "msgid": "msgid", "msgid_plural": "plural"}
_FOLLOWS = {
    "msgctxt": (None, "msgstr", "msgstr[]"),
    "msgid": (None, "msgstr", "msgstr[]", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid",),
    "msgstr[]": ("msgid_plural", "msgstr[]"),
}
_ESCAPES = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))
_ESCAPED = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{1,2})+)|\\\r?(.)", re.DOTALL)


@dataclass
class Message:
    msgid: str = ""
    plural: str | None = None
    context: str | None = None
    forms: list[str] = field(default_factory=list)
    flags: frozenset[str] = frozenset()
    line: int = 0
    comments: list[tuple[int, str]] = field(default_factory=list)
    """Each with its offset in the file's text."""
    start: int = 0
    """The offset of `msgctxt` or `msgid`."""
    span: tuple[int, int] = (0, 0)
    """The offsets of all `msgstr`s, from the first keyword to the last quote."""

    @property
    def is_header(self) -> bool:
        return not self.msgid and self.context is None

    @property
    def key(self) -> str:
        """As in an MO file."""
        return self.msgid if self.context is None else f"{self.context}\x04{self.msgid}"

    @property
    def previous(self) -> str | None:
        """The `msgid` in its `#|` lines."""
        lines = "\n".join(comment[2:] for _, comment in self.comments if comment.startswith("#|"))
        for token in _TOKEN.finditer(lines):
            if token["keyword"] == "msgid":
                return "".join(_unescaped(part, "latin-1") for part in _PARTS.findall(token["text"]))
        return None

    @property
    def first(self) -> int:
        """The offset of its first comment, or else of its first keyword."""
        return self.comments[0][0] if self.comments else self.start


def read(file: DataFile, report: ReadReport) -> FileText:
    """A file that is not Unicode is in the charset that its header declares."""
    declared = re.search(r'"Content-Type:[^"]*charset=([\w-]+)', file.start, re.IGNORECASE)
    try:
        charset = codecs.lookup(declared[1] if declared else "utf-8").name
        extends_ascii = b"\\u0041.".decode(charset, "replace") == "\\u0041."
    except (LookupError, UnicodeError):  # a template says CHARSET
        extends_ascii = False
    if file.stated_encoding or not extends_ascii or charset in ("utf-8", "ascii"):
        return FileText.read(file, report)
    # Windows writes its own code page under the name of Latin-1.
    charset = "cp1252" if charset == "iso8859-1" else charset
    text = FileText.read(DataFile(file.path, charset, file.sample), report)
    return replace(text, encoding=charset) if text.text.isascii() else text


def parse(file: FileText) -> Iterator[Message]:
    """The messages that are not obsolete."""
    message, comments, last, position = Message(), list[tuple[int, str]](), None, 0
    while token := _TOKEN.match(file.text, position):
        position = token.end()
        if comment := token["comment"]:
            if comment.startswith("#~"):  # the comments before an obsolete message are its own
                comments = []
            else:
                comments.append((token.start("comment"), comment))
            continue
        keyword, bracket, index = token["keyword"].partition("[")
        if keyword == "domain":
            continue
        if bracket:
            keyword = f"{keyword.rstrip()}[]"
        start = token.start("keyword")
        if last not in _FOLLOWS.get(keyword, ()) or (index and int(index[:-1].strip()) != len(message.forms)):
            raise _invalid(file, f"{token['keyword']} is out of place", start)
        if keyword in ("msgctxt", "msgid") and last != "msgctxt":
            if last:
                yield message
            message = Message(
                flags=_flags(comments), line=file.line_at(start), comments=comments, start=start
            )
        try:
            value = "".join(_unescaped(part, file.encoding) for part in _PARTS.findall(token["text"]))
        except UnicodeError:
            raise _invalid(file, f"the escaped bytes are not {file.encoding}", start) from None
        if keyword.startswith("msgstr"):
            message.span = (message.span[0] if message.forms else start, position)
            message.forms.append(value)
        else:
            setattr(message, _FIELDS[keyword], value)
        last, comments = keyword, []
    if rest := file.text[position:].lstrip():
        raise _invalid(file, "a keyword and a text in quotes are expected", len(file.text) - len(rest))
    if last and not message.forms:
        raise _invalid(file, "the entry has no msgstr", message.start)
    if last:
        yield message


def header_fields(header: str) -> dict[str, str]:
    """By their lower-case names."""
    return {name.strip().lower(): value.strip() for name, value in re.findall("(?m)^(.*?):(.*)", header)}


def quoted(text: str) -> str:
    escapes = {character: f"\\{letter}" for letter, character in _ESCAPES.items()}
    return f'"{text.translate(str.maketrans(escapes))}"'


def _invalid(file: FileText, cause: str, offset: int) -> InputError:
    return InputError(file.path, f"this is not valid PO: {cause}", file.line_at(offset))


def _flags(comments: list[tuple[int, str]]) -> frozenset[str]:
    flags = ",".join(comment[2:] for _, comment in comments if comment.startswith("#,"))
    return frozenset(filter(None, map(str.strip, flags.split(","))))


def _unescaped(text: str, charset: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if not escape[1]:
            return "" if escape[2] == "\n" else _ESCAPES.get(escape[2], escape[0])
        numbers = escape[1].split("\\")[1:]
        content = bytes(int(number[1:], 16) if number[0] == "x" else int(number, 8) for number in numbers)
        return content.decode(charset)

    return _ESCAPED.sub(character, text)
