"""gettext catalogs, PO and MO: reading the translated entries, and filling in the others."""

import codecs
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polib

from bleuprint.data.direction import is_flipped
from bleuprint.data.examples import Example, ReadOptions, ReadReport
from bleuprint.data.io.containers import open_bytes
from bleuprint.data.io.lines import DataFile
from bleuprint.errors import InputError
from bleuprint.text.languages import language_of

MO_MARKS = (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde")

_QUOTED_LINE = re.compile(r'(msg\w+(\[\d\])?\s+)?"([^"\\]|\\.)*+"')
_MOST_PLURAL_FORMS = 6


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    catalog = _parse_mo(file.path) if file.sample.startswith(MO_MARKS) else _parse_po(file, report)
    flipped = is_flipped(file.path, *_languages(catalog), report)
    for entry in catalog:
        if entry.obsolete:
            continue
        forms = [entry.msgstr_plural[key] for key in sorted(entry.msgstr_plural)] or [entry.msgstr]
        if "fuzzy" in getattr(entry, "flags", ()) and any(forms):
            report.left_out["marked for review"] += 1
            continue
        pairs = [(entry.msgid, forms[0])]
        if entry.msgid_plural:  # a language with one form uses it for both
            pairs.append((entry.msgid_plural, forms[min(1, len(forms) - 1)]))
        for source, target in pairs:
            yield Example(target, (source,)) if flipped else Example(source, (target,))


def _languages(catalog: Any) -> tuple[str | None, str | None]:
    """Sources are in English by custom, unless the header says otherwise."""
    fields = {name.lower(): value for name, value in catalog.metadata.items()}
    source, target = fields.get("x-source-language") or None, fields.get("language") or None
    return source or ("en" if target and language_of(target) != "en" else None), target


def _parse_mo(path: Path) -> Any:
    with open_bytes(path) as stream:
        content = stream.read()
    try:
        # polib reads past the end of a truncated file without a word, and trusts its count of entries.
        order = "<" if content[:4] == MO_MARKS[0] else ">"
        count, *tables = struct.unpack_from(f"{order}3I", content, 8)
        spans = [
            struct.unpack_from(f"{order}2I", content, table + 8 * index)
            for table in tables
            for index in range(count)
        ]
        if any(length + start > len(content) for length, start in spans) or sum(
            length for length, _ in spans
        ) > len(content):
            raise struct.error
        return polib.mofile(content)
    except (struct.error, OSError, ValueError, LookupError, TypeError):
        raise InputError(path, "this MO file is damaged or cut short") from None


def _parse_po(file: DataFile, report: ReadReport) -> Any:
    path, declared = file.path, codecs.lookup(polib.detect_encoding(file.sample.decode("latin-1"))).name
    if declared not in ("ascii", "utf-8") and not file.stated_encoding:
        # Windows writes its own code page under the name of Latin-1.
        file = DataFile(path, "cp1252" if declared == "iso8859-1" else declared, file.sample)
    lines = list(file.lines(report, compose=False))
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line and not line.startswith("#") and not _QUOTED_LINE.fullmatch(line):
            raise InputError(
                path, "this is not valid PO: a keyword and a text in quotes are expected", number
            )
    # polib breaks lines wherever Python does, so the other breaks hide in private characters meanwhile.
    breaks = "\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029"
    hidden = "".join(chr(0x10FF00 + index) for index in range(len(breaks)))
    try:
        catalog = polib.pofile(
            "\n".join(lines).translate(str.maketrans(breaks, hidden)) + "\n", encoding="utf-8"
        )
    except (OSError, ValueError, LookupError, AttributeError) as error:
        line_number = re.search(r"line (\d+)", str(error))
        raise InputError(
            path, "this is not valid PO: the line is out of place", line_number and int(line_number[1])
        ) from None
    back = str.maketrans(hidden, breaks)
    for entry in catalog:
        for name in ("msgid", "msgid_plural", "msgstr", "msgctxt", "comment", "tcomment"):
            if text := getattr(entry, name):
                setattr(entry, name, text.translate(back))
        entry.msgstr_plural = {key: text.translate(back) for key, text in entry.msgstr_plural.items()}
    catalog.lines = lines
    return catalog


class Catalog:
    """A PO file, with the sources that still lack a translation. All other lines are written back as read."""

    def __init__(self, file: DataFile, report: ReadReport) -> None:
        self._catalog = _parse_po(file, report)
        self._lines: list[str | None] = list(self._catalog.lines)
        self.languages = _languages(self._catalog)
        self._entries = [
            entry
            for entry in self._catalog
            if entry.msgid.strip()
            and not (entry.obsolete or entry.msgstr or any(entry.msgstr_plural.values()))
        ]
        self.gaps = [[entry.msgid, *filter(None, [entry.msgid_plural])] for entry in self._entries]

    def fill(self, number: int, texts: Sequence[str]) -> None:
        entry = self._entries[number]
        forms = {"msgstr": texts[0]}
        if entry.msgid_plural:
            declared = re.search(r"nplurals\s*=\s*(\d+)", self._catalog.metadata.get("Plural-Forms", ""))
            count = min(int(declared[1]) if declared else 2, _MOST_PLURAL_FORMS)
            forms = {f"msgstr[{form}]": texts[0 if form == 0 and count > 1 else 1] for form in range(count)}
        places = range(max(entry.linenum - 1, 0), len(self._lines))
        lines = self._catalog.lines
        opening = next(
            place for place in places if lines[place].lstrip().startswith(("#|", "msgctxt", "msgid"))
        )
        first = next(place for place in places if lines[place].lstrip().startswith("msgstr"))
        for place in range(first, len(lines)):
            if not lines[place].lstrip().startswith(("msgstr", '"')):
                break
            self._lines[place] = None
        self._lines[first] = "\n".join(f'{keyword} "{polib.escape(text)}"' for keyword, text in forms.items())
        flags = next((place for place in range(places[0], opening) if lines[place].startswith("#,")), None)
        if flags is None:
            self._lines[opening] = f"#, fuzzy\n{lines[opening]}"
        elif "fuzzy" not in entry.flags:
            self._lines[flags] = f"#, fuzzy,{lines[flags][2:]}"

    def write(self, target_lang: str | None) -> bytes:
        text = "".join(f"{line}\n" for line in self._lines if line is not None)
        text = re.sub(r'(?im)^("Content-Type:.*charset=)[\w-]+', r"\1UTF-8", text, count=1)
        if target_lang:
            text = text.replace(
                '\n"Language: \\n"\n', f'\n"Language: {target_lang.replace("-", "_")}\\n"\n', 1
            )
        return text.encode()
