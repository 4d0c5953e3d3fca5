"""Corpus BLEU and chrF through sacrebleu, each with the signature that makes it comparable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from bleuprint.errors import BleuprintError, unknown

METRICS = ("bleu", "chrf")
TOKENIZERS = ("none", "13a", "intl", "char", "zh", "ja-mecab")

References = Sequence[Sequence[str]]
"""For each sentence, its references."""


def tokenizer_for(language: str | None) -> str:
    """BLEU's tokenizer for targets in a language, given by its ISO 639-1 code."""
    return {"ja": "char", "zh": "zh"}.get(language or "", "13a")


def guess_unspaced_language(texts: Sequence[str]) -> str | None:
    """`ja` or `zh` if the texts are mostly in those scripts, where BLEU's usual tokenizer fails."""
    letters = [letter for text in texts[:200] for letter in text if letter.isalpha()]
    kana = sum("\u3040" <= letter <= "\u30ff" for letter in letters)
    han = sum("\u4e00" <= letter <= "\u9fff" for letter in letters)
    if 2 * (kana + han) <= len(letters):
        return None
    return "ja" if 20 * kana > han else "zh"


@dataclass(frozen=True)
class Scoring:
    """How text is compared."""

    tokenize: str = "13a"
    lowercase: bool = False

    def bleu(self, **options: Any) -> BLEU:
        if self.tokenize not in TOKENIZERS:
            raise BleuprintError(unknown("tokenizer", self.tokenize, TOKENIZERS))
        try:
            # `force` silences the complaint about tokenized input, which some corpora are.
            return BLEU(tokenize=self.tokenize, lowercase=self.lowercase, force=True, **options)
        except RuntimeError as error:
            advice = "pip install 'sacrebleu[ja]'"
            raise BleuprintError(f"the tokenizer {self.tokenize} is not installed: {advice}") from error

    def chrf(self, **options: Any) -> CHRF:
        return CHRF(lowercase=self.lowercase, **options)


class Scorer:
    """Scores any number of outputs against one set of references, which it reads once."""

    def __init__(self, references: References, scoring: Scoring, metrics: Sequence[str] = METRICS) -> None:
        self._size = len(references)
        # sacrebleu wants whole sets of references, with None where a sentence has fewer.
        kept = [[text for text in texts if text.strip()] or [""] for texts in references]
        most = max(map(len, kept))
        sets = [[texts[index] if index < len(texts) else None for texts in kept] for index in range(most)]
        self._metrics: dict[str, Any] = {}
        for name in metrics:
            if name not in METRICS:
                raise BleuprintError(unknown("metric", name, METRICS))
            self._metrics[name] = getattr(scoring, name)(references=sets)

    def scores(self, hypotheses: Sequence[str]) -> dict[str, float]:
        """Each metric on the 0-100 scale; with BLEU, also the outputs' `length_ratio`."""
        if len(hypotheses) != self._size:
            raise BleuprintError(f"{len(hypotheses)} hypotheses cannot be scored on {self._size} sentences")
        scores = {}
        for name, metric in self._metrics.items():
            result = metric.corpus_score(hypotheses, None)
            scores[name] = float(result.score)
            if name == "bleu":
                scores["length_ratio"] = float(result.ratio)
        return scores

    def signatures(self) -> dict[str, str]:
        return {name: str(metric.get_signature()) for name, metric in self._metrics.items()}
