"""Encoded sources in, search outcomes out: batching, and the fastest form of the network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from bleuprint.interface import Model, Source
from bleuprint.models.network import Network
from bleuprint.models.packing import Packer
from bleuprint.search import Search
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import SearchContext

_TOKENS_PER_ROW = 64  # a batch of longer sources has fewer rows


@dataclass(frozen=True)
class Engine:
    network: Network
    context: SearchContext
    collate: Callable[[Sequence[Any]], Source]
    packer: Packer

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def packed(self) -> Model:
        """The network as searches run it."""
        return self.packer(self.network)

    def batches(self, sources: Sequence[Any], size: int) -> Iterator[tuple[list[int], Source]]:
        """Sources of like length together, each batch with its places in `sources`."""
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        while order:
            rows = max(1, min(size, size * _TOKENS_PER_ROW // len(sources[order[0]])))
            places, order = order[:rows], order[rows:]
            yield places, self.collate([sources[place] for place in places]).to(self.device)

    def search(self, sources: Sequence[Any], search: Search, batch_size: int | None = None) -> list[Outcome]:
        if not sources:
            return []
        network, found = self.packed, dict[int, Outcome]()
        with torch.inference_mode():
            for places, source in self.batches(sources, batch_size or search.batch_size):
                found.update(zip(places, search(network, source, self.context), strict=True))
        return [found[place] for place in range(len(sources))]
