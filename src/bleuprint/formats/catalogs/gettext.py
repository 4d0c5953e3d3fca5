"""The translated entries of gettext catalogs, PO and MO."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polib

from bleuprint.errors import InputError
from bleuprint.formats.catalogs import po
from bleuprint.formats.catalogs.pairs import approved_pairs
from bleuprint.formats.catalogs.po_catalog import Header, entry_of
from bleuprint.formats.direction import is_flipped
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, parse_date
from bleuprint.formats.io.containers import open_bytes
from bleuprint.formats.io.lines import DataFile

_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    if file.sample[:4] in _BYTE_ORDERS:
        messages = _parse_mo(file.path, report)
    else:
        messages = list(po.parse(po.read(file, report)))
    header = Header(messages, report.target_lang)
    flipped = is_flipped(file.path, *header.languages, options, report)
    entries = (entry_of(message, header) for message in messages if not message.is_header)
    # Having no msgctxt is a context too: such a translation is not meant for the others.
    entries = (replace(entry, context=entry.context or "") for entry in entries)
    date = parse_date(header.fields.get("po-revision-date"))
    return approved_pairs(entries, report, flipped, date, options.every_plural_form)


def _parse_mo(path: Path, report: ReadReport) -> list[po.Message]:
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
    messages = [po.Message(forms=["".join(f"{name}: {value}\n" for name, value in catalog.metadata.items())])]
    for entry in catalog:
        forms = [entry.msgstr_plural[form] for form in sorted(entry.msgstr_plural)] or [entry.msgstr]
        messages.append(po.Message(entry.msgid, entry.msgid_plural or None, entry.msgctxt, forms))
    return messages
