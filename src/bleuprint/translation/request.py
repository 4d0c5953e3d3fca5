"""What is asked of a model, whoever asks: a program, a file or a client of the server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import Example, context_of
from bleuprint.glossary.glossary import Glossary

if TYPE_CHECKING:  # they import torch
    from bleuprint.search import Search
    from bleuprint.search.constraints import SourceGuide
    from bleuprint.search.terms import ScoreTerm


@dataclass(frozen=True)
class Segment:
    """A source, with what its file says about it."""

    text: str
    context: str | None = None
    """What chooses among a memory's translations of it, such as gettext's `msgctxt`."""
    count: int | None = None
    """For one plural form of a message: a number that takes this form."""
    reusable: bool = True
    """False where a stored translation of the same text may be of another plural form."""

    @classmethod
    def of(cls, text: str) -> Self:
        """A text that a reader gave keeps its context."""
        return cls(text, context_of(Example(text, ())))


@dataclass(frozen=True)
class TranslationRequest:
    segments: Sequence[Segment]
    search: "Search"
    batch_size: int | None = None
    glossary: Glossary | None = None
    """The model's, with the caller's on top."""
    guides: Sequence["SourceGuide[Any]"] = ()
    terms: Mapping[str, "ScoreTerm"] = field(default_factory=dict)


class TooLongError(BleuprintError):
    def __init__(self, index: int, length: int, limit: int) -> None:
        self.index, self.cause = index, f"{length:,} tokens, and this model reads at most {limit:,}"
        super().__init__(f"text {index + 1} has {self.cause}")
