"""Tokenized pairs on disk, memory-mapped, so that a corpus may be larger than memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bleuprint.chunks import in_chunks
from bleuprint.errors import InputError
from bleuprint.files import atomic_folder, reading
from bleuprint.interface import IGNORE, Batch, Source, pad

Pair = tuple[list[int], list[int]]
Collate = Callable[[Sequence[list[int]]], Source]
"""From the stored sources of a batch to what the network reads."""
_IDS, _LENGTHS = "ids.int32", "lengths.int32"
_IDS_AT_ONCE = 1 << 22
_MOST_REFERENCES = 5  # on each side of a pair


class Corpus:
    """`ids` holds each source and then its target; `lengths` [pairs, 2] says where they end.

    Neighbours with the same source are one another's references.
    """

    def __init__(
        self, ids: NDArray[np.int32], lengths: NDArray[np.int32], collate: Collate = Source.of_ids
    ) -> None:
        self._ids, self.lengths, self._collate = np.asarray(ids), lengths, collate
        sizes = lengths.sum(1, dtype=np.int64)
        self._starts = sizes.cumsum() - sizes

    @classmethod
    def of(cls, pairs: Iterable[Pair], collate: Collate = Source.of_ids) -> "Corpus":
        """A corpus in memory."""
        return cls(*_arrays(list(pairs)), collate)

    @classmethod
    def open(cls, folder: Path, collate: Collate = Source.of_ids) -> "Corpus":
        with reading(folder / _LENGTHS) as path:
            lengths = np.frombuffer(path.read_bytes(), dtype="<i4").reshape(-1, 2)
        with reading(folder / _IDS) as path:
            stored, listed = path.stat().st_size, 4 * int(lengths.sum(dtype=np.int64))
            if stored != listed:
                raise InputError(path if stored < listed else folder / _LENGTHS, "this file is cut short")
            ids = np.memmap(path, dtype="<i4", mode="r") if stored else lengths.ravel()
        return cls(ids, lengths, collate)

    @classmethod
    def write(cls, folder: Path, pairs: Iterable[Pair]) -> "Corpus":
        with (
            atomic_folder(folder, (_IDS, _LENGTHS)) as draft,
            (draft / _IDS).open("wb") as ids_file,
            (draft / _LENGTHS).open("wb") as lengths_file,
        ):
            for chunk in in_chunks(pairs, 2000):
                ids, lengths = _arrays(chunk)
                ids_file.write(ids.tobytes())
                lengths_file.write(lengths.tobytes())
        return cls.open(folder)

    def __len__(self) -> int:
        return len(self.lengths)

    def vocabulary(self) -> NDArray[np.int64]:
        """The ids that occur, on either side."""
        parts = range(0, len(self._ids), _IDS_AT_ONCE)
        return np.unique(
            np.concatenate([np.unique(self._ids[first : first + _IDS_AT_ONCE]) for first in parts])
        ).astype(np.int64)

    def batch(self, indices: Iterable[int]) -> Batch:
        indices = list(indices)
        sources, targets = zip(*map(self.pair, indices), strict=True)
        source = self._collate(sources)
        references = [self.references(index) for index in indices]
        most = max(map(len, references))
        if most == 1:
            return Batch(source, pad(targets, IGNORE))
        rows = (ids for known in references for ids in known + [[]] * (most - len(known)))
        return Batch(source, pad(targets, IGNORE), pad(rows, IGNORE).unflatten(0, (-1, most)))

    def references(self, index: int) -> list[list[int]]:
        """A pair's own target, and then its neighbours' for the same source."""
        source, target = self.pair(index)
        found = [target]
        for side in (range(index - 1, -1, -1), range(index + 1, len(self))):
            neighbours = map(self.pair, side[:_MOST_REFERENCES])
            found += [ids for _, ids in takewhile(lambda pair: pair[0] == source, neighbours)]
        return found

    def documents(self, most: int) -> Iterator[list[list[int]]]:
        """The references of each source in turn, or of about `most` pairs spread over a larger corpus."""
        indices = range(0, len(self), 1 + len(self) // most)
        for _, group in groupby(indices, key=lambda index: self.pair(index)[0]):
            yield self.references(next(group))

    def pair(self, index: int) -> Pair:
        start, (source_length, target_length) = int(self._starts[index]), self.lengths[index].tolist()
        ids = self._ids[start : start + source_length + target_length].tolist()
        return ids[:source_length], ids[source_length:]


def _arrays(pairs: Sequence[Pair]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    ids = np.fromiter(chain.from_iterable(source + target for source, target in pairs), dtype="<i4")
    return ids, np.array([(len(source), len(target)) for source, target in pairs], dtype="<i4").reshape(-1, 2)
