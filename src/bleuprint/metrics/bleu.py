"""BLEU and TER, counted by sacreBLEU."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import regex
from sacrebleu.metrics.ter import TER

from bleuprint.metrics.base import CannotScoreError, Metric, Statistics
from bleuprint.metrics.ngrams import ORDERS
from bleuprint.metrics.scoring import OTHER_UNSPACED_SCRIPTS, References, Scoring

_LEAST_SHARE_WITH_FOUR_WORDS = 0.2
_MOST_TER_WORDS = 1000  # its search for shifts takes minutes beyond that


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

    def caveat(self) -> str | None:
        long_enough = sum(max(cached["ref_lens"]) >= ORDERS for cached in self._metric._ref_cache)
        if long_enough >= _LEAST_SHARE_WITH_FOUR_WORDS * len(self.references):
            return None
        count = f"{long_enough:,} of {len(self.references):,} references have four words"
        return f"BLEU is 0 without a matching four-gram, and {count}; use chrF for such short texts"


class _UnspacedTer(TER):
    """sacreBLEU splits Chinese and Japanese into characters, and would take a Thai sentence for one word."""

    def _preprocess_segment(self, sent: str) -> str:
        return str(super()._preprocess_segment(regex.sub(OTHER_UNSPACED_SCRIPTS, r" \g<0> ", sent)))


class Ter(Sacrebleu):
    title, lower_is_better = "TER", True

    def _build(self, sets: Any) -> Any:
        unspaced = self.scoring.tokenize in ("char", "zh", "ja-mecab")
        return (_UnspacedTer if unspaced else TER)(
            normalized=unspaced, asian_support=unspaced, references=sets
        )

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        for number, (hypothesis, references) in enumerate(
            zip(hypotheses, self.references, strict=True), start=1
        ):
            words = max(
                len(self._metric._preprocess_segment(text).split()) for text in (hypothesis, *references)
            )
            if words > _MOST_TER_WORDS:
                raise CannotScoreError(
                    f"TER takes at most {_MOST_TER_WORDS:,} words a line, and line {number} has {words:,}"
                )
        return super().statistics(hypotheses)


def length_ratio(totals: Statistics) -> float:
    """From BLEU's totals: the lengths of outputs and references, four counts of matches, four of n-grams."""
    return float(totals[0] / totals[1]) if totals[1] else 0.0


def precisions(totals: Statistics) -> list[float]:
    """From BLEU's totals, in per cent for each order."""
    return list(map(float, 100 * totals[2:6] / totals[6:10].clip(min=1)))
