"""The bookkeeping that all searches share: running the model on nodes, limits, and finished outputs.

A search only decides which nodes to expand next, which are finished, and when a source is done.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bleuprint.interface import ROOT, Detokenize, Hypothesis, LengthPredictor, Model, Source, State
from bleuprint.metrics.scoring import Scoring
from bleuprint.search.constraints import Guidance, ban_repeated_ngrams
from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import EMPTY, Outcome, Trace, best_first
from bleuprint.search.top_k import top_k, top_log_probs
from bleuprint.settings import Settings

_LENGTH_ALLOWANCE = 10  # tokens that even the shortest source may be given
_NO_LIMIT = 1 << 30  # tokens; larger settings could overflow
_MAX_ROWS = 240  # of logits at once: the allocator takes fresh pages from the system for larger tensors
_IDLE_SHARE = 0.2  # of a batch's sources, before dropping them is worth copying a state

Constraint = Callable[[Tensor, Nodes, "Tree"], Tensor]
"""From the next-token log-probabilities [B, N, V] of some nodes to new ones. It must not change the old."""


class DecodingSettings(Settings):
    """What may be generated, and how probable it counts as."""

    temperature: PositiveFloat = 1.0
    max_length: PositiveInt | None = None
    """Tokens in an output, its end token included. Without it, the limit follows the source."""
    max_length_ratio: NonNegativeFloat = 2.0
    min_length: NonNegativeInt = 1
    """Tokens before the end token."""
    no_repeat_ngram: NonNegativeInt = 0
    """No n-gram of this many tokens appears twice in an output; 0 allows all."""

    def length_limits(self, source_lengths: Tensor) -> Tensor:
        """The most tokens in each source's outputs."""
        if self.max_length is not None:
            return torch.full_like(source_lengths, min(self.max_length, _NO_LIMIT))
        return (source_lengths * self.max_length_ratio).clamp(max=_NO_LIMIT).long() + _LENGTH_ALLOWANCE


@dataclass(frozen=True)
class SearchContext:
    """The inputs of a search other than the model, the sources and its settings."""

    detokenize: Detokenize | None = None
    scoring: Scoring = field(default_factory=Scoring)
    predictor: LengthPredictor | None = None
    constraints: Sequence[Constraint] = ()
    guides: Guidance = field(default_factory=dict)
    max_positions: int | None = None
    """The most tokens that the model can generate, if its positions are limited."""
    stops: Callable[[Nodes, "Tree"], Tensor] | None = None
    """[B, N]: hypotheses that are finished although their last token is not the end token."""
    end_tokens: int = 1
    """How many tokens can end a hypothesis."""


class _Finished(NamedTuple):
    parent: int
    token: int
    log_prob: float
    terms: dict[str, float]

    def score(self) -> float:
        return sum(self.terms.values())


class Tree:
    """The prefixes of a batch of sources. Tensors have one row per source still in the batch."""

    def __init__(
        self, model: Model, source: Source, state: State, settings: DecodingSettings, context: SearchContext
    ) -> None:
        self.model, self.source, self.state = model, source, state
        self.settings, self.context = settings, context
        lengths = state.lengths
        self.rows = torch.arange(len(lengths), device=lengths.device)
        """[B]: where each source stood in the batch at the start."""
        self.limits = settings.length_limits(lengths)
        if context.max_positions is not None:
            self.limits.clamp_(max=context.max_positions)
        self.finished_counts = torch.zeros_like(self.rows)
        self.step = 0
        self.searching = True
        self.hidden = torch.empty(0)
        """[B, N, D] of the nodes expanded last."""
        self._done = torch.zeros_like(self.rows, dtype=torch.bool)
        self._constraints = [*context.constraints]
        if settings.no_repeat_ngram:
            self._constraints.append(_no_repeats)
        # The record keeps a row for every source, dropped or not.
        self._parents = self._tokens = self.rows.new_empty(len(lengths), 0)
        self._steps: list[int] = []
        self._finished: list[list[_Finished]] = [[] for _ in range(len(lengths))]

    def root(self) -> Nodes:
        """Feed the prompt, and return the empty hypothesis [B, 1]. Its token is the prompt's last."""
        zeros = torch.zeros_like(self.rows)[:, None]
        *leading, last = self.model.tokens.prompt
        for node, token in enumerate(leading):
            self.model.extend(self.state, self.model.embed(zeros + token), zeros + node - 1)
        return Nodes(zeros + ROOT, zeros + last, zeros, zeros.float())

    def expand(self, nodes: Nodes) -> Tensor:
        """Run the model on `nodes`, and return the log-probabilities [B, N, V] of their next tokens."""
        self._feed(nodes)
        return self._next_log_probs(nodes)

    def children(self, nodes: Nodes, count: int) -> Nodes:
        """Expand `nodes`, and return the `count` likeliest children of each, [B, N·count]."""
        self._feed(nodes)
        log_probs, tokens = self._likeliest(nodes, count)
        return self.grow(nodes, tokens, log_probs)

    def grow(self, nodes: Nodes, tokens: Tensor, log_probs: Tensor) -> Nodes:
        """The children [B, N·K] that `tokens` [B, N, K] make of the `nodes` expanded last."""
        size = len(self._steps)
        numbers = torch.arange(size - tokens.shape[1], size, device=tokens.device)
        totals = nodes.without(self._done[:, None]).log_probs[..., None] + log_probs
        fields = torch.broadcast_tensors(numbers[:, None], tokens, nodes.lengths[..., None] + 1, totals)
        return Nodes(*(values.flatten(1) for values in fields))

    def live(self, nodes: Nodes) -> Tensor:
        """[B, N]: whether each place holds a hypothesis of a source that is not done."""
        return nodes.alive & ~self._done[:, None]

    def is_final(self, nodes: Nodes) -> Tensor:
        """[B, N]: whether each hypothesis has ended, or has reached its source's limit."""
        final = (nodes.tokens == self.model.tokens.end) | (nodes.lengths >= self.limits[:, None])
        return final if self.context.stops is None else final | self.context.stops(nodes, self)

    def terms(self, nodes: Nodes, length_exponent: float = 0) -> dict[str, Tensor]:
        """`nodes.log_probs / nodes.lengths ** length_exponent`, as named terms that add up to it."""
        divisors = nodes.lengths**length_exponent if length_exponent else 1
        return {"likelihood": nodes.log_probs / divisors}

    def priorities(self, nodes: Nodes, scores: Tensor) -> Tensor:
        """[B, N]: the order in which to expand `nodes` with these `scores`, highest first."""
        return scores

    def finish(self, nodes: Nodes, terms: Mapping[str, Tensor]) -> None:
        """Keep the final ones among `nodes` as outputs. A score is the sum of its `terms` [B, N]."""
        final = self.is_final(nodes) & nodes.alive
        rows, places = final.nonzero(as_tuple=True)
        if len(rows) == 0:
            return
        self.finished_counts += final.sum(1)
        fields = (nodes.parents, nodes.tokens, nodes.log_probs, *terms.values())
        columns = (values[rows, places].tolist() for values in fields)
        for row, parent, token, log_prob, *values in zip(self.rows[rows].tolist(), *columns, strict=True):
            self._finished[row].append(
                _Finished(parent, token, log_prob, dict(zip(terms, values, strict=True)))
            )

    def finished_score(self, rank: int) -> Tensor:
        """[B]: each source's score at this rank, counted from 1; minus infinity while it has too few."""
        scores = self.rows.new_full(self.rows.shape, -torch.inf, dtype=torch.float32)
        enough = self.finished_counts >= rank
        outputs = (self._finished[row] for row in self.rows[enough].tolist())
        scores[enough] = scores.new_tensor([sorted(map(_Finished.score, row))[-rank] for row in outputs])
        return scores

    def retire(self, done: Tensor) -> Tensor | slice:
        """Stop searching for the sources that are `done` [B]. Returns the rows that stay in the batch."""
        self._done |= done
        idle = int(self._done.sum())
        self.searching = idle < len(self.rows)
        min_idle = 1 if self.state.selects_cheaply else _IDLE_SHARE * len(self.rows)
        if not self.searching or idle < min_idle:
            return slice(None)
        kept = (~self._done).nonzero()[:, 0]
        self.state = self.state.select(kept)
        self.rows, self.limits = self.rows[kept], self.limits[kept]
        self.finished_counts, self._done = self.finished_counts[kept], self._done[kept]
        return kept

    def prefixes(self, nodes: Nodes) -> Tensor:
        """The generated tokens of `nodes`, [B, N, T], padded on the left with `EMPTY`."""
        parents, tokens = self._parents[self.rows], self._tokens[self.rows]
        lengths = nodes.lengths * self.live(nodes)
        prefixes = nodes.tokens.new_empty(*nodes.tokens.shape, int(lengths.max()))
        token, parent = nodes.tokens, nodes.parents
        for back in range(prefixes.shape[-1]):
            prefixes[..., -1 - back] = token.masked_fill(lengths <= back, EMPTY)
            parent = parent.clamp(min=0)
            token, parent = tokens.gather(1, parent), parents.gather(1, parent)
        return prefixes

    def outcomes(self, ranked: bool = True) -> list[Outcome]:
        """Each source's outputs: best first if `ranked`, or else in the order of finishing."""
        outcomes = []
        records = zip(self._parents.tolist(), self._tokens.tolist(), self._finished, strict=True)
        for parents, tokens, finished in records:
            trace = Trace(parents, tokens, self._steps)
            hypotheses = [self._hypothesis(entry, trace) for entry in finished]
            outcomes.append(Outcome(best_first(hypotheses) if ranked else hypotheses, trace))
        return outcomes

    def _hypothesis(self, entry: _Finished, trace: Trace) -> Hypothesis:
        cut = entry.token != self.model.tokens.end
        tokens = [trace.tokens[node] for node in trace.path(entry.parent)] + [entry.token] * cut
        return Hypothesis(tuple(tokens), entry.score(), entry.log_prob, entry.terms, cut)

    def _for_all_sources(self, values: Tensor, filler: int) -> Tensor:
        """`values` [B, ...] with a row of `filler` for each source that has left the batch."""
        filled = values.new_full((len(self._finished), *values.shape[1:]), filler)
        return filled.index_copy_(0, self.rows, values)

    def _feed(self, nodes: Nodes) -> None:
        empty = ~self.live(nodes)
        # An empty place hangs from the root, so that it cannot grow past the model's positions.
        parents = nodes.parents.masked_fill(empty, ROOT)
        inputs = self.model.embed(nodes.tokens)
        # The model numbers the prompt's nodes too.
        self.hidden = self.model.extend(self.state, inputs, parents + len(self.model.tokens.forced))
        tokens = nodes.tokens.masked_fill(empty, EMPTY)
        self._parents = torch.cat([self._parents, self._for_all_sources(parents, ROOT)], dim=1)
        self._tokens = torch.cat([self._tokens, self._for_all_sources(tokens, EMPTY)], dim=1)
        self._steps += [self.step] * parents.shape[1]
        self.step += 1

    def _likeliest(self, nodes: Nodes, count: int) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids [B, N, count] of the best next tokens."""
        if self._constraints or not self.hidden.is_cpu:  # on a GPU, picking rows out would wait for it
            return top_k(self._next_log_probs(nodes), count)
        live = self.live(nodes)
        log_probs, tokens = self._likeliest_after(self.hidden[live], nodes.lengths[live], count)
        places = (live.flatten().cumsum(0) - 1).view(live.shape)  # an empty place borrows a neighbour's
        return log_probs[places], tokens[places]

    def _likeliest_after(self, hidden: Tensor, lengths: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The same for rows [R, D], by the settings that do not read the prefix."""
        too_short = bool(lengths.min() < self.settings.min_length)
        found = (top_log_probs(self._logits(chunk), count + too_short) for chunk in row_chunks(hidden))
        log_probs, tokens = map(torch.cat, zip(*found, strict=True))
        if not too_short:
            return log_probs, tokens
        barred = (tokens == self.model.tokens.end) & self._may_not_end(log_probs, lengths[:, None])
        log_probs, places = top_k(log_probs.masked_fill_(barred, -torch.inf), count)
        return log_probs, tokens.gather(1, places)

    def _may_not_end(self, ending: Tensor, lengths: Tensor) -> Tensor:
        """By the end token's log-probability. A model that is certain to end has nothing else to offer, so it may."""
        return (lengths < self.settings.min_length) & (ending < 0)

    def _logits(self, hidden: Tensor) -> Tensor:
        logits = self.model.head(hidden)
        return logits if self.settings.temperature == 1 else logits / self.settings.temperature

    def _next_log_probs(self, nodes: Nodes) -> Tensor:
        log_probs = self._logits(self.hidden).log_softmax(-1, dtype=torch.float32)
        ending = log_probs[..., self.model.tokens.end]
        ending.masked_fill_(self._may_not_end(ending, nodes.lengths), -torch.inf)
        for constraint in self._constraints:
            allowed = constraint(log_probs, nodes, self)
            # A constraint that bans every continuation of a hypothesis is waived for that step.
            stuck = allowed.amax(-1) == -torch.inf
            allowed[stuck] = log_probs[stuck]
            log_probs = allowed
        return log_probs


def row_chunks(rows: Tensor) -> Sequence[Tensor]:
    """Equal parts of `rows`, each few enough for one pass over the vocabulary."""
    return rows.tensor_split(1 + (len(rows) - 1) // _MAX_ROWS)


def _no_repeats(log_probs: Tensor, nodes: Nodes, tree: Tree) -> Tensor:
    return ban_repeated_ngrams(log_probs, tree.prefixes(nodes), tree.settings.no_repeat_ngram)
