"""Splitting a line into pieces that a model trained on sentences can translate."""

import re
from collections.abc import Callable

from sentencex import segment

from bleuprint.text.languages import language_of

_MOST_SENTENCES_TOGETHER = 2  # training data has such pairs, and an abbreviation can look like one
_CUTS = [re.compile(pattern) for pattern in (r"[;:]\s|[；：]", r",\s|[、，]", r"\s", r".")]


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
