"""A document as a list of texts and a way to put their translations in their places."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bleuprint.errors import BleuprintError

_LINE_BREAK = re.compile(r"(?<!\s)(\s*[\r\n]\s*)")


class DocumentError(BleuprintError):
    def __init__(self, format_name: str, line: int, cause: str) -> None:
        super().__init__(f"the {format_name} cannot be read at line {line}: {cause}")
        self.line, self.cause = line, cause


class Document(NamedTuple):
    texts: Sequence[str]
    assemble: Callable[[Sequence[str]], str]
    """From a translation of each text to that of the whole."""

    @classmethod
    def plain(cls, text: str) -> "Document":
        return cls([text], lambda outputs: outputs[0])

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
