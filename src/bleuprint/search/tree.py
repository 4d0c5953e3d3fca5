"""The bookkeeping that all searches share: running the model on nodes, limits, and finished outputs.

A search only decides which nodes to expand next, which are finished, and when a source is done.
Each source numbers its nodes from 0, in order of arrival.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from bleuprint.errors import BleuprintError
from bleuprint.interface import (
    ROOT,
    Detokenize,
    JoinableState,
    LengthPredictor,
    Model,
    Source,
    State,
)
from bleuprint.losses.log_probs import top_k
from bleuprint.models.ragged import stacked
from bleuprint.search.constraints import Guidance, ban_repeated_ngrams
from bleuprint.search.nodes import Nodes, ranks_among
from bleuprint.search.outcome import EMPTY, Outcome
from bleuprint.search.record import Finished, Record
from bleuprint.search.tokens.output import Output
from bleuprint.search.tokens.shortlist import Shortlist
from bleuprint.settings import Settings

if TYPE_CHECKING:
    from bleuprint.metrics.scoring import Scoring

_LENGTH_ALLOWANCE = 10  # tokens that even the shortest source may be given
_NO_LIMIT = 1 << 30  # tokens; larger settings could overflow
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
    shortlist: NonNegativeInt = 0
    """Choose among this many of the commonest tokens, and those that the source suggests; 0 allows all."""

    def length_limits(self, source_lengths: Tensor) -> Tensor:
        """The most tokens in each source's outputs."""
        if self.max_length is not None:
            return torch.full_like(source_lengths, min(self.max_length, _NO_LIMIT))
        return (source_lengths * self.max_length_ratio).clamp(max=_NO_LIMIT).long() + _LENGTH_ALLOWANCE


@dataclass(frozen=True)
class SearchContext:
    """The inputs of a search other than the model, the sources and its settings."""

    detokenize: Detokenize | None = None
    scoring: "Scoring | None" = None
    """How a metric reads outputs, if not in the default way."""
    predictor: LengthPredictor | None = None
    constraints: Sequence[Constraint] = ()
    guides: Guidance = field(default_factory=dict)
    """With the first states of the `waiting` sources too, by the time that those enter."""
    max_positions: int | None = None
    """The most tokens that the model can generate, if its positions are limited."""
    stops: Callable[[Nodes, "Tree"], Tensor] | None = None
    """[B, N]: hypotheses that are finished although their last token is not the end token."""
    end_tokens: int = 1
    """How many tokens can end a hypothesis."""
    shortlists: Callable[[int], Shortlist] | None = None
    """By their number of common tokens."""
    waiting: Callable[[int], Source | None] | None = None
    """Given how many sources are being searched: more, if there is room for them."""
    between_steps: Callable[[], None] = lambda: None
    """Called before each run of the model. It may search something else, or raise to end this search."""


class _Batch(NamedTuple):
    """What a tree knows of each source that is in its batch: [B] or [B, E]."""

    rows: Tensor
    limits: Tensor
    steps: Tensor
    sizes: Tensor  # nodes
    finished_counts: Tensor
    best_scores: Tensor  # of the finished
    done: Tensor
    extras: Tensor  # of the shortlist, less `EMPTY`, so that zeros pad them


class Tree:
    """The prefixes of a batch of sources. Tensors have one row per source still in the batch."""

    def __init__(
        self, model: Model, source: Source, state: State, settings: DecodingSettings, context: SearchContext
    ) -> None:
        self.model, self.source, self.state = model, source, state
        self.settings, self.context = settings, context
        self.step = 0
        self.searching = True
        self.hidden = torch.empty(0)
        """[B, N, D] of the nodes expanded last."""
        self._constraints = list(context.constraints)
        if settings.no_repeat_ngram:
            self._constraints.append(_no_repeats)
        self._output = Output(model.head, settings.temperature, _shortlist(settings, context))
        self._record = Record(state.lengths.device)
        self._batch = self._enter(source, state)

    @property
    def rows(self) -> Tensor:
        """[B]: each source's place among all that have entered."""
        return self._batch.rows

    @property
    def limits(self) -> Tensor:
        """[B]: the most tokens in an output."""
        return self._batch.limits

    @property
    def steps(self) -> Tensor:
        """[B]: those taken for each source."""
        return self._batch.steps

    @property
    def finished_counts(self) -> Tensor:
        return self._batch.finished_counts

    def root(self) -> Nodes:
        """Feed the prompt, and return the empty hypothesis [B, 1]. Its token is the prompt's last."""
        self._feed_prompt(len(self.rows))
        return self._roots(torch.zeros_like(self.rows)[:, None])

    def expand(self, nodes: Nodes) -> Tensor:
        """Run the model on `nodes`, and return the log-probabilities [B, N, V] of their next tokens."""
        self._feed(nodes)
        return self._next_log_probs(nodes)

    def children(self, nodes: Nodes, count: int) -> Nodes:
        """Expand `nodes`, and return the `count` likeliest children of each, [B, N·count]."""
        self._feed(nodes)
        log_probs, tokens = self._top_tokens(nodes, count)
        return self.grow(nodes, tokens, log_probs)

    def grow(self, nodes: Nodes, tokens: Tensor, log_probs: Tensor) -> Nodes:
        """The children [B, N·K] that `tokens` [B, N, K] make of the `nodes` expanded last."""
        width = tokens.shape[1]
        numbers = self._batch.sizes[:, None] + torch.arange(-width, 0, device=tokens.device)
        totals = nodes.without(self._batch.done[:, None]).log_probs[..., None] + log_probs
        fields = torch.broadcast_tensors(numbers[..., None], tokens, nodes.lengths[..., None] + 1, totals)
        return Nodes(*(values.flatten(1) for values in fields))

    def live(self, nodes: Nodes) -> Tensor:
        """[B, N]: whether each place holds a hypothesis of a source that is not done."""
        return nodes.alive & ~self._batch.done[:, None]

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

    def leading(self, nodes: Nodes, scores: Tensor) -> Tensor:
        """[B, N] or [B, 1]: the highest of the `scores` that each of `nodes` must be compared with."""
        return scores.amax(1, keepdim=True)

    def recombined(self, nodes: Nodes) -> Nodes:
        """Without the hypotheses that will most likely go on as a better one does."""
        return nodes.merged(self._recombination_keys(nodes))

    def finish(self, nodes: Nodes, terms: Mapping[str, Tensor]) -> None:
        """Keep the final ones among `nodes` as outputs. A score is the sum of its `terms` [B, N]."""
        final = self.is_final(nodes) & nodes.alive
        rows, places = final.nonzero(as_tuple=True)
        if len(rows) == 0:
            return
        self.finished_counts.add_(final.sum(1))
        fields = (nodes.parents, nodes.tokens, nodes.log_probs, *terms.values())
        columns = (values[rows, places].tolist() for values in fields)
        scores = []
        for row, parent, token, log_prob, *values in zip(self.rows[rows].tolist(), *columns, strict=True):
            entry = Finished(parent, token, log_prob, dict(zip(terms, values, strict=True)))
            self._record.finished[row].append(entry)
            scores.append(entry.score())
        best = self._batch.best_scores
        best.scatter_reduce_(0, rows, best.new_tensor(scores), "amax")

    def finished_score(self, rank: int) -> Tensor:
        """[B]: each source's score at this rank, counted from 1; minus infinity while it has too few."""
        if rank == 1:
            return self._batch.best_scores
        scores = torch.full_like(self._batch.best_scores, -torch.inf)
        enough = self.finished_counts >= rank
        outputs = (self._record.finished[row] for row in self.rows[enough].tolist())
        scores[enough] = scores.new_tensor([sorted(map(Finished.score, row))[-rank] for row in outputs])
        return scores

    def retire(self, done: Tensor) -> Tensor | slice:
        """Stop searching for the sources that are `done` [B]. Returns the rows that stay in the batch."""
        idle = int(self._batch.done.logical_or_(done).sum())
        self.searching = idle < len(self.rows)
        min_idle = 1 if self.state.selects_cheaply else _IDLE_SHARE * len(self.rows)
        if not self.searching or idle < min_idle:
            return slice(None)
        kept = (~self._batch.done).nonzero()[:, 0]
        self.state, self._batch = self.state.select(kept), _Batch(*(values[kept] for values in self._batch))
        return kept

    def admit(self, nodes: Nodes) -> Nodes:
        """Let waiting sources into the places of finished ones. Returns `nodes`, and below them the newcomers' roots."""
        waiting, state = self.context.waiting, self.state
        if waiting is None or not self.searching or not isinstance(state, JoinableState):
            return nodes
        if (source := waiting(len(self.rows))) is None:
            return nodes
        self.context.between_steps()
        newcomers = self.model.start(source)
        self._batch = _Batch(*map(stacked, self._batch, self._enter(source, newcomers)))
        self.state = state.join(newcomers)  # type: ignore[arg-type]
        self._feed_prompt(len(source.mask))
        zeros = nodes.tokens.new_zeros(len(source.mask), nodes.tokens.shape[1])
        roots = self._roots(zeros).without(torch.arange(zeros.shape[1], device=zeros.device) > 0)
        return Nodes(*map(stacked, nodes, roots))

    def prefixes(self, nodes: Nodes) -> Tensor:
        """The generated tokens of `nodes`, [B, N, T], padded on the left with `EMPTY`."""
        parents, tokens = self._record.parents[self.rows], self._record.tokens[self.rows]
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
        return self._record.outcomes(self.model.tokens.end, ranked)

    def _enter(self, source: Source, state: State) -> _Batch:
        limits = self.settings.length_limits(state.lengths)
        if self.context.max_positions is not None:
            limits.clamp_(max=self.context.max_positions)
        steps, sizes, finished_counts = limits.new_zeros(3, len(limits))
        extras = (
            limits.new_empty(len(limits), 0)
            if self._output.shortlist is None
            else self._output.shortlist.extras(source)
        )
        rows, best_scores = self._record.add_sources(len(limits)), (limits - torch.inf).float()
        return _Batch(rows, limits, steps, sizes, finished_counts, best_scores, limits < 0, extras - EMPTY)

    def _recombination_keys(self, nodes: Nodes) -> list[Tensor]:
        """[B, N] each: what hypotheses must share to be recombined."""
        return [nodes.lengths, self._record.tokens[self.rows[:, None], nodes.parents], nodes.tokens]

    def _roots(self, zeros: Tensor) -> Nodes:
        return Nodes(zeros + ROOT, zeros + self.model.tokens.prompt[-1], zeros, zeros.float())

    def _feed_prompt(self, newcomers: int) -> None:
        """All but its last token, to the last rows. For the others, these are empty places."""
        batch, older = self._batch, len(self.rows) - newcomers
        zeros = torch.zeros_like(self.rows)[:, None]
        is_new = torch.arange(len(zeros), device=zeros.device)[:, None] >= older
        for node, token in enumerate(self.model.tokens.prompt[:-1]):
            inputs = self.model.embed(zeros + token)
            self.model.extend(self.state, inputs, zeros + node - 1, is_new if older else None)
            if older:
                rows, sizes, steps = batch.rows[:older], batch.sizes[:older], batch.steps[:older]
                self._record.add_nodes(rows, sizes, zeros[:older] + ROOT, zeros[:older] + EMPTY, steps)
                sizes.add_(1)

    def _feed(self, nodes: Nodes) -> None:
        self.context.between_steps()
        live, batch = self.live(nodes), self._batch
        # An empty place hangs from the root, so that it cannot grow past the model's positions.
        parents = torch.where(live, nodes.parents, ROOT)
        inputs = self.model.embed(nodes.tokens)
        # The model numbers the prompt's nodes too. On a GPU, picking rows out would wait for it.
        self.hidden = self.model.extend(
            self.state, inputs, parents + len(self.model.tokens.forced), live if live.is_cpu else None
        )
        self._record.add_nodes(
            batch.rows, batch.sizes, parents, torch.where(live, nodes.tokens, EMPTY), batch.steps
        )
        batch.sizes.add_(parents.shape[1])
        batch.steps.add_(1)
        self.step += 1

    def _top_tokens(self, nodes: Nodes, count: int) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids [B, N, count] of the best next tokens."""
        if self._constraints or not self.hidden.is_cpu:
            return top_k(self._next_log_probs(nodes), count)
        live = self.live(nodes)
        log_probs, tokens = self._top_tokens_of(nodes, live, count)
        places = ranks_among(live)
        return log_probs[places], tokens[places]

    def _top_tokens_of(self, nodes: Nodes, chosen: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The same for the R `chosen` ones [B, N], by the settings that do not read the prefix."""
        lengths = nodes.lengths[chosen]
        too_short = bool(lengths.min() < self.settings.min_length)
        log_probs, tokens = self._output.top(*self._rows_of(chosen), count + too_short)
        if not too_short:
            return log_probs, tokens
        barred = (tokens == self.model.tokens.end) & self._may_not_end(log_probs, lengths[:, None])
        log_probs, places = top_k(log_probs.masked_fill_(barred, -torch.inf), count)
        return log_probs, tokens.gather(1, places)

    def _rows_of(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden states [R, D] and the shortlist's extras [R, E] of `chosen` [B, N]."""
        rows, places = chosen.nonzero(as_tuple=True)
        return self.hidden[rows, places], self._batch.extras[rows] + EMPTY

    def _may_not_end(self, ending: Tensor, lengths: Tensor) -> Tensor:
        """By the end token's log-probability. A model that is certain to end has nothing else to offer, so it may."""
        return (lengths < self.settings.min_length) & (ending < 0)

    def _next_log_probs(self, nodes: Nodes) -> Tensor:
        log_probs = self._output.log_probs(self.hidden, self._batch.extras + EMPTY)
        ending = log_probs[..., self.model.tokens.end]
        ending.masked_fill_(self._may_not_end(ending, nodes.lengths), -torch.inf)
        for constraint in self._constraints:
            allowed = constraint(log_probs, nodes, self)
            # A constraint that bans every continuation of a hypothesis is waived for that step.
            stuck = allowed.amax(-1) == -torch.inf
            allowed[stuck] = log_probs[stuck]
            log_probs = allowed
        return log_probs


def _shortlist(settings: DecodingSettings, context: SearchContext) -> Shortlist | None:
    if not settings.shortlist:
        return None
    if context.shortlists is None:
        raise BleuprintError(
            "shortlist needs the model's lexicon.safetensors, which `bleuprint tune --for speed` learns"
        )
    return context.shortlists(settings.shortlist)


def _no_repeats(log_probs: Tensor, nodes: Nodes, tree: Tree) -> Tensor:
    return ban_repeated_ngrams(log_probs, tree.prefixes(nodes), tree.settings.no_repeat_ngram)
