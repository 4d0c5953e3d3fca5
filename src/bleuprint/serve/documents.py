"""What a client sends as one text, taken apart into the texts that a model translates."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_LINE_BREAK = re.compile(r"(?<!\s)(\s*[\r\n]\s*)")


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
