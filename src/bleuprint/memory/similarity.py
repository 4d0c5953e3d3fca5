"""Words as the memory and the glossary see them, and how alike two sources are."""

import regex
from rapidfuzz.distance import Indel, Levenshtein

from bleuprint.languages.scripts import UNSPACED
from bleuprint.markup.accelerators import without_accelerator

_WORD = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
WORD_OR_MARK = regex.compile(rf"{_WORD.pattern}|\S")
_MAX_INEXACT = 0.99


def words(text: str) -> list[str]:
    """Without case, accelerators and punctuation. The stored index depends on this."""
    return _WORD.findall(without_accelerator(text).casefold())


def words_and_marks(text: str) -> list[str]:
    return WORD_OR_MARK.findall(without_accelerator(text))


def similarity(source: str, other: str) -> float:
    """One minus the edit distance in words and punctuation marks, over the longer. Only equal texts get 1."""
    if source == other:
        return 1.0
    tokens = ([token.casefold() for token in words_and_marks(text)] for text in (source, other))
    return min(Levenshtein.normalized_similarity(*tokens), _MAX_INEXACT)


def character_similarity(source: str, other: str) -> float:
    return Indel.normalized_similarity(source.lower(), other.lower())
