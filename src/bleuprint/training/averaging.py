"""An exponential moving average of a network's weights (Polyak averaging)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


class MovingAverage:
    def __init__(self, network: nn.Module, decay: float) -> None:
        self._live = [weight for weight in network.parameters() if weight.requires_grad]
        self._decay = decay
        self.weights = [weight.detach().clone() for weight in self._live]

    @torch.no_grad()
    def update(self, step: int) -> None:
        """Early on, the memory is about a tenth of the steps so far, so that the start is forgotten."""
        decay = min(self._decay, (1 + step) / (10 + step))
        for average, weight in zip(self.weights, self._live, strict=True):
            average.lerp_(weight, 1 - decay)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Within the block, the network holds the average."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for average, weight in zip(self.weights, self._live, strict=True):
            live = weight.clone()
            weight.copy_(average)
            average.copy_(live)
