"""Batches by token count, in an order that depends only on a seed."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

_POOL = 20_000  # pairs sorted together: enough to leave little padding, few enough to stay random


def epoch(lengths: NDArray[np.int32], tokens: int, seed: Sequence[int]) -> Iterator[NDArray[np.int64]]:
    """Every index once. A batch holds at most `tokens` on either side, padding included, or one pair."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(lengths))
    for first in range(0, len(order), _POOL):
        pool = order[first : first + _POOL]
        sources, targets = lengths[pool].T
        longer, lead = np.maximum(sources, targets), sources - targets
        # By the longer side, then by the other, up and down in turn so that neighbours stay alike.
        pool = pool[np.lexsort((np.where(longer % 2, lead, -lead), longer))]
        cuts = [0]
        for place, longest in enumerate(lengths[pool].max(1).tolist()):
            if (place - cuts[-1] + 1) * longest > tokens and place > cuts[-1]:
                cuts.append(place)
        batches = np.split(pool, cuts[1:])
        for index in random.permutation(len(batches)):
            yield batches[index]


def endless(lengths: NDArray[np.int32], tokens: int, seed: Sequence[int]) -> Iterator[NDArray[np.int64]]:
    for number in count():
        yield from epoch(lengths, tokens, [*seed, number])
