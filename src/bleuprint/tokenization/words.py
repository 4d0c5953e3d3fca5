"""Whole words, split at spaces, with a vocabulary for each side: the DEBLEU paper's setting."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from bleuprint.tokenization.tokenizer import END, UNKNOWN, one_line

_FILE = "words.json"


class Words:
    unknown = None  # a rare word is `<unk>` by design, in training and in outputs

    def __init__(self, source: list[str], target: list[str]) -> None:
        self._words = {"source": source, "target": target}
        self._source_ids, self._target_ids = (
            {word: index for index, word in enumerate(words, start=UNKNOWN + 1)} for words in (source, target)
        )
        self._pieces = ["</s>", "<unk>", *target, "<pad>"]
        self.source_size, self.target_size = len(source) + 3, len(self._pieces)

    @classmethod
    def learn(cls, sources: Sequence[str], targets: Sequence[str], size: int) -> Self:
        """Keep the `size` commonest words of each side."""

        def commonest(texts: Sequence[str]) -> list[str]:
            counts = Counter(word for text in texts for word in _split(text))
            return [word for word, _ in counts.most_common(size)]

        return cls(commonest(sources), commonest(targets))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / _FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(self._words, ensure_ascii=False), encoding="utf-8")

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [_encode(text, self._source_ids) for text in texts]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return [_encode(text, self._target_ids) for text in texts]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(map(self.piece, ids))

    def piece(self, token: int) -> str:
        return self._pieces[token]


def _split(text: str) -> list[str]:
    return [word for word in one_line(text).split(" ") if word]


def _encode(text: str, ids: dict[str, int]) -> list[int]:
    return [*(ids.get(word, UNKNOWN) for word in _split(text)), END]
