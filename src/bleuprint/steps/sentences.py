"""Splitting a line into pieces that a model trained on sentences can translate."""

import re
from collections.abc import Callable, Sequence

from bleuprint.languages.scripts import is_chinese_or_japanese
from bleuprint.markup.sentences import find_sentences, plain_sentences
from bleuprint.markup.spans import interleave
from bleuprint.steps.base import Split, StepContext, TextStep, Unchanged

_MOST_SENTENCES_TOGETHER = 2  # training data has such pairs, and an abbreviation can look like one
_CUTS = [re.compile(pattern) for pattern in (r"[;:]\s|[；：]", r",\s|[、，]", r"\s", r".")]


class EachSentence(Split):
    """Given two sentences, a model often writes one."""

    flag = "split"
    cut = staticmethod(find_sentences)

    def restore(self, outputs: Sequence[str]) -> str:
        first, *inner, last = self._gaps
        if is_chinese_or_japanese(self._context.target_lang) and not any(
            "。" not in text and " " in text for text in outputs
        ):
            inner = [gap.strip(" ") for gap in inner]
        elif is_chinese_or_japanese(self._context.source_lang):
            inner = [gap or " " for gap in inner]
        return interleave([first, *inner, last], outputs)


class Length(EachSentence):
    """Splits what is still too long for the model, or a run of sentences that start in lower case."""

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        if context.training or context.fits is None:
            return Unchanged(text, [text])
        cuts, end = [], 0
        for part in split_line(text, context.source_lang, context.fits):
            start = text.index(part, end)
            cuts.append((start, end := start + len(part)))
        return cls(text, cuts, context) if len(cuts) > 1 else Unchanged(text, [text])


def split_line(line: str, language: str | None, fits: Callable[[str], bool]) -> list[str]:
    """The line whole if it `fits` and is a sentence or two; else its sentences, cut further until they fit."""
    sentences = [line[start:end] for start, end in plain_sentences(line, language)]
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
