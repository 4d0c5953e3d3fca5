"""Rewards for single sentences."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sacrebleu.metrics.bleu import BLEU

from bleuprint.metrics.base import Custom
from bleuprint.metrics.chrf import Chrf
from bleuprint.metrics.cider import CiderWeights
from bleuprint.metrics.ngrams import ORDERS, Ngram, Words, ngrams
from bleuprint.metrics.rouge import RougeL
from bleuprint.metrics.scoring import References, Scoring

_END = " "  # no tokenizer makes a word of it


@dataclass
class Rewards:
    """The built-in rewards. BLEU and CIDEr count a text's end as one more word, or stopping after "with a" would be free."""

    scoring: Scoring = field(default_factory=Scoring)
    documents: Callable[[], Iterable[Sequence[str]]] | None = None
    """Yields each training source's references, for CIDEr's rarities. Without it, a batch's own serve."""

    def bleu(self, hypotheses: Sequence[str], references: References) -> list[float]:
        """Smoothed sentence BLEU on the orders that a text has, from 0 to 1."""
        known = {texts: self._limits(texts) for texts in set(map(tuple, references))}
        return [
            _sentence_bleu(self._words(text), *known[tuple(texts)]) if text.strip() else 0.0
            for text, texts in zip(hypotheses, references, strict=True)
        ]

    def chrf(self, hypotheses: Sequence[str], references: References) -> list[float]:
        """From 0 to 1. Its recall makes stopping early cost enough, as ROUGE-L's does."""
        metric = Chrf(references, self.scoring)
        return [metric.score(row) / 100 for row in metric.statistics(hypotheses)]

    def rouge_l(self, hypotheses: Sequence[str], references: References) -> list[float]:
        return list(RougeL(references, self.scoring).statistics(hypotheses)[:, 0])

    def custom(self, hypotheses: Sequence[str], references: References) -> list[float]:
        return list(Custom(references, self.scoring).statistics(hypotheses)[:, 0])

    def cider(self, hypotheses: Sequence[str], references: References) -> list[float]:
        """CIDEr-D, where about 1 is a good caption."""
        known = {texts: list(map(self._words, texts)) for texts in set(map(tuple, references))}
        cider = self._corpus_cider or CiderWeights(known.values())
        return [
            cider.similarity(self._words(text), known[tuple(texts)])
            for text, texts in zip(hypotheses, references, strict=True)
        ]

    @cached_property
    def _corpus_cider(self) -> CiderWeights | None:
        if self.documents is None:
            return None
        return CiderWeights(list(map(self._words, texts)) for texts in self.documents())

    def _words(self, text: str) -> list[str]:
        return [*self.scoring.words(text), _END]

    def _limits(self, references: Sequence[str]) -> tuple[Counter[Ngram], list[int]]:
        """The most times that each n-gram may count, and the references' lengths."""
        limits, lengths = Counter[Ngram](), []
        for words in map(self._words, references):
            limits |= ngrams(words)
            lengths.append(len(words))
        return limits, lengths


def _sentence_bleu(words: Words, limits: Counter[Ngram], lengths: list[int]) -> float:
    matches = [0] * ORDERS
    for ngram, count in ngrams(words).items():
        matches[len(ngram) - 1] += min(count, limits[ngram])
    slots = [max(0, len(words) - n) for n in range(ORDERS)]
    nearest = min(lengths, key=lambda length: (abs(length - len(words)), length))
    return (
        float(BLEU.compute_bleu(matches, slots, len(words), nearest, "exp", effective_order=True).score) / 100
    )
