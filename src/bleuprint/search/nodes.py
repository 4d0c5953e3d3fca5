"""Hypotheses as tensors, so that no search does Python work per open hypothesis."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

_HASH_BASE = 1_000_003  # a prime above every token and length


class Nodes(NamedTuple):
    """N hypotheses for each source, [B, N] in every field. Each is a parent node plus one token."""

    parents: Tensor
    tokens: Tensor
    lengths: Tensor
    """The SQD paper's |y|: tokens generated, this one included."""
    log_probs: Tensor
    """Of the whole hypothesis. Minus infinity marks an empty place."""

    @property
    def alive(self) -> Tensor:
        return self.log_probs > -torch.inf

    def take(self, places: Tensor) -> "Nodes":
        """The hypotheses at `places` [B, K]."""
        return Nodes(*(values.gather(1, places) for values in self))

    def select(self, rows: Tensor | slice) -> "Nodes":
        return Nodes(*(values[rows] for values in self))

    def without(self, dropped: Tensor) -> "Nodes":
        """Empty the places where `dropped` is true."""
        return self._replace(log_probs=self.log_probs.masked_fill(dropped, -torch.inf))

    def trimmed(self) -> "Nodes":
        """Without the last places, as far as they are empty for every source. The first stays."""
        width = max(1, int(self.alive.any(0).sum()))
        return self if width == self.tokens.shape[1] else Nodes(*(values[:, :width] for values in self))

    def best(self, count: int, scores: Tensor) -> "Nodes":
        """The `count` hypotheses with the highest `scores` [B, N], best first."""
        return self.take(scores.topk(min(count, scores.shape[1])).indices)

    def merged(self, keys: Iterable[Tensor]) -> "Nodes":
        """Of the hypotheses that agree in all `keys` [B, N], only the likeliest."""
        order = self.log_probs.argsort(dim=1, descending=True, stable=True)
        hashes = reduce(lambda hashed, key: hashed * _HASH_BASE + key, keys)
        hashes, places = hashes.gather(1, order).sort(dim=1, stable=True)
        repeats = hashes.diff(prepend=hashes[:, :1] - 1) == 0
        return self.without(torch.empty_like(repeats).scatter_(1, order.gather(1, places), repeats))


def ranks_among(live: Tensor) -> Tensor:
    """[B, N]: the row that each place has among the `live` ones. An empty place borrows a neighbour's."""
    return (live.flatten().cumsum(0) - 1).view(live.shape)
