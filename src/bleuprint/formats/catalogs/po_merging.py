"""Giving a PO catalog the messages that only its template has. Nothing in it is moved or removed."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from bleuprint.errors import InputError
from bleuprint.formats.catalogs import po
from bleuprint.formats.catalogs.editing import FileText, Splice

_OBSOLETE_LINES = re.compile(r"(?:^#~.*\n?)+", re.MULTILINE)
_OBSOLETE_MARK = re.compile(r"^#~(\|?) *", re.MULTILINE)


def with_template(
    catalog: FileText,
    messages: Sequence[po.Message],
    template: FileText,
    wanted: Sequence[po.Message],
    is_same_language: bool,
) -> tuple[int, FileText]:
    """The offset from which the messages are new, and the merged text.

    They bring their translations only from a template in the catalog's own language.
    """
    present = {message.key for message in messages}
    lacking = {
        message.key: message for message in wanted if message.key not in present and not message.is_header
    }
    if not lacking:
        return len(catalog.text), catalog
    revived = dict(_revived(catalog, lacking))
    catalog = catalog.spliced(revived.values())
    added = "".join(
        f"\n{_copy(template, message, is_same_language)}\n"
        for key, message in lacking.items()
        if key not in revived
    )
    if added and catalog.text and not catalog.text.endswith(("\n", "\r")):
        added = f"\n{added}"
    end = len(catalog.text)
    return end, catalog.spliced([Splice(end, end, added)])


def _revived(catalog: FileText, keys: Collection[str]) -> Iterator[tuple[str, Splice]]:
    """A message that comes back has its old translation, as with `msgmerge`. `msgfmt` would refuse a second one."""
    for block in _OBSOLETE_LINES.finditer(catalog.text):
        lines = block[0].replace("\r\n", "\n").split("\n")
        live = FileText(
            catalog.path, _OBSOLETE_MARK.sub(lambda mark: "#| " if mark[1] else "", "\n".join(lines))
        )
        with suppress(InputError):  # what is no message stays a comment
            for message in po.parse(live):
                if message.key in keys:
                    first, last = live.line_at(message.first) - 1, live.line_at(message.span[1])
                    before, own = block[0].split("\n")[:first], block[0].split("\n")[first:last]
                    start = block.start() + sum(len(line) + 1 for line in before)
                    end = start + len("\n".join(own).rstrip("\r"))
                    yield message.key, Splice(start, end, live.text[message.first : message.span[1]])


def _copy(template: FileText, message: po.Message, with_translation: bool) -> str:
    if with_translation or not any(message.forms):
        text = template.text[message.first : message.span[1]]
    else:
        comments = "".join(f"{text}\n" for _, text in message.comments if text.startswith(("#.", "#:", "#,")))
        msgstr = 'msgstr ""' if message.plural is None else 'msgstr[0] ""'
        text = comments + template.text[message.start : message.span[0]] + msgstr
    return text.replace(template.newline, "\n")
