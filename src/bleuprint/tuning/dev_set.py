"""Validation sentences that are searched again and again, without repeating work.

Sources are encoded once. Each prefix's likeliest next tokens are remembered, per temperature, so
a prefix that an earlier trial expanded costs one decoder step and no pass over the vocabulary.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from bleuprint.interface import ROOT, Hypothesis, Model, Source, State
from bleuprint.metrics.base import Statistics
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.scoring import References, Scoring
from bleuprint.metrics.significance import NOISE, p_value
from bleuprint.search import Beam
from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import DecodingSettings, SearchContext, Tree

_TOKEN_BITS = 24


class EncodedBatch(NamedTuple):
    """One batch, encoded."""

    model: Model
    source: Source
    state: State
    context: SearchContext
    references: References


class Result(NamedTuple):
    score: float
    work: float
    """Nodes expanded for each token of output."""
    statistics: Statistics


class _PrefixCache:
    """A trie over the prefixes of one batch. Entry e holds the likeliest tokens after prefix e."""

    def __init__(self) -> None:
        self.entries: dict[int, int] = {}
        self.log_probs, self.tokens = torch.empty(0), torch.empty(0, dtype=torch.long)

    def add(self, log_probs: Tensor, tokens: Tensor) -> None:
        """Fill the newest entries."""
        end = len(self.entries)
        if end > len(self.tokens):
            self.log_probs = self.log_probs.to(log_probs.device).resize_(2 * end, tokens.shape[1])
            self.tokens = self.tokens.to(tokens.device).resize_(2 * end, tokens.shape[1])
        self.log_probs[end - len(tokens) : end], self.tokens[end - len(tokens) : end] = log_probs, tokens


class _CachedTree(Tree):
    def __init__(self, cache: _PrefixCache, batch: EncodedBatch, rules: DecodingSettings) -> None:
        fresh = batch.state.select(torch.arange(len(batch.source.mask), device=batch.source.mask.device))
        super().__init__(batch.model, batch.source, fresh, rules, batch.context)
        self._cache = cache
        # Each node's entry. In front stands the root's parent: a negative number for each source.
        self._entries = -1 - self.rows[:, None]

    def _top_tokens(self, nodes: Nodes, count: int) -> tuple[Tensor, Tensor]:
        if self._constraints:  # they may read anything, so their results cannot be remembered
            return super()._top_tokens(nodes, count)
        cache, live = self._cache, self.live(nodes)
        keys = (self._entries[self.rows].gather(1, nodes.parents - ROOT) << _TOKEN_BITS) + nodes.tokens
        known = len(cache.entries)
        entries = torch.zeros_like(keys)
        entries[live] = keys.new_tensor(
            [cache.entries.setdefault(key, len(cache.entries)) for key in keys[live].tolist()]
        )
        new = live & (entries >= known)
        if new.any():
            cache.add(*self._top_tokens_of(nodes, new, count))
        everyone = entries.new_zeros(len(self._entries), entries.shape[1]).index_copy_(0, self.rows, entries)
        self._entries = torch.cat([self._entries, everyone], dim=1)
        return cache.log_probs[entries], cache.tokens[entries]


class DevSet:
    def __init__(self, batches: Sequence[EncodedBatch], metric: str) -> None:
        self._batches = batches
        self._caches: dict[tuple[object, ...], _PrefixCache] = {}
        self._results: dict[Beam, Result] = {}
        references = [texts for batch in batches for texts in batch.references]
        self._metric = Scorer(references, batches[0].context.scoring or Scoring(), [metric]).metrics[metric]

    def __len__(self) -> int:
        return sum(len(batch.references) for batch in self._batches)

    @torch.no_grad()
    def outcomes(self, search: Beam) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for number, batch in enumerate(self._batches):
            key = (number, search.temperature, search.min_length, search.beam_size, search.shortlist)
            outcomes += search.explore(
                _CachedTree(self._caches.setdefault(key, _PrefixCache()), batch, search)
            )
        best = [outcome.hypotheses[0] for outcome in outcomes]
        self._results[search] = self.result_of(best, sum(outcome.trace.work for outcome in outcomes))
        return outcomes

    def result(self, search: Beam) -> Result:
        if search not in self._results:
            self.outcomes(search)
        return self._results[search]

    def result_of(self, hypotheses: Sequence[Hypothesis], nodes: int = 0) -> Result:
        detokenize = self._batches[0].context.detokenize
        assert detokenize is not None
        statistics = self._metric.statistics([detokenize(hypothesis.tokens) for hypothesis in hypotheses])
        tokens = sum(len(hypothesis.tokens) + 1 for hypothesis in hypotheses)
        return Result(self._metric.score(statistics.sum(0)), nodes / tokens, statistics)

    def beats(self, result: Result, other: Result) -> bool:
        """By more than chance. The test is one-sided, since other sentences have chosen `result`."""
        return (
            result.score > other.score
            and p_value(self._metric, result.statistics, other.statistics) / 2 < NOISE
        )
