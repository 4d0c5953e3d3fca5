"""Encoded sources in, search outcomes out: batching, and the fastest form of the network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from bleuprint.errors import BleuprintError
from bleuprint.interface import Model, Source
from bleuprint.models.network import Network
from bleuprint.models.packing import Packer
from bleuprint.search import Search
from bleuprint.search.constraints import Guidance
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

    def batches(
        self, sources: Sequence[Any], size: int, search: Search | None = None
    ) -> Iterator[tuple[list[int], Source]]:
        """Sources of like length together, each batch with its places in `sources`."""
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        while order:
            length = len(sources[order[0]])
            rows = max(
                1,
                min(
                    size, size * _TOKENS_PER_ROW // length, search.max_batch_size(length) if search else size
                ),
            )
            places, order = order[:rows], order[rows:]
            yield places, self.collate([sources[place] for place in places]).to(self.device)

    def search(
        self,
        sources: Sequence[Any],
        search: Search,
        batch_size: int | None = None,
        guidance: Guidance | None = None,
    ) -> list[Outcome]:
        if batch_size is not None and batch_size < 1:
            raise BleuprintError(f"the batch size must be at least 1, not {batch_size}")
        if not sources:
            return []
        network, found = self.packed, dict[int, Outcome]()
        with torch.inference_mode():
            for places, source in self.batches(sources, batch_size or search.batch_size, search):
                guides = {guide: [states[at] for at in places] for guide, states in (guidance or {}).items()}
                outcomes = search(network, source, replace(self.context, guides=guides))
                found.update(zip(places, outcomes, strict=True))
        return [found[place] for place in range(len(sources))]
