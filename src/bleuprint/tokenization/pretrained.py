"""A transformers tokenizer, with the ids that its model expects around each source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from bleuprint.tokenization.prompts import Prompt
from bleuprint.tokenization.tokenizer import one_line

# NLLB learnt from text that Moses had normalized, and OPUS-MT from text that its own script had. Moses' other
# rules move spaces and commas, which would break placeholders and numbers.
_PLAIN_MARKS = dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚", "'") | {"–": "-", "—": " - ", "…": "..."}
_CJK_MARKS = dict.fromkeys("《》「」", '"') | {"。": ". ", "、": ",", "【": "[", "】": "]"}
_NEVER_READ_BY_OPUS_MT = "’“”…"  # even where the vocabulary has them, for the sake of the target side

# A tokenizer switches between its source and its target side in place, so threads must take turns.
_LOCK = Lock()


@dataclass(frozen=True)
class PretrainedTokenizer:
    tokenizer: Any
    source_prefix: tuple[int, ...]
    source_suffix: tuple[int, ...]
    prompt: Prompt = field(default_factory=Prompt)

    @property
    def unknown(self) -> int | None:
        unknown: int | None = self.tokenizer.unk_token_id
        return unknown

    @cached_property
    def source_marks(self) -> dict[str, str]:
        """The punctuation that a source gets in plain form, since the model does not know it."""
        if not self._is_marian:
            return self._target_marks
        # Its vocabulary is both sides', so the source's own SentencePiece model must be asked too.
        pieces = self.tokenizer.spm_source
        reads_cjk = pieces.unk_id() not in pieces.encode("日")
        return {
            mark: plain
            for mark, plain in (_PLAIN_MARKS | _CJK_MARKS if reads_cjk else _PLAIN_MARKS).items()
            if mark in _NEVER_READ_BY_OPUS_MT
            or pieces.unk_id() in pieces.encode(mark)
            or self._lacks("text", mark)
        }

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        rows = self._encode("text", list(map(self.prompt.around, texts)), self.source_marks)
        return [[*self.source_prefix, *ids, *self.source_suffix] for ids in rows]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        rows = self._encode("text_target", texts, self._target_marks)
        return [[*ids, self.tokenizer.eos_token_id] for ids in rows]

    def decode(self, ids: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        if self._is_marian:
            options["use_source_tokenizer"] = False  # Marian's default is the source's model
        with _LOCK:
            return one_line(self.tokenizer.decode(list(ids), **options))

    def piece(self, token: int) -> str:
        return str(self.tokenizer.convert_ids_to_tokens(token))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)

    @property
    def _is_marian(self) -> bool:
        return hasattr(self.tokenizer, "spm_target")

    @cached_property
    def _target_marks(self) -> dict[str, str]:
        """Training adds those that its targets need to the vocabulary, and they then stay as they are."""
        if not (self._is_marian or type(self.tokenizer).__name__ == "NllbTokenizer"):
            return {}
        return {mark: plain for mark, plain in _PLAIN_MARKS.items() if self._lacks("text_target", mark)}

    def _lacks(self, side: str, mark: str) -> bool:
        return self.unknown in self._encode(side, [mark], {})[0]

    def _encode(self, side: str, texts: Sequence[str], marks: dict[str, str]) -> list[list[int]]:
        if not texts:
            return []
        # A `</s>` in a user's text is text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        table = str.maketrans(marks)
        lines = [one_line(text.translate(table)) for text in texts]
        if self._is_marian:  # which would take a leading `>>...<<` for a language tag
            lines = [f" {line}" for line in lines]
        with _LOCK:
            ids: list[list[int]] = self.tokenizer(**{side: lines}, **options)["input_ids"]
        return ids
