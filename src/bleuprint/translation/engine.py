"""Encoded sources in, search outcomes out: batching, and the fastest form of the network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from bleuprint.errors import BleuprintError
from bleuprint.interface import IGNORE, Model, Source, pad
from bleuprint.models.network import Network
from bleuprint.models.packing import Packer
from bleuprint.objectives.base import forced_log_probs
from bleuprint.search import Search
from bleuprint.search.constraints import Guidance, Guide
from bleuprint.search.forced import TokenScores, score_tokens
from bleuprint.search.outcome import Outcome
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.search.tokens.shortlist import Shortlist
from bleuprint.search.tree import SearchContext

_TOKENS_PER_ROW = 64  # a batch of longer sources has fewer rows
_REFILL_SHARE = 0.25  # of a batch; fewer newcomers would not pay for a pass of the encoder
_FORCED_AT_ONCE = 32
_SCORED_AT_ONCE, _SCORED_TOKENS = 240, 8192  # pairs, and tokens of their sources
_MOST_SOURCES = 2048  # that pass through one tree, which keeps a record of each


def shortlists(network: Network, packer: Packer, lexicon: Lexicon) -> Callable[[int], Shortlist]:
    def shortlist(count: int) -> Shortlist:
        layer = network.output_layer
        assert layer is not None, "only a network with an output layer is given a lexicon"
        weight, bias = (part.detach() for part in layer)
        common = lexicon.common(count).to(weight.device)
        return Shortlist(lexicon, common, packer.head(network, common), weight, bias)

    return shortlist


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
        queue = SourceQueue(self, sources, size)
        while (source := queue.next_batch()) is not None:
            yield queue.taken, source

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
        size = batch_size or round(search.batch_size * self.network.batch_share)
        queue = SourceQueue(self, sources, size, search, guidance)
        with torch.inference_mode():
            while (source := queue.next_batch()) is not None:
                context = replace(self.context, guides=queue.first_states, waiting=queue.refill)
                outcomes = search(network, source, context)
                found.update(zip(queue.taken, outcomes, strict=True))
        return [found[place] for place in range(len(sources))]

    @torch.inference_mode()
    def score_tokens(
        self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], temperature: float = 1.0
    ) -> list[TokenScores]:
        """Of each target under its source. What comes twice is computed once."""
        pairs = list(zip(map(tuple, sources), map(tuple, targets), strict=True))
        waiting = sorted(set(pairs), key=lambda pair: (len(pair[0]), pair))
        found: dict[object, TokenScores] = {}
        while waiting:
            rows = max(1, _SCORED_TOKENS // max(len(waiting[-1][0]), _SCORED_TOKENS // _SCORED_AT_ONCE))
            waiting, batch, network = waiting[:-rows], waiting[-rows:], self.packed
            places = {source: at for at, source in enumerate(dict.fromkeys(source for source, _ in batch))}
            state = network.start(self.collate(list(places)).to(self.device))
            state = state.select(torch.tensor([places[source] for source, _ in batch], device=self.device))
            scores = score_tokens(
                network, state, [target for _, target in batch], temperature, self.context.between_steps
            )
            found.update(zip(batch, scores, strict=True))
        return [found[pair] for pair in pairs]

    @torch.inference_mode()
    def log_probs(self, sources: Sequence[Any], targets: Sequence[Sequence[int]]) -> list[float]:
        """Of each target, with it fed."""
        network, found = self.network.eval(), dict[int, float]()
        for places, source in self.batches(sources, _FORCED_AT_ONCE):
            labels = pad((targets[place] for place in places), IGNORE).to(self.device)
            found.update(
                zip(places, forced_log_probs(network, network.start(source), labels).tolist(), strict=True)
            )
        return [found[place] for place in range(len(sources))]


class SourceQueue:
    """Sources that wait for a search, longest first."""

    def __init__(
        self,
        engine: Engine,
        sources: Sequence[Any],
        size: int,
        search: Search | None = None,
        guidance: Guidance | None = None,
    ) -> None:
        self._engine, self._sources, self._size, self._search = engine, sources, size, search
        self._waiting = sorted(range(len(sources)), key=lambda place: -len(sources[place]))[::-1]
        self.taken: list[int] = []
        """The places of the latest batch's sources, and of those that refilled it."""
        self.first_states: dict[Guide[Any], list[Any]] = {}
        """Each guide's, for those same sources."""
        self._guidance = guidance or {}

    def next_batch(self) -> Source | None:
        self.taken, self.first_states = [], {guide: [] for guide in self._guidance}
        return self.refill(0)

    def refill(self, searching: int) -> Source | None:
        if not self._waiting or (searching and len(self.taken) >= _MOST_SOURCES):
            return None
        length, size = len(self._sources[self._waiting[-1]]), self._size
        most = self._search.max_batch_size(length) if self._search else size
        rows = max(1, min(size, size * _TOKENS_PER_ROW // length, most))
        if rows - searching < min(_REFILL_SHARE * rows, len(self._waiting)):
            return None
        places = [self._waiting.pop() for _ in range(min(rows - searching, len(self._waiting)))]
        self.taken += places
        for guide, states in self.first_states.items():
            states += (self._guidance[guide][place] for place in places)
        return self._engine.collate([self._sources[place] for place in places]).to(self._engine.device)
