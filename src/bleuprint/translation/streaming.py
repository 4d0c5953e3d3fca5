"""Translating the texts of a file: in bounded memory, and in pieces that an interrupted command need not repeat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bleuprint.chunks import in_chunks
from bleuprint.errors import InputError
from bleuprint.markup.fences import mark_code
from bleuprint.translation.journal import Journal
from bleuprint.translation.lazy import LazyTranslator
from bleuprint.translation.request import Segment, TooLongError
from bleuprint.translation.translation import Candidate, Translation

_BATCHES_SORTED_TOGETHER = 16
_BATCHES_SAVED_TOGETHER = 2


class Line(NamedTuple):
    number: int | None
    translation: Translation
    label: str | None = None
    """That of a catalog's entry."""
    is_code: bool = False
    """It is part of a Markdown code block, and was copied."""


@dataclass(frozen=True)
class FileTranslator:
    translator: LazyTranslator
    path: Path
    """The file that has the sources."""
    journal: Journal | None = None

    @property
    def chunk_size(self) -> int:
        return _BATCHES_SORTED_TOGETHER * self.translator.batch_size

    def lines(self, chunks: Iterable[list[str]]) -> Iterator[Line]:
        numbers = count(1)
        for chunk in mark_code(chunks):
            numbered = [(next(numbers), text, is_code) for text, is_code in chunk]
            prose = {number: Segment(text) for number, text, is_code in numbered if not is_code}
            translations = iter(self.translate(list(prose.values()), list(prose)))
            for number, text, is_code in numbered:
                translation = Translation(text, [Candidate(text)]) if is_code else next(translations)
                yield Line(number, translation, is_code=is_code)

    def translate(self, segments: Sequence[Segment], lines: Sequence[int | None]) -> list[Translation]:
        """`lines` are the segments' places in the file."""
        done: dict[int, Translation] = {}
        for at, segment in enumerate(segments):
            if self.journal and (translation := self.journal.find(segment)):
                done[at] = translation
        waiting = sorted(set(range(len(segments))) - set(done), key=lambda at: (len(segments[at].text), at))
        for places in in_chunks(waiting, _BATCHES_SAVED_TOGETHER * self.translator.batch_size):
            piece = [segments[at] for at in places]
            try:
                translations = self.translator.generate(piece)
            except TooLongError as error:
                raise InputError(self.path, error.cause, lines[places[error.index]]) from None
            if self.journal:
                self.journal.add(piece, translations)
            done.update(zip(places, translations, strict=True))
        return [done[at] for at in range(len(segments))]
