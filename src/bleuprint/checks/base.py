"""What each check takes and gives."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import regex

from bleuprint.markup import icu
from bleuprint.markup.accelerators import find_accelerator, find_markers, without_accelerator
from bleuprint.markup.spans import Span, find_spans, mask_markup

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_MOST_LISTED = 4


@dataclass(frozen=True)
class Finding:
    """A reason to look at a translation before it is used."""

    kind: str
    """One word for programs; docs/translating.md lists them."""
    message: str


class Side:
    """A source or an output. Of an ICU message, the checks read the `other` branches."""

    def __init__(self, written: str, source: "Side | None" = None) -> None:
        self.message: icu.Message | None = None
        self.error: str | None = None
        if icu.has_choice(written):
            try:
                self.message = icu.parse(written)
                written = icu.general_form(self.message)
            except icu.MessageError as error:
                self.error = str(error)
        self.written = written
        places = _accelerator_places(written, source)
        self.accelerators: list[str] = [written[place] for place in places]
        """Their markers."""
        self.text = without_accelerator(written, places[0]) if places else written
        self.spans: tuple[Span, ...] = find_spans(self.text)
        self.language = mask_markup(self.text)
        self.words: list[str] = _WORD.findall(self.language)
        self.folded = [word.casefold() for word in self.words]

    def texts_of(self, *kinds: str) -> list[str]:
        return [span.text for span in self.spans if span.kind in kinds]


def _accelerator_places(text: str, source: Side | None) -> list[int]:
    """In a translation every marker counts, unless the source too has others, as in `&Open R&D`."""
    if source and not source.accelerators:
        return []
    place = find_accelerator(text)
    found = [] if place is None else [place]
    if source is None or (found and len(find_markers(source.written, source.accelerators[0])) > 1):
        return found
    return find_markers(text, source.accelerators[0]) or found


@dataclass(frozen=True)
class Comparison:
    source: Side
    output: Side
    source_lang: str | None
    target_lang: str | None
    kept: Collection[str] = ()
    """Names that a glossary keeps as they are."""
    count: int | None = None
    """For one plural form of a message: a number that takes this form."""


def listed(texts: Iterable[str]) -> str:
    shown = [f"`{' '.join(text.split())[:60]}`" for text in dict.fromkeys(texts)]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more
