"""Single-queue decoding.

Source: Shu and Nakayama, "Improving Beam Search by Removing Monotonic Constraint for Neural Machine
Translation", Algorithm 1. Cost: B nodes per step, as in beam search, and one more step for each
round of hypotheses that it goes back to.

    open:      log p(y|X) / |y|^λ + α PG(y) + β LMP(y)
    finished:  log p(y|X) / |y|^λ - length_weight |log(|y| / μx)| - repeat_weight (repeated bigrams / |y|)

The last two terms are ours; with both weights at 0 this is the SQD paper's score. A child that ends
is finished only if it ranks among its step's best B when scored as an open one. Otherwise poor
endings fill the B places and stop the search early.

With a margin, only hypotheses within that many nats of the best are popped, open or finished. They are
compared by log p(y|X) + token_reward |y|, and the others wait in the queue until the leader falls back.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Self

import torch
from pydantic import Field, NonNegativeFloat, NonPositiveFloat, PositiveFloat, model_validator
from torch import Tensor

from bleuprint.errors import BleuprintError
from bleuprint.interface import Gaussian, Hypothesis, LengthPredictor
from bleuprint.search.beam import Beam
from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import Outcome, best_first
from bleuprint.search.queue import Queue
from bleuprint.search.tree import Tree

_MAX_QUEUE = 1_000_000  # places for one source
_MAX_FLOAT32_ALPHA = 10  # beyond it, the progress term would round the likelihood away


class Sqd(Beam):
    alpha: NonNegativeFloat = 1.0
    gamma: PositiveFloat = 1.0
    """The progress penalty is α (|y| / |X|)^γ."""
    beta: NonPositiveFloat = 0.0
    tau: float | None = None
    """The length matching penalty is β where H > τ. Without τ, the predictors' own threshold."""
    length_weight: NonNegativeFloat = 0.0
    repeat_weight: NonNegativeFloat = 0.0
    max_lag: int = Field(10, ge=0, le=1000)
    """How many steps a hypothesis may fall behind beam search. It bounds the steps, as T does."""
    token_reward: NonNegativeFloat = 1.0
    """In nats: what a token is allowed to cost, where the margin compares hypotheses of unequal length."""

    @property
    def _block(self) -> int:
        """Children of one step that can ever be popped: B a step, until they lag too far."""
        return self.beam_size * (min(self.beam_size, self.max_lag) + 1)

    @model_validator(mode="after")
    def _queue_fits(self) -> Self:
        if (places := self._block * (self.max_lag + 1)) > _MAX_QUEUE:
            raise ValueError(
                f"beam_size {self.beam_size} with max_lag {self.max_lag} needs a queue of {places:,} places,"
                f" and the limit is {_MAX_QUEUE:,}"
            )
        return self

    def explore(self, tree: Tree) -> list[Outcome]:
        size = self.beam_size
        queue = Queue(len(tree.rows), self._block, self.max_lag, tree.rows.device, tree.priorities)
        popped, expected = tree.root(), self._expected_lengths(tree)
        while tree.searching:
            children = tree.children(popped, size + tree.context.end_tokens)
            final = tree.is_final(children)
            scores = self._open_scores(children, final, tree, expected)
            top = children.best(size, tree.priorities(children, scores))
            if self.margin is not None:
                top = top.without(self._outside_margin(tree, top, queue.finished))
                queue.raise_finished(self._length_rewarded_score(top.without(~tree.is_final(top))))
            tree.finish(top, self._finished_terms(top, tree, expected))
            closed = ~tree.recombined(children.without(final)).alive if self.recombine else final
            queue.push(children, scores.masked_fill_(closed, -torch.inf), tree.steps)
            waits = None if self.margin is None else self._outside_margin(tree, queue.nodes, queue.finished)
            popped = queue.pop(size, waits)
            kept = tree.retire(self.is_done(tree, popped))
            popped, expected = popped.select(kept), expected and expected.select(kept)
            queue.keep(kept)
            staying, popped = len(popped.tokens), self.narrowed(tree.admit(popped))
            if newcomers := len(popped.tokens) - staying:
                queue.add_sources(newcomers)
                expected = self._expected_lengths(tree)
        return [self._with_repeats(outcome) for outcome in tree.outcomes()]

    def _expected_lengths(self, tree: Tree) -> Gaussian | None:
        return _predictor(tree).from_source(tree.state) if self.beta or self.length_weight else None

    def _length_rewarded_score(self, nodes: Nodes) -> Tensor:
        return nodes.log_probs + self.token_reward * nodes.lengths

    def _outside_margin(self, tree: Tree, nodes: Nodes, finished: Tensor) -> Tensor:
        scores = self._length_rewarded_score(nodes)
        return scores < tree.leading(nodes, scores).maximum(finished[:, None]) - (self.margin or 0)

    def _open_scores(self, children: Nodes, final: Tensor, tree: Tree, expected: Gaussian | None) -> Tensor:
        progress = (children.lengths / tree.state.lengths[:, None]) ** self.gamma
        if self.alpha > _MAX_FLOAT32_ALPHA and not progress.is_mps:  # which has no float64
            progress = progress.double()
        scores = self.likelihood(children) + self.alpha * progress
        if expected is not None and self.beta:
            scores += self.beta * (self._mismatched(children, tree, expected) & ~final)
        if expected is not None and self.length_weight:
            # An ending that comes too early competes with what it will lose for that.
            scores += self.length_weight * final * _log_length_ratio(children, expected).clamp(max=0)
        return scores

    def _mismatched(self, children: Nodes, tree: Tree, expected: Gaussian) -> Tensor:
        predictor, by_parent = _predictor(tree), (tree.hidden.shape[1], -1)
        embedded = tree.model.embed(children.tokens).unflatten(1, by_parent)
        likely = predictor.from_prefix(
            tree.hidden, embedded, children.lengths.unflatten(1, by_parent), expected.mean
        )
        threshold = predictor.threshold if self.tau is None else self.tau
        return length_cross_entropy(expected, likely).flatten(1) > threshold

    def _finished_terms(self, nodes: Nodes, tree: Tree, expected: Gaussian | None) -> dict[str, Tensor]:
        terms = tree.terms(nodes, self.length_exponent)
        if expected is not None and self.length_weight:
            terms["length"] = -self.length_weight * _log_length_ratio(nodes, expected).abs()
        return terms

    def _with_repeats(self, outcome: Outcome) -> Outcome:
        def rescored(hypothesis: Hypothesis) -> Hypothesis:
            bigrams = list(pairwise(hypothesis.tokens))
            term = self.repeat_weight * (len(set(bigrams)) - len(bigrams)) / (len(hypothesis.tokens) + 1)
            return replace(
                hypothesis, score=hypothesis.score + term, terms={**hypothesis.terms, "repeats": term}
            )

        if not self.repeat_weight:
            return outcome
        return Outcome(best_first(map(rescored, outcome.hypotheses)), outcome.trace)


def length_cross_entropy(source: Gaussian, prefix: Gaussian) -> Tensor:
    """The SQD paper's H(p_x, p_y), for `source` [B] and `prefix` [B, N, K].

    σ_y is floored at σ_x. Below that H grows as a prefix becomes sure of its length, even the
    right one, and the penalty would fall on every hypothesis that is about to end.
    """
    mean, deviation = source.mean[:, None, None], source.deviation[:, None, None]
    variance = prefix.deviation.maximum(deviation) ** 2
    return 0.5 * (2 * math.pi * variance).log() + (deviation**2 + (prefix.mean - mean) ** 2) / (2 * variance)


def _log_length_ratio(nodes: Nodes, expected: Gaussian) -> Tensor:
    return (nodes.lengths / expected.mean[:, None]).log()


def _predictor(tree: Tree) -> LengthPredictor:
    if tree.context.predictor is None:
        raise BleuprintError(
            "beta and length_weight need the model's length predictors (predictors.safetensors), which tuning fits"
        )
    return tree.context.predictor
