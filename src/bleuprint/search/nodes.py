"""Hypotheses as tensors, so that no search does Python work per open hypothesis."""

from typing import NamedTuple

import torch
from torch import Tensor

_KEY_BITS = 24  # for a token or a length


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

    def merged(self, banks: Tensor | int = 0) -> "Nodes":
        """Of the hypotheses with the same last token, length and bank, only the likeliest."""
        order = self.log_probs.argsort(dim=1, descending=True, stable=True)
        keys = self.tokens + (self.lengths << _KEY_BITS) + (banks << 2 * _KEY_BITS)
        keys, places = keys.gather(1, order).sort(dim=1, stable=True)
        repeats = keys.diff(prepend=keys[:, :1] - 1) == 0
        return self.without(torch.empty_like(repeats).scatter_(1, order.gather(1, places), repeats))


def ranks_among(live: Tensor) -> Tensor:
    """[B, N]: the row that each place has among the `live` ones. An empty place borrows a neighbour's."""
    return (live.flatten().cumsum(0) - 1).view(live.shape)
