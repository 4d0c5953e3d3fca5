"""One SentencePiece vocabulary for both sides, learnt from the training data."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import sentencepiece

from bleuprint.tokenization.tokenizer import END, UNKNOWN, one_line

_FILE = "subwords.model"


class Subwords:
    unknown = UNKNOWN

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        self.source_size = self.target_size = len(self._pieces) + 1  # padding is not a piece

    @classmethod
    def learn(cls, texts: Sequence[str], size: int, alphabet: Iterable[str] = ()) -> Self:
        """Learn about `size` pieces: fewer if the text runs out, more if its alphabet needs them.

        When `texts` are a sample, `alphabet` holds the characters of the whole.
        """
        alphabet = sorted(set(alphabet).union(*texts))
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=map(one_line, [*texts, *alphabet]),
            model_writer=model,
            model_type="bpe",
            vocab_size=max(size, len(alphabet) * 3 // 2 + 3),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # the default, NFKC, rewrites `…` and no-break spaces
            max_sentence_length=1 << 16,
            eos_id=END,
            unk_id=UNKNOWN,
            bos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / _FILE).exists()

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / _FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self.serialized)

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*self._pieces.encode(one_line(text)), END] for text in texts]

    encode_targets = encode_sources

    def decode(self, ids: Sequence[int]) -> str:
        return one_line(self._pieces.decode(list(ids)))

    def piece(self, token: int) -> str:
        return str(self._pieces.id_to_piece(token)) if token < len(self._pieces) else "<pad>"
