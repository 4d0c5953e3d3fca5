"""A pair as a memory holds it."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from bleuprint.formats.examples import Example, SourceText, parse_date, source_of

_DATE = "%Y%m%dT%H%M%SZ"


class StoredPair(NamedTuple):
    source: str
    target: str
    context: str | None = None
    """Empty if the pair's file tells contexts apart, and gave it none."""
    date: str = ""
    """In UTC, as TMX writes it: 20240131T120000Z. Empty if the data gave none."""
    learnt: int = 0
    """For a correction, when it was added, in nanoseconds."""
    position: int = 0
    """In the order of adding."""
    is_key: bool = False
    """The context only names the string, as a key in JSON does, and says nothing of its meaning."""
    plural_count: int | None = None
    """If the target is a plural form: a number that it is used for."""

    @property
    def is_correction(self) -> bool:
        return self.learnt > 0

    @property
    def is_for_all_contexts(self) -> bool:
        return self.is_correction and self.context is None

    @property
    def sense(self) -> str | None:
        """The context, if it says what the source means."""
        return None if self.is_key else self.context or None

    def corrects(self, other: "StoredPair") -> bool:
        """Whether this later replaced another translation of its source."""
        sides = (self.context, other.context), (self.plural_count, other.plural_count)
        overlaps = all(ours == theirs or None in (ours, theirs) for ours, theirs in sides)
        return overlaps and self.learnt > other.learnt and self.target != other.target

    def as_example(self) -> Example:
        # A correction is dated when it was learnt, so that it wins in other tools too.
        date = datetime.fromtimestamp(self.learnt / 1e9, UTC) if self.learnt else parse_date(self.date)
        source = SourceText(
            self.source,
            self.context,
            date,
            is_key=self.is_key,
            plural_count=self.plural_count,
            learnt=self.learnt,
        )
        return Example(source, (self.target,))


def stored_pairs(examples: Iterable[Example], learnt: int = 0) -> Iterator[StoredPair]:
    """With `learnt`, they are corrections of that time. Those of an exported memory keep their own."""
    for example in examples:
        source = source_of(example)
        for target in reversed(example.targets):  # the first of several is to win
            yield StoredPair(
                str(source),
                target,
                source.context,
                f"{source.date:{_DATE}}" if source.date else "",
                learnt if source.learnt is None else source.learnt,
                is_key=source.is_key,
                plural_count=source.plural_count,
            )
