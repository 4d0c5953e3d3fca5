"""A transformers tokenizer, with the ids that its model expects around each source."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bleuprint.text.tokenizer import one_line


@dataclass(frozen=True)
class PretrainedTokenizer:
    tokenizer: Any
    source_prefix: tuple[int, ...]
    source_suffix: tuple[int, ...]

    @property
    def unknown(self) -> int | None:
        unknown: int | None = self.tokenizer.unk_token_id
        return unknown

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*self.source_prefix, *ids, *self.source_suffix] for ids in self._encode("text", texts)]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*ids, self.tokenizer.eos_token_id] for ids in self._encode("text_target", texts)]

    def decode(self, ids: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        if hasattr(self.tokenizer, "spm_target"):
            options["use_source_tokenizer"] = False  # Marian's default is the source's model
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
        ids: list[list[int]] = self.tokenizer(**{side: list(map(one_line, texts))}, **options)["input_ids"]
        return ids
