"""Counting n-grams."""

from collections import Counter
from collections.abc import Sequence

ORDERS = 4

Words = Sequence[str]
Ngram = tuple[str, ...]


def ngrams(words: Words) -> Counter[Ngram]:
    """Of all orders from 1 to 4."""
    own = tuple(words)
    return Counter(own[start : start + n] for n in range(1, ORDERS + 1) for start in range(len(own) - n + 1))
