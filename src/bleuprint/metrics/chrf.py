"""chrF's counts (Popović 2015) for many sentences at once, equal to sacrebleu's and several times faster.

An n-gram's number is the rank of its first n - 1 letters' number together with its last letter.
The pair of texts is the 0-gram, so each number belongs to one pair.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.chrf import CHRF

from bleuprint.metrics.base import Statistics
from bleuprint.metrics.bleu import Sacrebleu

ORDERS = 6

_LETTER_BITS = 21
_PAIRS_AT_ONCE = 100  # what stays in a processor's cache


class Chrf(Sacrebleu):
    title = "chrF"

    def _build(self, sets: Any) -> Any:
        metric, counts = CHRF(lowercase=self.scoring.lowercase), set(map(len, self.references))
        metric.num_refs = counts.pop() if len(counts) == 1 else -1  # for the signature
        return metric

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        """Each sentence counts against the reference that suits it best."""
        cased = str.lower if self.scoring.lowercase else str
        sentences = zip(map(cased, hypotheses), self.references, strict=True)
        rows = iter(chrf_counts([(output, cased(text)) for output, texts in sentences for text in texts]))
        choices = (list(islice(rows, len(texts))) for texts in self.references)
        return np.array([found[0] if len(found) == 1 else max(found, key=self.score) for found in choices])


def chrf_counts(pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
    """For each hypothesis with a reference, and each order in turn: its n-grams, the reference's, and matches."""
    parts = (_counts(pairs[first : first + _PAIRS_AT_ONCE]) for first in range(0, len(pairs), _PAIRS_AT_ONCE))
    return np.concatenate([np.zeros((0, 3 * ORDERS)), *parts])


def _counts(pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
    texts = ["".join(text.split()) for pair in pairs for text in pair]
    lengths = np.array(list(map(len, texts)))
    letters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    owners, places = np.repeat(np.arange(len(texts)), lengths), np.arange(len(letters))
    ends, numbers, pair_of = lengths.cumsum()[owners], owners // 2, np.arange(len(pairs))
    counts = np.zeros((len(pairs), ORDERS, 3))
    for n in range(ORDERS):
        fits = places + n < ends[places]
        places = places[fits]
        keys, numbers = np.unique(numbers[fits] << _LETTER_BITS | letters[places + n], return_inverse=True)
        pair_of = pair_of[keys >> _LETTER_BITS]
        by_side = np.bincount(2 * numbers + owners[places] % 2, minlength=2 * len(keys))
        counts[:, n, :2] = (lengths - n).clip(min=0).reshape(-1, 2)
        counts[:, n, 2] = np.bincount(pair_of, np.minimum(by_side[0::2], by_side[1::2]), len(pairs))
    counts[..., 0] *= counts[..., 1] > 0  # an order that the reference is too short for is left out
    return counts.reshape(len(pairs), -1)
