"""A document as a list of texts and a way to put their translations in their places."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from bleuprint.errors import BleuprintError

_LINE_BREAK = re.compile(r"(?<!\s)(\s*[\r\n]\s*)")


class Passage(Protocol):
    """A text of a document, without the format's escapes."""

    text: str

    def fits(self, output: str) -> bool: ...

    def restore(self, output: str) -> str:
        """A translation as the document spells it."""


class Place(NamedTuple):
    start: int
    end: int
    passage: Passage


class DocumentError(BleuprintError):
    def __init__(self, format_name: str, line: int, cause: str) -> None:
        super().__init__(f"the {format_name} cannot be read at line {line}: {cause}")
        self.line, self.cause = line, cause


class Document(NamedTuple):
    texts: Sequence[str]
    assemble: Callable[[Sequence[str]], str]
    """From a translation of each text to that of the whole."""
    offsets: Sequence[int] = ()
    """Where each text starts in the source."""
    fits: Callable[[int, str], bool] = lambda number, output: True
    """Whether a translation of this text keeps its markup. One that does not is still assembled into a valid whole."""

    @classmethod
    def plain(cls, text: str) -> "Document":
        return cls([text], lambda outputs: outputs[0])

    @classmethod
    def of(cls, source: str, places: Sequence[Place]) -> "Document":
        """`places` are in order. A text that comes back unchanged keeps its bytes."""

        def assemble(outputs: Sequence[str]) -> str:
            parts, position = [], 0
            for (start, end, passage), output in zip(places, outputs, strict=True):
                if output != passage.text:
                    parts += [source[position:start], passage.restore(output)]
                    position = end
            return "".join(parts) + source[position:]

        texts, offsets = [place.passage.text for place in places], [place.start for place in places]
        return cls(texts, assemble, offsets, lambda number, output: places[number].passage.fits(output))

    def line_by_line(self) -> "Document":
        pieces = [_LINE_BREAK.split(text) for text in self.texts]

        def assemble(outputs: Sequence[str]) -> str:
            lines = iter(outputs)
            return self.assemble(
                ["".join(gap if at % 2 else next(lines) for at, gap in enumerate(text)) for text in pieces]
            )

        return Document([line for text in pieces for line in text[::2]], assemble)

    def without_line_breaks(self) -> "Document":
        return self._replace(texts=[_LINE_BREAK.sub(" ", text) for text in self.texts])


def read_text(source: str, source_lang: str | None = None, target_lang: str | None = None) -> Document:
    """Each line that is not blank is a text."""
    lines = re.finditer(r"\S(?:[^\r\n]*\S)?", source)
    return Document.of(source, [Place(line.start(), line.end(), _Line(line[0])) for line in lines])


@dataclass
class _Line:
    text: str

    def fits(self, output: str) -> bool:
        return True

    def restore(self, output: str) -> str:
        return _LINE_BREAK.sub(" ", output)
