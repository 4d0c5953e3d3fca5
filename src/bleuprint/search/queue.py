"""The priority queue of single-queue decoding, for a whole batch.

Beam search's hypotheses are as long as the steps taken. One that is shorter by `max_lag` is
dropped, so only the pushes of the last `max_lag + 1` steps matter: the queue is a ring of that
many blocks. Pushing writes one block, and popping is one top-k.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from bleuprint.search.nodes import Nodes


class Queue:
    def __init__(
        self,
        sources: int,
        block: int,
        max_lag: int,
        device: torch.device,
        priorities: Callable[[Nodes, Tensor], Tensor],
    ) -> None:
        """Of the hypotheses pushed at once for one source, the best `block` are kept."""
        self._block, self._max_lag, self._pushes = block, max_lag, 0
        self._priorities = priorities
        self._scores = torch.full((sources, block * (max_lag + 1)), -torch.inf, device=device)
        ids = (torch.ones_like(self._scores, dtype=torch.long) for _ in range(3))
        self._nodes = Nodes(*ids, self._scores.clone())  # type: ignore[call-arg]

    def push(self, nodes: Nodes, scores: Tensor) -> None:
        """Add `nodes` [B, N]. A score is fixed from now on; minus infinity adds nothing."""
        if scores.shape[1] > self._block:
            places = self._priorities(nodes, scores).topk(self._block).indices
            nodes, scores = nodes.take(places), scores.gather(1, places)
        self._scores = self._scores.to(scores.dtype)
        first = self._pushes % (self._max_lag + 1) * self._block
        self._pushes += 1
        self._scores.masked_fill_(self._nodes.lengths < self._pushes - self._max_lag, -torch.inf)
        for stored, new in zip((self._scores, *self._nodes), (scores, *nodes), strict=True):
            stored[:, first : first + scores.shape[1]] = new

    def pop(self, count: int) -> Nodes:
        """Remove the best `count` of each source, best first. Places beyond its last are empty."""
        scores, places = self._priorities(self._nodes, self._scores).topk(count)
        self._scores.scatter_(1, places, -torch.inf)
        return self._nodes.take(places).without(scores == -torch.inf)

    def keep(self, rows: Tensor | slice) -> None:
        self._scores, self._nodes = self._scores[rows], self._nodes.select(rows)
