"""Sentence BLEU or chrF of every text against every other, equal to sacrebleu's.

Each text's n-grams are counted once. Clipped matches of all pairs are then one matrix product,
because min(a, b) is the number of levels 1, 2, ... that both counts reach.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bleuprint.metrics import chrf
from bleuprint.metrics.ngrams import ORDERS, ngrams
from bleuprint.metrics.scoring import Scoring

_CHRF_BETA = 2


def pairwise_chrf(texts: Sequence[str], scoring: Scoring) -> NDArray[np.float64]:
    """[hypothesis, reference], on the 0-100 scale."""
    letters = ["".join((text.lower() if scoring.lowercase else text).split()) for text in texts]
    matches, totals = _matches(letters, chrf.ORDERS)
    of_hypothesis, of_reference = totals[:, :, None], totals[:, None, :]
    orders = ((of_hypothesis > 0) & (of_reference > 0)).sum(0).clip(min=1)
    precision = (matches / of_hypothesis.clip(min=1)).sum(0) / orders
    recall = (matches / of_reference.clip(min=1)).sum(0) / orders
    factor = _CHRF_BETA**2
    return np.asarray(100 * (1 + factor) * precision * recall / (factor * precision + recall).clip(min=1e-16))


def pairwise_bleu(texts: Sequence[str], scoring: Scoring) -> NDArray[np.float64]:
    """[hypothesis, reference], on the 0-100 scale, with sacrebleu's smoothing for sentences."""
    words = [tuple(scoring.words(text)) for text in texts]
    matches, totals = _matches(words, ORDERS)
    slots = totals[:, :, None]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=0))
    log_precision = (np.log(smoothed / slots.clip(min=1)) * (slots > 0)).sum(0) / (slots > 0).sum(0).clip(
        min=1
    )
    log_brevity = (1 - totals[0][None, :] / totals[0][:, None].clip(min=1)).clip(max=0)
    return np.asarray(100 * np.exp(log_precision + log_brevity) * (matches[0] > 0))


def _matches(texts: Sequence[Sequence[str]], orders: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Clipped matches [order, text, text], and n-grams [order, text]."""
    matches = []
    for order in range(1, orders + 1):
        columns: dict[tuple[Sequence[str], int], int] = {}
        held = []
        for text in texts:
            counts = ngrams(text, [order])
            levels = ((ngram, level) for ngram, count in counts.items() for level in range(count))
            held.append([columns.setdefault(level, len(columns)) for level in levels])
        table = np.zeros((len(texts), len(columns)))
        for row, places in enumerate(held):
            table[row, places] = 1
        matches.append(table @ table.T)
    stacked = np.stack(matches)
    return stacked, stacked.diagonal(axis1=1, axis2=2)
