"""Tokenized pairs on disk, memory-mapped, so that a corpus may be larger than memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bleuprint.data.cleaning import Cleaning
from bleuprint.data.examples import Example, Tally
from bleuprint.files import replacing_folder
from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.text.tokenizer import Tokenizer

_Item = TypeVar("_Item")
_Pair = tuple[list[int], list[int]]


def in_chunks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def tokenize(
    examples: Iterable[Example], tokenizer: Tokenizer, cleaning: Cleaning, tally: Tally
) -> Iterator[_Pair]:
    """One pair of id lists per target. What a model cannot learn from is left out and counted."""
    overheads = len(tokenizer.encode_sources([""])[0]), len(tokenizer.encode_targets([""])[0])
    pairs = ((example.source, target) for example in examples for target in example.targets)
    for chunk in in_chunks(pairs, 2000):
        sources, targets = zip(*chunk, strict=True)
        for source, target in zip(
            tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), strict=True
        ):
            shorter, longer = sorted((len(source) - overheads[0], len(target) - overheads[1]))
            if longer > cleaning.max_length:
                tally.left_out[f"over {cleaning.max_length} tokens"] += 1
            elif shorter < cleaning.min_length:
                tally.left_out[f"under {cleaning.min_length} tokens"] += 1
            elif tokenizer.unknown in target:
                tally.left_out["with characters that the tokenizer lacks"] += 1
            else:
                tally.kept += 1
                yield source, target


class Corpus:
    """`ids` holds each source and then its target; `lengths` [pairs, 2] says where they end."""

    def __init__(self, ids: NDArray[np.int32], lengths: NDArray[np.int32]) -> None:
        self._ids, self.lengths = ids, lengths
        sizes = lengths.sum(1, dtype=np.int64)
        self._starts = sizes.cumsum() - sizes

    @classmethod
    def of(cls, pairs: Iterable[_Pair]) -> "Corpus":
        """A corpus in memory."""
        return cls(*_arrays(list(pairs)))

    @classmethod
    def open(cls, folder: Path) -> "Corpus":
        lengths = np.fromfile(folder / "lengths.int32", dtype="<i4").reshape(-1, 2)
        ids = np.memmap(folder / "ids.int32", dtype="<i4", mode="r") if len(lengths) else lengths.ravel()
        return cls(ids, lengths)

    @classmethod
    def write(cls, folder: Path, pairs: Iterable[_Pair]) -> "Corpus":
        with (
            replacing_folder(folder) as draft,
            (draft / "ids.int32").open("wb") as ids_file,
            (draft / "lengths.int32").open("wb") as lengths_file,
        ):
            for chunk in in_chunks(pairs, 2000):
                ids, lengths = _arrays(chunk)
                ids_file.write(ids.tobytes())
                lengths_file.write(lengths.tobytes())
        return cls.open(folder)

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, indices: Iterable[int]) -> Batch:
        sources, targets = [], []
        for index in indices:
            start, (source_length, target_length) = self._starts[index], self.lengths[index]
            ids = np.array(self._ids[start : start + source_length + target_length], dtype=np.int64)
            sources.append(ids[:source_length])
            targets.append(ids[source_length:])
        return Batch(Source.of(sources), pad(targets, IGNORE))


def _arrays(pairs: Sequence[_Pair]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    ids = np.fromiter(chain.from_iterable(source + target for source, target in pairs), dtype="<i4")
    return ids, np.array([(len(source), len(target)) for source, target in pairs], dtype="<i4").reshape(-1, 2)
