"""Marking the words in which a text differs from another."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

import regex

from bleuprint.languages.scripts import UNSPACED

PIECE = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\W{UNSPACED}]+|\s+|.")

Marked = list[tuple[str, Literal["right", "wrong"] | None]]
"""A text in stretches. One that the other text lacks is right if a reference has it."""


def marked(text: str, other: str, references: Sequence[str] = (), ignore_case: bool = False) -> Marked:
    def words(text: str) -> list[str]:
        return [piece.lower() if ignore_case else piece for piece in PIECE.findall(text)]

    own = words(text)
    blocks = SequenceMatcher(str.isspace, own, words(other), autojunk=False).get_matching_blocks()
    shared = {start + offset for start, _, size in blocks for offset in range(size)}
    wanted = Counter[str]()
    for reference in references:
        wanted |= Counter(words(reference))
    wanted.subtract(own[place] for place in shared)  # so that a word said once too often is wrong
    pieces: Marked = []
    for place, (piece, word) in enumerate(zip(PIECE.findall(text), own, strict=True)):
        if place in shared or piece.isspace():
            pieces.append((piece, None))
        else:
            pieces.append((piece, "right" if wanted[word] > 0 else "wrong"))
            wanted[word] -= 1
    return [
        ("".join(piece for piece, _ in run), mark)
        for mark, run in groupby(pieces, key=lambda piece: piece[1])
    ]
