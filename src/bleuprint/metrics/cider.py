"""CIDEr-D (Vedantam et al. 2015), the form that COCO's scoring code calls CIDEr.

For each order, the cosine between a text's n-grams and a reference's, each weighted by its rarity.
Counts are clipped by the reference's, and a difference in length is penalized.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from bleuprint.metrics.base import Metric
from bleuprint.metrics.ngrams import ORDERS, Ngram, Words, ngrams

_LENGTH_DEVIATION = 6


class Cider(Metric):
    title = "CIDEr"

    def sentence(self, words: Words, references: Sequence[Words]) -> float:
        return self._weights.similarity(words, references)

    def caveat(self) -> str | None:
        if len({tuple(texts) for texts in self.references}) > 1:
            return None
        return "CIDEr weights n-grams by how few of the photos have them, so it is 0 on a single photo; score several together"

    @cached_property
    def _weights(self) -> "CiderWeights":
        return CiderWeights(self.reference_words)


class CiderWeights:
    def __init__(self, documents: Iterable[Sequence[Words]]) -> None:
        """A document is one source's references. An n-gram is as rare as the documents that hold it are few."""
        self._holders, count = Counter[Ngram](), 0
        for references in documents:
            self._holders.update({ngram for words in references for ngram in ngrams(words)})
            count += 1
        self._documents = max(count, 1)
        self._vector = lru_cache(maxsize=1024)(self._weigh)

    def similarity(self, words: Words, references: Sequence[Words]) -> float:
        """From 0 to 10; papers print 100 times the mean."""
        output, output_norms = self._vector(tuple(words))
        total = 0.0
        for reference in references:
            other, norms = self._vector(tuple(reference))
            cosines = sum(
                min(output[ngram], other[ngram])
                * other[ngram]
                / (output_norms[len(ngram)] * norms[len(ngram)] or 1)
                for ngram in output
                if ngram in other
            )
            total += cosines * math.exp(-((len(words) - len(reference)) ** 2) / (2 * _LENGTH_DEVIATION**2))
        return 10 * total / (ORDERS * len(references))

    def _weigh(self, words: tuple[str, ...]) -> tuple[dict[Ngram, float], dict[int, float]]:
        """Each n-gram's weight, and the norm of each order."""
        weights = {
            ngram: count * math.log(self._documents / (self._holders[ngram] or 1))
            for ngram, count in ngrams(words).items()
        }
        orders = range(1, ORDERS + 1)
        return weights, {
            n: math.hypot(*(weights[ngram] for ngram in weights if len(ngram) == n)) for n in orders
        }
