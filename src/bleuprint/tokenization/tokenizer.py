"""What the rest of the package knows of a tokenizer."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

END, UNKNOWN = 0, 1
"""Ids in every vocabulary that we learn. Padding comes last, as Marian and CTranslate2 expect."""

_BREAKS = re.compile("[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")


def one_line(text: str) -> str:
    """Turn each run of spaces, tabs and line breaks into one space. No-break spaces stay."""
    return _BREAKS.sub(" ", text).strip(" ")


class Tokenizer(Protocol):
    @property
    def unknown(self) -> int | None:
        """The id that stands for characters the tokenizer cannot spell, if it has one."""

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        """What the encoder reads, special tokens included."""

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        """What the decoder must predict, closed by the end token."""

    def decode(self, ids: Sequence[int]) -> str:
        """Target ids, without the end token, to text."""

    def piece(self, token: int) -> str:
        """One target token as the vocabulary spells it."""

    def save(self, folder: Path) -> None: ...
