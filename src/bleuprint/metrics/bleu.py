"""BLEU and TER, counted by sacreBLEU."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from sacrebleu.metrics.ter import TER

from bleuprint.metrics.base import Metric, Statistics
from bleuprint.metrics.scoring import References, Scoring


class Sacrebleu(Metric):
    def __init__(self, references: References, scoring: Scoring) -> None:
        super().__init__(references, scoring)
        # sacreBLEU wants whole sets of references, with None where a sentence has fewer.
        self._metric = self._build(list(zip_longest(*references)))

    def _build(self, sets: Any) -> Any:
        raise NotImplementedError

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        return np.array(self._metric._extract_corpus_statistics(hypotheses, None), dtype=float)

    def score(self, totals: Statistics) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)

    def signature(self) -> str:
        return str(self._metric.get_signature())


class Bleu(Sacrebleu):
    title = "BLEU"

    def _build(self, sets: Any) -> Any:
        return self.scoring.bleu(references=sets)


class Ter(Sacrebleu):
    title, lower_is_better = "TER", True

    def _build(self, sets: Any) -> Any:
        unspaced = self.scoring.tokenize in ("char", "zh", "ja-mecab")
        return TER(normalized=unspaced, asian_support=unspaced, references=sets)


def length_ratio(totals: Statistics) -> float:
    """From BLEU's totals: the lengths of outputs and references, four counts of matches, four of n-grams."""
    return float(totals[0] / totals[1]) if totals[1] else 0.0


def precisions(totals: Statistics) -> list[float]:
    """From BLEU's totals, in per cent for each order."""
    return list(map(float, 100 * totals[2:6] / totals[6:10].clip(min=1)))
