"""What `translate` takes: lines of text, or a catalog whose missing translations it fills in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bleuprint.errors import InputError
from bleuprint.formats.detect import FORMATS, TEXT, Format, format_of, imported
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.delimited import is_table

_JSON_LIST = re.compile(r'\s*(\[\s*)+"(?:[^"\\]|\\.)*+"\s*(,\s*"|\]\s*([,\[\]]|\Z))')


@dataclass(frozen=True, eq=False)
class Gap:
    """An entry or a segment that lacks its translation."""

    sources: tuple[str, ...]
    """One text, or one for each plural form. Inline tags are `<inline1>`, `</inline1>` and `<inline2/>`."""
    place: str
    """For messages: `msgid "Open"`, or `unit 3, segment 5`."""
    line: int | None
    context: str | None = None
    flags: frozenset[str] = frozenset()
    """gettext's, such as `c-format` and `no-c-format`."""
    counts: tuple[int | None, ...] = (None,)
    """For each source of a plural entry, a number that its form is used for."""


class Catalog(Protocol):
    """A format's class is constructed from a `DataFile` and a `ReadReport`."""

    languages: tuple[str | None, str | None]
    """The source's and the target's, where the file names them."""

    def find_gaps(self, target_lang: str | None) -> list[Gap]:
        """Call it once, first. The language decides the plural forms, and is written where the file has none."""

    def fill(self, gap: Gap, texts: Sequence[str], notes: Sequence[str] = ()) -> bool:
        """Enter one text for each source, marked for review, with `notes` for the translator beside them.

        The entry stays empty, and False is returned, without texts or if they would make the file invalid.
        """

    def write(self) -> bytes: ...


def input_format(file: DataFile) -> Format:
    """A file's format, also where only its content shows that it is a table or JSON and not prose."""
    if (format := format_of(file)) is not TEXT:
        return format
    return FORMATS["json"] if _JSON_LIST.match(file.start) else FORMATS["table"] if is_table(file) else TEXT


def open_catalog(file: DataFile, report: ReadReport) -> Catalog | None:
    """None for lines of text. Anything else is refused, since translating it as lines would break it."""
    format = input_format(file)
    if format.catalog:
        catalog: Catalog = imported(format.catalog)(file, report)
        return catalog
    if format.side:
        return None
    cause = f"this is {format.title}; translate takes plain text with one segment a line, PO or XLIFF"
    raise InputError(file.path, f"{cause}. Put the texts to translate in one of those")
