"""ROUGE (Lin 2004), as COCO scores captions and as `rouge-score` scores summaries."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import ClassVar

import numpy as np
from rapidfuzz.distance import LCSseq

from bleuprint.metrics.base import Metric, Statistics
from bleuprint.metrics.ngrams import Words

_BETA = 1.2


class RougeL(Metric):
    """COCO's: the best precision and the best recall over the references."""

    title = "ROUGE-L"

    def sentence(self, words: Words, references: Sequence[Words]) -> float:
        common = [LCSseq.similarity(words, reference) for reference in references]
        if not any(common):
            return 0.0
        precision = max(common) / len(words)
        recall = max(
            length / len(reference) for length, reference in zip(common, references, strict=True) if length
        )
        return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)


class _RougeScore(Metric):
    """As summarization papers have it: the F1 of `rouge-score`, with stemming, against the reference that suits best."""

    package = "rouge-score"
    kind: ClassVar[str]

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        from rouge_score.rouge_scorer import RougeScorer  # which imports NLTK
        from rouge_score.tokenizers import DefaultTokenizer

        scorer, pairs = (
            RougeScorer([self.kind], tokenizer=DefaultTokenizer(True)),
            zip(self.references, hypotheses, strict=True),
        )
        return np.array([(scorer.score_multi(*pair)[self.kind].fmeasure, 1) for pair in pairs])

    def caveat(self) -> str | None:
        letters = [letter for texts in self.references[:200] for letter in texts[0] if letter.isalpha()]
        if 2 * sum(map(str.isascii, letters)) >= len(letters):
            return None
        return f"{self.title} reads only the letters a to z, and these references are in another script; use rouge_l"

    def signature(self) -> str:
        return f"{super().signature().split('|')[0]}|{self.kind}|stem:porter|{self.package}:{version(self.package)}"


class Rouge1(_RougeScore):
    title, kind = "ROUGE-1", "rouge1"


class Rouge2(_RougeScore):
    title, kind = "ROUGE-2", "rouge2"


class RougeLF1(_RougeScore):
    title, kind = "ROUGE-L F1", "rougeL"
