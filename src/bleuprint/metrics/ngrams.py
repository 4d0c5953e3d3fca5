"""Counting n-grams."""

from collections import Counter
from collections.abc import Iterable, Sequence

ORDERS = 4
Words = Sequence[str]
Ngram = tuple[str, ...]


def ngrams(words: Words, orders: Iterable[int] = range(1, ORDERS + 1)) -> Counter[Ngram]:
    units = tuple(words)
    return Counter(units[start : start + n] for n in orders for start in range(len(units) - n + 1))
