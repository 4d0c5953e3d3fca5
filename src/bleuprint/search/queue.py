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
        self._device = device
        self._scores, self._nodes, self.finished = self._empty(sources)

    @property
    def nodes(self) -> Nodes:
        """All places."""
        return self._nodes.without(self._scores == -torch.inf)

    def push(self, nodes: Nodes, scores: Tensor, steps: Tensor) -> None:
        """Add `nodes` [B, N], after `steps` [B]. A score is fixed from now on; minus infinity adds nothing."""
        if scores.shape[1] > self._block:
            places = self._priorities(nodes, scores).topk(self._block).indices
            nodes, scores = nodes.take(places), scores.gather(1, places)
        self._scores = self._scores.to(scores.dtype)
        first = self._pushes % (self._max_lag + 1) * self._block
        self._pushes += 1
        self._scores.masked_fill_(self._nodes.lengths < steps[:, None] - self._max_lag, -torch.inf)
        for stored, new in zip((self._scores, *self._nodes), (scores, *nodes), strict=True):
            stored[:, first : first + scores.shape[1]] = new

    def pop(self, count: int, waiting: Tensor | None = None) -> Nodes:
        """Remove the best `count` of each source that are not `waiting`, best first. Places beyond its last are empty."""
        scores = self._scores if waiting is None else self._scores.masked_fill(waiting, -torch.inf)
        priorities, places = self._priorities(self._nodes, scores).topk(count)
        empty = priorities == -torch.inf
        self._scores.scatter_(1, places, self._scores.gather(1, places).masked_fill_(~empty, -torch.inf))
        return self._nodes.take(places).without(empty)

    def raise_finished(self, scores: Tensor) -> None:
        """Keep in `finished` [B] the highest `scores` [B, N] of each source's outputs."""
        self.finished = self.finished.maximum(scores.amax(1))

    def keep(self, rows: Tensor | slice) -> None:
        self._scores, self._nodes, self.finished = (
            self._scores[rows],
            self._nodes.select(rows),
            self.finished[rows],
        )

    def add_sources(self, count: int) -> None:
        scores, nodes, finished = self._empty(count)
        self._scores, self.finished = torch.cat([self._scores, scores]), torch.cat([self.finished, finished])
        self._nodes = Nodes(*map(torch.cat, zip(self._nodes, nodes, strict=True)))

    def _empty(self, sources: int) -> tuple[Tensor, Nodes, Tensor]:
        scores = torch.full((sources, self._block * (self._max_lag + 1)), -torch.inf, device=self._device)
        parents, tokens, lengths = torch.ones(3, *scores.shape, dtype=torch.long, device=self._device)
        return scores, Nodes(parents, tokens, lengths, scores.clone()), scores[:, 0].clone()
