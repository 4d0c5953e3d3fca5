"""Rewards for single sentences, between 0 and 1."""

from collections.abc import Callable, Sequence

from sacrebleu.metrics.bleu import BLEU

from bleuprint.metrics.corpus import References, Scoring

Reward = Callable[[Sequence[str], References], Sequence[float]]
"""Takes hypotheses, and for each its references; returns one reward per hypothesis."""

_END = "\ue000"  # a private-use character: no text holds it, and no tokenizer splits it


class SentenceBleu:
    """Smoothed BLEU on the orders that a sentence has, with its end counted as one more word.

    Without the end, stopping after "with a" would cost nothing in precision.
    """

    def __init__(self, scoring: Scoring) -> None:
        self._lowercase = scoring.lowercase
        self._tokenize = scoring.bleu().tokenizer
        self._bleu = BLEU(tokenize="none", effective_order=True)

    def __call__(self, hypotheses: Sequence[str], references: References) -> list[float]:
        return [self._reward(text, texts) for text, texts in zip(hypotheses, references, strict=True)]

    def _reward(self, hypothesis: str, references: Sequence[str]) -> float:
        if not hypothesis.strip():
            return 0.0
        marked = [self._marked(reference) for reference in references]
        return float(self._bleu.sentence_score(self._marked(hypothesis), marked).score) / 100

    def _marked(self, text: str) -> str:
        return f"{self._tokenize(text.lower() if self._lowercase else text)} {_END}"
