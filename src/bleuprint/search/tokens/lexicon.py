"""What the training pairs say about the tokens that an output will need. A shortlist is cut from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bleuprint.interface import pad

_TRANSLATIONS = 24  # for each source token
_MOST_COOCCURRENCES = 20_000_000
_NONE = -1


@dataclass(frozen=True, eq=False)
class Lexicon:
    needed: Tensor
    """The ids that every list holds."""
    ranked: Tensor
    """The ids of the training targets, commonest first."""
    translations: Tensor
    """[source tokens, C]: each one's own spellings, and the ids that occur with it most; padded with -1."""

    @classmethod
    def learn(
        cls,
        pairs: Iterable[tuple[list[int], list[int]]],
        needed: Iterable[int],
        spellings: Sequence[Sequence[int]],
    ) -> Self:
        """`spellings` has the target ids that spell each source token. Without any, sources are not tokens."""
        sources, targets, total = [], [], 0
        for source, target in pairs:
            sources.append(np.unique(source if spellings else np.zeros(0, dtype=int)))
            targets.append(np.unique(target))
            if (total := total + len(sources[-1]) * len(targets[-1])) > _MOST_COOCCURRENCES:
                break
        counts = torch.from_numpy(np.concatenate(targets)).bincount()
        ranked = counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
        translations = torch.empty(0, 0)
        if spellings:
            associated = _associated(sources, targets, len(spellings))
            translations = torch.cat([pad(spellings, _NONE), torch.from_numpy(associated)], dim=1)
        return cls(torch.tensor(sorted(set(needed))), ranked, translations.int())

    def common(self, count: int) -> Tensor:
        ids: Tensor = torch.cat([self.needed, self.ranked[:count]]).unique()
        return ids


def _associated(
    sources: Sequence[NDArray[np.int64]], targets: Sequence[NDArray[np.int64]], size: int
) -> NDArray[np.int64]:
    """[size, _TRANSLATIONS]: the target tokens with the highest Dice coefficient for each source token."""
    source_counts, target_counts = np.bincount(np.concatenate(sources)), np.bincount(np.concatenate(targets))
    width = len(target_counts)
    keys = [
        np.add.outer(source * width, target).ravel() for source, target in zip(sources, targets, strict=True)
    ]
    distinct, together = np.unique(np.concatenate(keys), return_counts=True)
    source, target = np.divmod(distinct, width)
    order = np.lexsort((-together / (source_counts[source] + target_counts[target]), source))
    source, target = source[order], target[order]
    ranks = np.arange(len(source)) - np.searchsorted(source, source)
    table, kept = np.full((size, _TRANSLATIONS), _NONE), ranks < _TRANSLATIONS
    table[source[kept], ranks[kept]] = target[kept]
    return table
