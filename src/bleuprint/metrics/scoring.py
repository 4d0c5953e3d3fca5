"""How texts are compared: the tokenizer, and letter case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import regex
from sacrebleu.metrics.bleu import BLEU

from bleuprint.errors import BleuprintError, unknown
from bleuprint.languages.scripts import SOUTHEAST_ASIAN
from bleuprint.languages.tags import language_of
from bleuprint.metrics.coco_tokens import coco_tokens

_BY_CHARACTER = ("ja", "th", "km", "lo", "my", "bo", "dz")
OTHER_UNSPACED_SCRIPTS = rf"[{SOUTHEAST_ASIAN}\p{{Tibetan}}]"
TOKENIZERS = ("none", "13a", "intl", "char", "zh", "ja-mecab", "coco")

References = Sequence[Sequence[str]]
"""For each sentence, its references."""

Reward = Callable[[Sequence[str], References], Sequence[float]]
"""Takes hypotheses, and for each its references; returns one value per hypothesis. Higher is better."""


def tokenizer_for(language: str | None, texts: Sequence[str] = ()) -> str:
    """BLEU's tokenizer for a language's tag or, without one, for the script of `texts`."""
    code = language_of(language) if language else _unspaced_language(texts)
    return "zh" if code in ("zh", "yue") else "char" if code in _BY_CHARACTER else "13a"


def _unspaced_language(texts: Sequence[str]) -> str | None:
    """A language that is written without spaces, if the texts are mostly in its script."""
    sample = "".join(texts[:200])
    letters, han, kana, others = (
        len(regex.findall(pattern, sample))
        for pattern in (r"\p{L}", r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]", OTHER_UNSPACED_SCRIPTS)
    )
    if 2 * (han + kana + others) <= letters:
        return None
    return "th" if others > han + kana else "ja" if 20 * kana > han else "zh"


@dataclass(frozen=True)
class Scoring:
    tokenize: str = "13a"
    lowercase: bool = False
    function: Reward | None = field(default=None, compare=False)
    """A program's own metric, which goes by the name `custom`."""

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
