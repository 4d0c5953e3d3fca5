"""DecodingSettings that rule out next tokens. They do not renormalize, so a score stays the model's own."""

from typing import TYPE_CHECKING, Protocol

import torch
from torch import Tensor

from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import EMPTY

if TYPE_CHECKING:
    from bleuprint.search.tree import Tree


class Constraint(Protocol):
    def __call__(self, log_probs: Tensor, nodes: Nodes, tree: "Tree") -> Tensor:
        """New next-token `log_probs` [B, N, V] for `nodes`. The old ones must stay as they are."""


class NoRepeatedNgram:
    def __init__(self, order: int) -> None:
        self.order = order

    def __call__(self, log_probs: Tensor, nodes: Nodes, tree: "Tree") -> Tensor:
        prefixes = tree.prefixes(nodes)
        length = prefixes.shape[-1]
        if length < self.order:
            return log_probs
        ngrams = prefixes.unfold(-1, self.order, 1)  # [B, N, places, order]
        latest = prefixes[:, :, None, length - self.order + 1 :]
        repeats = (ngrams[..., :-1] == latest).all(-1) & (ngrams[..., 0] != EMPTY)
        penalties = torch.where(repeats, -torch.inf, 0).to(log_probs.dtype)
        return log_probs.scatter_add(-1, ngrams[..., -1].clamp(min=0), penalties)
