"""Between a memory and the user's files: reading pairs into it, and writing it out as TMX."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import atomic_file
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, context_of, date_of
from bleuprint.formats.inline import MARKER
from bleuprint.formats.reading import open_data
from bleuprint.formats.safe_xml import FORBIDDEN
from bleuprint.languages.tags import standard_tag
from bleuprint.memory.store import Entry, Languages, Store

MEMORY_SUFFIXES = (".sqlite", ".sqlite3", ".db")

_DATE = "%Y%m%dT%H%M%SZ"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def entries_of(examples: Iterable[Example]) -> Iterator[Entry]:
    for example in examples:
        date = date_of(example)
        for target in reversed(example.targets):  # the first of several is to win
            yield Entry(str(example.source), target, context_of(example), f"{date:{_DATE}}" if date else "")


def read_entries(names: Sequence[str], options: ReadOptions) -> tuple[Iterator[Entry], ReadReport]:
    examples, report = open_data(names, options)
    if report.photos:
        raise InputError(", ".join(names), "these are captions of photos, and a memory holds pairs of texts")
    return entries_of(examples), report


def given_entries(pairs: Iterable[Any]) -> Iterator[Entry]:
    """From a caller's `(source, target)`, `(source, target, context)` or examples."""
    for number, pair in enumerate(pairs, start=1):
        if isinstance(pair, Example):
            yield from entries_of([pair])
            continue
        sound = isinstance(pair, tuple | list) and len(pair) in (2, 3)
        if not (sound and all(isinstance(text, str) and text.strip() for text in pair[:2])):
            raise BleuprintError(f"pair {number} must be a source and a target, both with text, not {pair!r}")
        context = pair[2] if len(pair) == 3 else None
        if not isinstance(context, str | None) or re.search("[\ud800-\udfff]", "".join(filter(None, pair))):
            raise BleuprintError(f"pair {number} holds something other than Unicode text: {pair!r}")
        yield Entry(pair[0].strip(), pair[1].strip(), context or None)


def open_store(name: str | os.PathLike[str], languages: Languages) -> Store:
    """A memory file is read in place. Any other data is copied into a temporary memory."""
    if Store.is_at(Path(name)) or (Path(name).suffix in MEMORY_SUFFIXES and Path(name).is_file()):
        return Store(Path(name))
    entries, report = read_entries([os.fspath(name)], ReadOptions(*languages))
    with (store := Store()).writing() as memory:
        if not memory.add(entries):
            raise InputError(name, f"nothing for a memory: {report.summary()}")
    for warning in report.warnings + [f"{name}: {report.summary()}"] * bool(report.left_out):
        warnings.warn(warning, stacklevel=1)
    return store


def write_tmx(path: Path, entries: Iterable[Entry], languages: Sequence[str]) -> int:
    """TMX 1.4b. Returns how many texts held a character that XML forbids, which becomes a space."""
    tags, altered = list(map(standard_tag, languages)), 0
    header = {"creationtool": "bleuprint", "creationtoolversion": version("bleuprint"), "o-tmf": "bleuprint"}
    header |= {"segtype": "sentence", "adminlang": "en", "srclang": tags[0], "datatype": "plaintext"}
    with (
        atomic_file(path) as draft,
        draft.open("wb") as file,
        etree.xmlfile(file, encoding="UTF-8") as document,
    ):
        document.write_declaration()
        with document.element("tmx", version="1.4"):
            document.write("\n", etree.Element("header", header), "\n")
            with document.element("body"):
                for entry in entries:
                    altered += sum(bool(FORBIDDEN.search(text or "")) for text in entry[:3])
                    document.write("\n", _unit(entry, tags))
    return altered


def _unit(entry: Entry, languages: Sequence[str]) -> Any:
    # A correction is dated when it was learnt, so that it wins in other tools too.
    date = f"{datetime.fromtimestamp(entry.learnt / 1e9, UTC):{_DATE}}" if entry.learnt else entry.date
    unit = etree.Element("tu", {"changedate": date} if date else {})
    if entry.context:
        etree.SubElement(unit, "prop", type="x-context").text = FORBIDDEN.sub(" ", entry.context)
    for language, text in zip(languages, (entry.source, entry.target), strict=True):
        segment = etree.SubElement(etree.SubElement(unit, "tuv", {_XML_LANG: language}), "seg")
        segment.text, *rest = MARKER.split(FORBIDDEN.sub(" ", text))
        for closing, number, empty, after in zip(*(rest[start::4] for start in range(4)), strict=True):
            if closing:
                tag = etree.SubElement(segment, "ept", i=number)
            else:
                tag = etree.SubElement(
                    segment, "ph" if empty else "bpt", {} if empty else {"i": number}, x=number
                )
            tag.tail = after
    return unit
