"""Translating a stream of lines or a catalog's gaps, and keeping a summary of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bleuprint.chunks import in_chunks
from bleuprint.console import Console
from bleuprint.data.formats import gettext, xliff
from bleuprint.errors import InputError
from bleuprint.inference.generator import Generator
from bleuprint.inference.translation import FLAGS, Translation
from bleuprint.inference.translator import TooLongError
from bleuprint.search import Search
from bleuprint.text.steps.placeholders import Masked

Catalog = gettext.Catalog | xliff.Catalog

_BATCHES_SORTED_TOGETHER = 16
_SPACING = re.compile(r"(\A\s+|(?<!\s)(?:\s*[\n\t]\s*|\s+\Z))")


@dataclass
class Summary:
    """What happened to the lines, and the SQD paper's analysis of what the search went back to."""

    noun: str = "line"
    lines: int = 0
    flags: Counter[str] = field(default_factory=Counter)
    first_flagged: dict[str, int] = field(default_factory=dict)
    steps_back: Counter[int] = field(default_factory=Counter)

    def add(self, translation: Translation) -> None:
        self.lines += 1
        self.flags.update(translation.flags)
        self.first_flagged = dict.fromkeys(translation.flags, self.lines) | self.first_flagged
        self.steps_back.update(translation.recovered)

    def print(self, console: Console) -> None:
        for flag, meaning in FLAGS.items():
            if self.flags[flag]:
                console.warn(
                    f"{self.flags[flag]:,} of {self.lines:,} {self.noun}s {meaning} (the first is {self.first_flagged[flag]})"
                )
        if recovered := self.steps_back.total():
            mean = sum(steps * count for steps, count in self.steps_back.items()) / recovered
            console.info(
                f"The search recovered {recovered / self.lines:.1f} hypotheses per {self.noun}, "
                f"from {mean:.1f} steps back on average and {max(self.steps_back)} at most."
            )


@dataclass
class StreamTranslator:
    """A model with the user's search options, translating a stream in bounded memory."""

    generator: Generator
    options: dict[str, Any]
    """For `Generator.translations`."""
    path: Path
    """Where the texts come from, for messages."""
    summary: Summary = field(default_factory=Summary)

    def in_chunks(self, texts: Iterable[str]) -> Iterator[list[str]]:
        return in_chunks(texts, _BATCHES_SORTED_TOGETHER * self.options.get("batch_size", Search.batch_size))

    def stream(self, chunks: Iterable[list[str]]) -> Iterator[Translation]:
        for chunk in chunks:
            try:
                translations = self.generator.translations(chunk, **self.options)
            except TooLongError as error:
                raise InputError(self.path, error.cause, self.summary.lines + error.index + 1) from None
            for translation in translations:
                self.summary.add(translation)
                yield translation

    def fill(self, catalog: Catalog) -> int:
        """Returns the gaps filled. A text's lines are translated one by one, and its spacing is kept."""
        lines = (
            line for sources in catalog.gaps for source in sources for line in _SPACING.split(source)[0::2]
        )
        translations, filled = self.stream(self.in_chunks(lines)), 0
        for number, sources in enumerate(catalog.gaps):
            targets = [_reassembled(source, translations) for source in sources]
            if all(targets):
                catalog.fill(number, targets)
                filled += 1
        return filled


def _reassembled(source: str, translations: Iterator[Translation]) -> str:
    """The next translations in the places of `source`'s lines, or nothing if the result is unsound."""
    parts = _SPACING.split(source)
    own = [next(translations) for _ in parts[0::2]]
    parts[0::2] = [each.text for each in own]
    target = "".join(parts)
    whole = not any("cut" in each.flags or (each.source and not each.text) for each in own)
    return target if whole and Masked.of(source).has_same_placeholders(target) else ""
