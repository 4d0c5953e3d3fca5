"""The syntax of PO files, as `msgfmt` reads it. Entries know their places, so that a file can be edited in place.

polib refuses some valid files, reads no octal escapes, and keeps no places.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bleuprint.errors import InputError
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile

_STRING = r'"((?:[^"\\\n]|\\.)*+)"'
_TOKEN = re.compile(
    rf"\s*+(?:(?P<comment>#[^\n]*)|(?P<keyword>domain|msg\w+(?:\s*\[\s*\d{{1,3}}\s*\])?)(?P<text>(?:\s*{_STRING})++))",
    re.DOTALL,
)
_FOLLOWS = {
    "msgctxt": (None, "msgstr", "msgstr[]"),
    "msgid": (None, "msgstr", "msgstr[]", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid",),
    "msgstr[]": ("msgid_plural", "msgstr[]"),
}
_ESCAPES = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))
_ESCAPED = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{1,2})+)|\\(.)", re.DOTALL)


@dataclass
class Entry:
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


def parse(file: DataFile, report: ReadReport) -> tuple[str, list[Entry]]:
    """The text, with line feeds, and the entries that are not obsolete."""
    charset = _declared_charset(file)
    if charset != "utf-8" and not file.stated_encoding:
        file = DataFile(file.path, charset, file.sample)
    text = "".join(f"{line}\n" for line in file.lines(report, compose=False))
    return text, list(_entries(file, text, charset))


def header_fields(header: str) -> dict[str, str]:
    """By their lower-case names."""
    return {name.strip().lower(): value.strip() for name, value in re.findall("(.*?):(.*)", header)}


def quoted(text: str) -> str:
    escapes = {character: f"\\{letter}" for letter, character in _ESCAPES.items()}
    return f'"{text.translate(str.maketrans(escapes))}"'


def _declared_charset(file: DataFile) -> str:
    declared = re.search(r'"Content-Type:[^"]*charset=([\w-]+)', file.start, re.IGNORECASE)
    try:
        name = codecs.lookup(declared[1] if declared else "utf-8").name
        extends_ascii = b"\\u0041.".decode(name, "replace") == "\\u0041."
    except (LookupError, UnicodeError):  # a template says CHARSET
        return "utf-8"
    # Windows writes its own code page under the name of Latin-1.
    return {"iso8859-1": "cp1252", "ascii": "utf-8"}.get(name, name) if extends_ascii else "utf-8"


def _entries(file: DataFile, text: str, charset: str) -> Iterator[Entry]:
    entry, comments, last, position, line, counted = Entry(), list[tuple[int, str]](), None, 0, 1, 0
    while token := _TOKEN.match(text, position):
        position = token.end()
        if comment := token["comment"]:
            # The comments before an obsolete entry are its own.
            comments = [] if comment.startswith("#~") else [*comments, (token.start("comment"), comment)]
            continue
        if (keyword := re.sub(r"\s*\[.*", "[]", token["keyword"], flags=re.DOTALL)) == "domain":
            continue
        start = token.start("keyword")
        line, counted = line + text.count("\n", counted, start), start
        index = re.search(r"\d+", token["keyword"])
        if last not in _FOLLOWS.get(keyword, ()) or (index and int(index[0]) != len(entry.forms)):
            raise InputError(file.path, f"this is not valid PO: {token['keyword']} is out of place", line)
        if keyword in ("msgctxt", "msgid") and last != "msgctxt":
            if last:
                yield entry
            flags = (
                flag for _, comment in comments if comment.startswith("#,") for flag in comment[2:].split(",")
            )
            entry = Entry(
                flags=frozenset(filter(None, map(str.strip, flags))),
                line=line,
                comments=comments,
                start=start,
            )
        value = "".join(_unescaped(part, charset) for part in re.findall(_STRING, token["text"], re.DOTALL))
        if keyword.startswith("msgstr"):
            entry.span = (entry.span[0] if entry.forms else start, position)
            entry.forms.append(value)
        else:
            setattr(entry, {"msgctxt": "context", "msgid_plural": "plural"}.get(keyword, keyword), value)
        last, comments = keyword, []
    if rest := text[position:].lstrip():
        cause = "this is not valid PO: a keyword and a text in quotes are expected"
        raise InputError(file.path, cause, text.count("\n", 0, len(text) - len(rest)) + 1)
    if last and not entry.forms:
        raise InputError(file.path, "this is not valid PO: the entry has no msgstr", entry.line)
    if last:
        yield entry


def _unescaped(text: str, charset: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if not escape[1]:
            return "" if escape[2] == "\n" else _ESCAPES.get(escape[2], escape[0])
        numbers = escape[1].split("\\")[1:]
        content = bytes(int(number[1:], 16) if number[0] == "x" else int(number, 8) for number in numbers)
        return content.decode(charset, "replace")

    return _ESCAPED.sub(character, text)
