"""Tokenized pairs on disk, memory-mapped, so that a corpus may be larger than memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bleuprint.chunks import in_chunks
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.examples import Example, ReadReport
from bleuprint.files import replacing_folder
from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.text.tokenizer import Tokenizer
from bleuprint.vision.cache import Features

_Pair = tuple[list[int], list[int]]
_MOST_REFERENCES = 5  # on each side of a pair


def tokenize(
    examples: Iterable[Example], tokenizer: Tokenizer, cleaning: Cleaning, report: ReadReport
) -> Iterator[_Pair]:
    """One pair of id lists per target. What a model cannot learn from is left out and counted."""
    overheads = len(tokenizer.encode_sources([""])[0]), len(tokenizer.encode_targets([""])[0])
    pairs = ((example.source, target) for example in examples for target in example.targets)
    for chunk in in_chunks(pairs, 2000):
        sources, targets = zip(*chunk, strict=True)
        for source, target in zip(
            tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), strict=True
        ):
            lengths = len(source) - overheads[0], len(target) - overheads[1]
            if _is_learnable(lengths, tokenizer.unknown in target, cleaning, report):
                yield source, target


def tokenize_captions(
    examples: Iterable[Example], tokenizer: Tokenizer, cleaning: Cleaning, report: ReadReport
) -> Iterator[_Pair]:
    """As `tokenize`, where a source is its example's number."""
    for number, example in enumerate(examples):
        for target in tokenizer.encode_targets(example.targets):
            if _is_learnable([len(target) - 1], tokenizer.unknown in target, cleaning, report):
                yield [number], target


def _is_learnable(lengths: Sequence[int], unspellable: bool, cleaning: Cleaning, report: ReadReport) -> bool:
    if max(lengths) > cleaning.max_length:
        report.left_out[f"over {cleaning.max_length} tokens"] += 1
    elif min(lengths) < cleaning.min_length:
        report.left_out[f"under {cleaning.min_length} tokens"] += 1
    elif unspellable:
        report.left_out["with characters that the tokenizer lacks"] += 1
    else:
        report.kept += 1
        return True
    return False


class Corpus:
    """`ids` holds each source and then its target; `lengths` [pairs, 2] says where they end.

    Neighbours with the same source are one another's references. With `photos`, a source is one id:
    its place among them.
    """

    def __init__(
        self, ids: NDArray[np.int32], lengths: NDArray[np.int32], photos: Sequence[Features] = ()
    ) -> None:
        self._ids, self.lengths, self._photos = np.asarray(ids), lengths, photos
        sizes = lengths.sum(1, dtype=np.int64)
        self._starts = sizes.cumsum() - sizes

    @classmethod
    def of(cls, pairs: Iterable[_Pair], photos: Sequence[Features] = ()) -> "Corpus":
        """A corpus in memory."""
        return cls(*_arrays(list(pairs)), photos)

    @classmethod
    def open(cls, folder: Path, photos: Sequence[Features] = ()) -> "Corpus":
        lengths = np.fromfile(folder / "lengths.int32", dtype="<i4").reshape(-1, 2)
        ids = np.memmap(folder / "ids.int32", dtype="<i4", mode="r") if len(lengths) else lengths.ravel()
        return cls(ids, lengths, photos)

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
        indices = list(indices)
        sources, targets = zip(*map(self._pair, indices), strict=True)
        source = Source.of([self._photos[ids[0]] for ids in sources] if self._photos else sources)
        references = [self.references(index) for index in indices]
        most = max(map(len, references))
        if most == 1:
            return Batch(source, pad(targets, IGNORE))
        rows = (ids for own in references for ids in own + [[]] * (most - len(own)))
        return Batch(source, pad(targets, IGNORE), pad(rows, IGNORE).unflatten(0, (-1, most)))

    def references(self, index: int) -> list[list[int]]:
        """A pair's own target, and then its neighbours' for the same source."""
        source, target = self._pair(index)
        found = [target]
        for side in (range(index - 1, -1, -1), range(index + 1, len(self))):
            neighbours = map(self._pair, side[:_MOST_REFERENCES])
            found += [ids for _, ids in takewhile(lambda pair: pair[0] == source, neighbours)]
        return found

    def documents(self, most: int) -> Iterator[list[list[int]]]:
        """The references of each source in turn, or of about `most` pairs spread over a larger corpus."""
        indices = range(0, len(self), 1 + len(self) // most)
        for _, group in groupby(indices, key=lambda index: self._pair(index)[0]):
            yield self.references(next(group))

    def _pair(self, index: int) -> _Pair:
        start, (source_length, target_length) = int(self._starts[index]), self.lengths[index].tolist()
        ids = self._ids[start : start + source_length + target_length].tolist()
        return ids[:source_length], ids[source_length:]


def _arrays(pairs: Sequence[_Pair]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    ids = np.fromiter(chain.from_iterable(source + target for source, target in pairs), dtype="<i4")
    return ids, np.array([(len(source), len(target)) for source, target in pairs], dtype="<i4").reshape(-1, 2)
