"""Sentence BLEU or chrF of every text against every other, equal to sacrebleu's.

Each text's n-grams are counted once. Clipped matches of all pairs are then one matrix product,
because min(a, b) is the number of levels 1, 2, ... that both counts reach. For 32 sentences that is
20 times as fast as the rewards' sentence BLEU on each pair, which is why there are two.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bleuprint.chunks import in_chunks
from bleuprint.metrics import chrf
from bleuprint.metrics.ngrams import ORDERS, Ngram, ngrams
from bleuprint.metrics.scoring import Scoring

_CHRF_BETA = 2
_COLUMNS_AT_ONCE = 4096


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
    matches = np.zeros((orders, len(texts), len(texts)))
    totals = np.maximum(0, np.array([len(text) for text in texts]) - np.arange(orders)[:, None]).astype(float)
    for order in range(orders):
        holders: dict[tuple[Ngram, int], list[int]] = {}
        for row, text in enumerate(texts):
            for ngram, count in ngrams(text, [order + 1]).items():
                for level in range(count):
                    holders.setdefault((ngram, level), []).append(row)
        for shared in in_chunks((rows for rows in holders.values() if len(rows) > 1), _COLUMNS_AT_ONCE):
            table = np.zeros((len(shared), len(texts)), dtype=np.float32)
            for column, rows in enumerate(shared):
                table[column, rows] = 1
            matches[order] += table.T @ table
        np.fill_diagonal(matches[order], totals[order])
    return matches, totals
