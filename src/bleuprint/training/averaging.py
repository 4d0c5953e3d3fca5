"""An exponential moving average of a network's weights (Polyak averaging)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor


class MovingAverage:
    def __init__(self, weights: Mapping[str, Tensor], decay: float) -> None:
        self._live, self._decay = weights, decay
        self.weights = {name: weight.detach().clone() for name, weight in weights.items()}

    @torch.no_grad()
    def update(self, step: int) -> None:
        """Early on, the window is about a tenth of the steps so far, so that the start is forgotten."""
        decay = min(self._decay, (1 + step) / (10 + step))
        for name, weight in self._live.items():
            self.weights[name].lerp_(weight, 1 - decay)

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
        for name, weight in self._live.items():
            average, self.weights[name] = self.weights[name], weight.clone()
            weight.copy_(average)
