"""How texts are compared: the tokenizer, and letter case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sacrebleu.metrics.bleu import BLEU

from bleuprint.errors import BleuprintError, unknown
from bleuprint.metrics.coco_tokens import coco_tokens
from bleuprint.text.languages import language_of

TOKENIZERS = ("none", "13a", "intl", "char", "zh", "ja-mecab", "coco")

References = Sequence[Sequence[str]]
"""For each sentence, its references."""


def tokenizer_for(language: str | None, texts: Sequence[str] = ()) -> str:
    """BLEU's tokenizer for a language's tag or, without one, for the script of `texts`."""
    code = language_of(language) if language else _unspaced_language(texts)
    return {"ja": "char", "zh": "zh"}.get(code or "", "13a")


def _unspaced_language(texts: Sequence[str]) -> str | None:
    """`ja` or `zh` if the texts are mostly in those scripts, where BLEU's usual tokenizer fails."""
    letters = [letter for text in texts[:200] for letter in text if letter.isalpha()]
    kana = sum("\u3040" <= letter <= "\u30ff" for letter in letters)
    han = sum("\u4e00" <= letter <= "\u9fff" for letter in letters)
    if 2 * (kana + han) <= len(letters):
        return None
    return "ja" if 20 * kana > han else "zh"


@dataclass(frozen=True)
class Scoring:
    tokenize: str = "13a"
    lowercase: bool = False

    def words(self, text: str) -> list[str]:
        """As BLEU sees them."""
        return self._tokenizer(text.lower() if self.lowercase else text).split()

    def bleu(self, **options: Any) -> BLEU:
        if self.tokenize not in TOKENIZERS:
            raise BleuprintError(unknown("tokenizer", self.tokenize, TOKENIZERS))
        if self.tokenize == "coco":
            return _CocoBleu(tokenize="none", lowercase=True, force=True, **options)
        try:
            # `force` silences the complaint about tokenized input, which some corpora are.
            return BLEU(tokenize=self.tokenize, lowercase=self.lowercase, force=True, **options)
        except RuntimeError as error:
            advice = "pip install 'sacrebleu[ja]'"
            raise BleuprintError(f"the tokenizer {self.tokenize} is not installed: {advice}") from error

    @cached_property
    def _tokenizer(self) -> Callable[[str], str]:
        return coco_tokens if self.tokenize == "coco" else self.bleu().tokenizer


class _CocoBleu(BLEU):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.tokenizer_signature = "coco"

    def _preprocess_segment(self, sent: str) -> str:
        return coco_tokens(sent)
