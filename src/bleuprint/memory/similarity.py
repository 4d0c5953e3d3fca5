"""Words as the memory and the glossary see them, and how alike two sources are."""

import re

import regex
from rapidfuzz.distance import Levenshtein

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}"
"""Scripts without spaces between words. Each of their characters counts as a word."""

_WORD = regex.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_WORD_OR_MARK = regex.compile(rf"{_WORD.pattern}|\S")
_ACCELERATOR = re.compile(r"[~_&](?=[^\W_])")
_MAX_INEXACT = 0.99


def without_accelerators(text: str) -> str:
    return _ACCELERATOR.sub("", text)


def words(text: str) -> list[str]:
    """Without case, accelerators and punctuation. The stored index depends on this."""
    return _WORD.findall(without_accelerators(text).casefold())


def words_and_marks(text: str) -> list[str]:
    return _WORD_OR_MARK.findall(without_accelerators(text))


def similarity(source: str, other: str) -> float:
    """One minus the edit distance in words and punctuation marks, over the longer. Only equal texts get 1."""
    if source == other:
        return 1.0
    tokens = (words_and_marks(text.casefold()) for text in (source, other))
    return min(Levenshtein.normalized_similarity(*tokens), _MAX_INEXACT)
