"""Android and Apple format a text that has arguments as printf does, where a stray `%` crashes the app."""

import re
from collections.abc import Sequence

from bleuprint.formats.catalogs.entries import Entry
from bleuprint.markup.placeholders import declared_arguments
from bleuprint.markup.spans import find_placeholders

_FLAGS = ("c-format",)
_DIRECTIVE = re.compile("%.*[A-Za-z@]")
"""An app that has `%1` fills it in by its own means."""


def printf_fault(entry: Entry, targets: Sequence[str]) -> str | None:
    signed = [source for source in entry.sources if "%" in source]
    placeholders = (span.text for source in signed for span in find_placeholders(source))
    if not any(_DIRECTIVE.fullmatch(text) for text in placeholders):
        return None
    given = set().union(*(declared_arguments(source, _FLAGS) for source in signed))
    if all(declared_arguments(target, _FLAGS) <= given for target in targets):
        return None
    return "the translation has a % that the app would take for an argument which it does not give"
