"""ROUGE-L (Lin 2004) as COCO's scoring code has it: the best precision and the best recall over the references."""

from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

from bleuprint.metrics.base import Metric
from bleuprint.metrics.ngrams import Words

_BETA = 1.2


class RougeL(Metric):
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
