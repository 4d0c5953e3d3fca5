"""Splitting a line into pieces that a model trained on sentences can translate."""

import re
from collections.abc import Callable, Sequence

from sentencex import segment

from bleuprint.text.languages import language_of
from bleuprint.text.steps.base import StepContext, TextStep, Unchanged

_MOST_SENTENCES_TOGETHER = 2  # training data has such pairs, and an abbreviation can look like one
_CUTS = [re.compile(pattern) for pattern in (r"[;:]\s|[；：]", r",\s|[、，]", r"\s", r".")]


class Sentences(TextStep):
    flag = "split"

    def __init__(self, text: str, parts: list[str], target_lang: str | None) -> None:
        super().__init__(text, parts)
        self._unspaced = language_of(target_lang or "") in ("ja", "zh")

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        if context.training or context.fits is None:
            return Unchanged.prepare(text, context)
        parts = split_line(text, context.source_lang, context.fits)
        return cls(text, parts, context.target_lang) if len(parts) > 1 else Unchanged(text, parts)

    def restore(self, outputs: Sequence[str]) -> str:
        tokenized = any(" " in output for output in outputs)
        return ("" if self._unspaced and not tokenized else " ").join(outputs)


def split_line(line: str, language: str | None, fits: Callable[[str], bool]) -> list[str]:
    """The line whole if it `fits` and is a sentence or two; else its sentences, cut further until they fit."""
    sentences = [text.strip() for text in segment(language_of(language or "") or "en", line) if text.strip()]
    if len(sentences) <= _MOST_SENTENCES_TOGETHER and fits(line):
        return [line]
    return [piece for sentence in sentences for piece in _halved(sentence, fits)]


def _halved(text: str, fits: Callable[[str], bool]) -> list[str]:
    if len(text) < 2 or fits(text):
        return [text]
    middle = len(text) / 2
    for pattern in _CUTS:
        places = [match.end() for match in pattern.finditer(text) if abs(match.end() - middle) <= middle / 2]
        if places:
            cut = min(places, key=lambda place: abs(place - middle))
            return [
                piece
                for half in (text[:cut], text[cut:])
                if half.strip()
                for piece in _halved(half.strip(), fits)
            ]
    return [text]
