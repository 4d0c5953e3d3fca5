"""Translating a file's lines or a catalog's gaps as a stream, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from bleuprint.checks.language import other_language
from bleuprint.chunks import in_chunks
from bleuprint.errors import InputError
from bleuprint.formats.catalogs.catalog import Catalog, Gap
from bleuprint.languages.tags import english_name
from bleuprint.markup.fences import Fences
from bleuprint.search import Search
from bleuprint.steps import keeping_lines
from bleuprint.translation.choosing import UNUSABLE
from bleuprint.translation.request import Segment
from bleuprint.translation.summary import Summary
from bleuprint.translation.translation import Candidate, Translation
from bleuprint.translation.translator import TooLongError, Translator

_BATCHES_SORTED_TOGETHER = 16


class Entry(NamedTuple):
    """A text to translate, and where it stands in its file."""

    text: str
    line: int | None
    gap: Gap | None = None
    plural_count: int | None = None
    is_code: bool = False
    """It is part of a Markdown code block."""


@dataclass
class FileTranslator:
    translator: Translator
    options: dict[str, Any]
    """The search and its settings."""
    path: Path
    summary: Summary

    @property
    def chunk_size(self) -> int:
        return _BATCHES_SORTED_TOGETHER * int(self.options.get("batch_size", Search.usual_batch_size))

    def lines(self, chunks: Iterable[list[str]]) -> Iterator[tuple[Entry, Translation]]:
        numbers, fences = count(1), Fences()
        return self._translate(
            self.translator,
            ([Entry(text, next(numbers), is_code=fences.holds(text)) for text in chunk] for chunk in chunks),
        )

    def gaps(self, gaps: Sequence[Gap]) -> Iterator[tuple[Entry, Translation]]:
        """One translation for each source of each gap."""
        config = self.translator.config
        translator = replace(self.translator, config=config.replace(steps=keeping_lines(config.steps)))
        entries = (
            Entry(source, gap.line, gap, number)
            for gap in gaps
            for source, number in zip(gap.sources, gap.counts, strict=True)
        )
        return self._translate(translator, in_chunks(entries, self.chunk_size))

    def _translate(
        self, translator: Translator, chunks: Iterable[list[Entry]]
    ) -> Iterator[tuple[Entry, Translation]]:
        for number, entries in enumerate(chunks):
            segments = [_segment(entry) for entry in entries if not entry.is_code]
            lines = [entry.line for entry in entries if not entry.is_code]
            stated = translator.config.source_lang
            if number == 0 and (found := other_language((segment.text for segment in segments), stated)):
                self.summary.console.warn(
                    f"{self.path} seems to be in {english_name(found)}, not in {stated}"
                )
            try:
                translations = iter(translator.generate(segments, **self.options))
            except TooLongError as error:
                raise InputError(self.path, error.cause, lines[error.index]) from None
            for entry in entries:
                translation = (
                    Translation(entry.text, [Candidate(entry.text)]) if entry.is_code else next(translations)
                )
                self.summary.code_lines += entry.is_code
                place = f"{self.path}:{entry.line}" if entry.line else str(self.path)
                self.summary.add(translation, f"{place}: {entry.gap.place}" if entry.gap else place)
                yield entry, translation


def _segment(entry: Entry) -> Segment:
    if entry.gap is None:
        return Segment(entry.text)
    return Segment(entry.text, entry.gap.context, entry.plural_count, len(entry.gap.sources) <= 2)


def fill_gap(catalog: Catalog, gap: Gap, translations: Sequence[Translation], strict: bool) -> bool:
    """Enter the translations with their findings as notes. Returns False if the entry stays empty."""
    findings = dict.fromkeys(finding for translation in translations for finding in translation.findings)
    texts = [translation.text for translation in translations]
    rejected = not all(texts) or any(strict or finding.kind in UNUSABLE for finding in findings)
    return catalog.fill(gap, () if rejected else texts, [finding.message for finding in findings])
