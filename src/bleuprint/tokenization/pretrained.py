"""A transformers tokenizer, with the ids that its model expects around each source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

from bleuprint.tokenization.prompts import Prompt
from bleuprint.tokenization.tokenizer import one_line

_MOSES_PUNCTUATION = (
    dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚", "'") | {"–": "-", "—": " - ", "…": "..."}
)

# A tokenizer switches between its source and its target side in place, so threads must take turns.
_LOCK = Lock()


def plain_punctuation(tokenizer: Any) -> dict[int, str]:
    """NLLB's vocabulary was learnt after Moses' normalization. This is that, for the marks that it lacks.

    Moses' other rules move spaces and commas, which would break placeholders and numbers.
    """
    return {
        ord(mark): plain
        for mark, plain in _MOSES_PUNCTUATION.items()
        if tokenizer.unk_token_id in tokenizer.encode(mark, add_special_tokens=False)
    }


@dataclass(frozen=True)
class PretrainedTokenizer:
    tokenizer: Any
    source_prefix: tuple[int, ...]
    source_suffix: tuple[int, ...]
    replacements: Mapping[int, str] = field(default_factory=dict)
    """For `str.translate`, before any text is encoded."""
    prompt: Prompt = field(default_factory=Prompt)

    @property
    def unknown(self) -> int | None:
        unknown: int | None = self.tokenizer.unk_token_id
        return unknown

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        rows = self._encode("text", list(map(self.prompt.around, texts)))
        return [[*self.source_prefix, *ids, *self.source_suffix] for ids in rows]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*ids, self.tokenizer.eos_token_id] for ids in self._encode("text_target", texts)]

    def decode(self, ids: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        if hasattr(self.tokenizer, "spm_target"):
            options["use_source_tokenizer"] = False  # Marian's default is the source's model
        with _LOCK:
            return one_line(self.tokenizer.decode(list(ids), **options))

    def piece(self, token: int) -> str:
        return str(self.tokenizer.convert_ids_to_tokens(token))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)

    def _encode(self, side: str, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        # A `</s>` in a user's text is text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        lines = [one_line(text.translate(self.replacements)) for text in texts]
        with _LOCK:
            ids: list[list[int]] = self.tokenizer(**{side: lines}, **options)["input_ids"]
        return ids
