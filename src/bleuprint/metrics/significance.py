"""How far a score could move on other sentences of the same kind, and whether a difference is more than that.

Intervals come from the bootstrap (Koehn 2004), and p-values from paired approximate randomization
(Riezler and Maxwell 2005), which stays valid when two outputs differ in few sentences.
"""

import numpy as np

from bleuprint.metrics.base import Metric, Statistics

NOISE = 0.05
"""A difference whose p-value is at least this is called noise."""

_RESAMPLES, _SHUFFLES = 1000, 2000


def interval(metric: Metric, rows: Statistics) -> tuple[float, float]:
    """The middle 95% of the scores of corpora drawn from `rows` with replacement."""
    random, count = np.random.default_rng(0), len(rows)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    low, high = np.percentile([metric.score(times @ rows) for times in draws], [2.5, 97.5])
    return float(low), float(high)


def p_value(metric: Metric, rows: Statistics, baseline: Statistics) -> float:
    """How often swapping the two outputs of each sentence at random gives as large a difference, either way."""
    totals, other, changes = rows.sum(0), baseline.sum(0), rows - baseline
    observed = abs(metric.score(totals) - metric.score(other))
    random = np.random.default_rng(0)
    swaps = (random.integers(2, size=len(rows)) @ changes for _ in range(_SHUFFLES))
    as_large = sum(
        abs(metric.score(totals - swap) - metric.score(other + swap)) >= observed - 1e-9 for swap in swaps
    )
    return (as_large + 1) / (_SHUFFLES + 1)


def p_in_words(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.3f}, within the noise" if p >= NOISE else f"p = {p:.3f}"
