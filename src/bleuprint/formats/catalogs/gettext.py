"""The translated entries of gettext catalogs, PO and MO."""

import struct
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

import polib

from bleuprint.errors import InputError
from bleuprint.formats.catalogs import po
from bleuprint.formats.catalogs.plurals import plural_rule
from bleuprint.formats.direction import is_flipped
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, SourceText, parse_date
from bleuprint.formats.io.containers import open_bytes
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.tags import language_of

_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    entries = _parse_mo(file.path, report) if file.sample[:4] in _BYTE_ORDERS else po.parse(file, report)[1]
    header = po.header_fields(next((entry.forms[0] for entry in entries if entry.is_header), ""))
    source_lang, target_lang = languages_in(header)
    flipped = is_flipped(file.path, source_lang, target_lang, options, report)
    date = parse_date(header.get("po-revision-date"))
    rule = cache(partial(plural_rule, header.get("plural-forms", ""), target_lang or report.target_lang))
    for entry in entries:
        if entry.is_header:
            continue
        if "fuzzy" in entry.flags and any(entry.forms):
            report.left_out["marked for review"] += 1
            continue
        pairs = [(entry.msgid, entry.forms[0])]
        if entry.plural:
            pairs = rule(len(entry.forms)).pairs(entry.msgid, entry.plural, entry.forms)
            if len(pairs) < 2:
                report.left_out["singulars whose translation also serves other numbers"] += 1
        for pair in pairs:
            yield Example(SourceText(pair[flipped], entry.context, date), (pair[not flipped],))


def languages_in(header: Mapping[str, str]) -> tuple[str | None, str | None]:
    """Sources are in English by custom, unless the header says otherwise."""
    source, target = header.get("x-source-language") or None, header.get("language") or None
    return source or ("en" if target and language_of(target) != "en" else None), target


def _parse_mo(path: Path, report: ReadReport) -> list[po.Entry]:
    with open_bytes(path) as stream:
        content = stream.read()
    order = _BYTE_ORDERS[content[:4]]
    try:
        # polib reads past the end of a truncated file without a word, and trusts its count of entries.
        revision, count, *tables = struct.unpack_from(f"{order}4I", content, 4)
        spans = [
            struct.unpack_from(f"{order}2I", content, table + 8 * index)
            for table in tables
            for index in range(count)
        ]
        if any(sum(span) > len(content) for span in spans) or sum(length for length, _ in spans) > len(
            content
        ):
            raise struct.error
        catalog = polib.mofile(content)
        if revision & 0xFFFF and (unread := struct.unpack_from(f"{order}I", content, 36)[0]):
            report.left_out["with system-dependent formats, which only the PO file spells out"] += unread
    except (struct.error, OSError, ValueError, LookupError, TypeError):
        raise InputError(path, "this MO file is damaged or cut short") from None
    entries = [po.Entry(forms=["".join(f"{name}: {value}\n" for name, value in catalog.metadata.items())])]
    for entry in catalog:
        forms = [entry.msgstr_plural[form] for form in sorted(entry.msgstr_plural)] or [entry.msgstr]
        entries.append(po.Entry(entry.msgid, entry.msgid_plural, entry.msgctxt, forms))
    return entries
