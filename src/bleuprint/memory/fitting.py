"""Fitting the memory guide's weights: they maximize p' of held-back references.

That takes one forced pass of the model and no search. A Gaussian prior keeps them near the
defaults, so that a few pairs cannot move them far.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from bleuprint.memory.guide import DEFAULT_WEIGHTS, MatchState, MemoryGuide, features

_PRIOR_DEVIATION = 0.5
_MAX_VOTES = 2_000_000  # whose features are held at once
_ITERATIONS = 40


class Reference(NamedTuple):
    start: MatchState
    tokens: Sequence[int]
    """With the end token."""
    log_probs: Tensor
    """[T, V]: the model's, before each of the tokens."""


class Fit(NamedTuple):
    weights: dict[str, float]
    tokens: int
    model_loss: float
    guided_loss: float
    """Cross-entropies per token, without the guide and with it."""


class _Votes(NamedTuple):
    """Those for all T tokens of some references, V in all."""

    features: Tensor  # [V, F]
    right: Tensor  # [V]
    counts: Tensor  # [T]
    log_probs: Tensor  # [T]

    def loss(self, weights: Tensor) -> Tensor:
        owners = torch.repeat_interleave(self.counts)
        votes = (self.features @ weights).clamp(max=40).exp()
        right = self.log_probs.exp().index_add(0, owners, votes * self.right)
        return torch.ones_like(right).index_add(0, owners, votes).log().sum() - right.log().sum()


def fit_weights(guide: MemoryGuide, references: Iterable[Reference]) -> Fit | None:
    """None if no reference has a match."""
    collected, held = [], 0
    for reference in references:
        if reference.start.positions is not None and held < _MAX_VOTES:
            collected.append(_votes(guide, reference))
            held += len(collected[-1].right)
    if not collected:
        return None
    votes = _Votes(*map(torch.cat, zip(*collected, strict=True)))
    defaults, tokens = torch.tensor(list(DEFAULT_WEIGHTS.values())), len(votes.counts)
    # Features of like scale need fewer iterations.
    scales = votes.features.std(0).nan_to_num().clamp(min=0.25)
    change = torch.zeros_like(defaults, requires_grad=True)
    optimizer = torch.optim.LBFGS([change], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        prior = (change / scales / _PRIOR_DEVIATION).square().sum() / 2
        loss = (votes.loss(defaults + change / scales) + prior) / tokens
        (change.grad,) = torch.autograd.grad(loss, change)
        return loss.detach()

    optimizer.step(objective)
    weights = defaults + change.detach() / scales
    named = {name: round(weight, 3) for name, weight in zip(DEFAULT_WEIGHTS, weights.tolist(), strict=True)}
    return Fit(named, tokens, -float(votes.log_probs.mean()), float(votes.loss(weights)) / tokens)


def _votes(guide: MemoryGuide, reference: Reference) -> _Votes:
    positions, tokens = reference.start.positions, torch.tensor(reference.tokens)
    assert positions is not None
    states = list(accumulate(reference.tokens[:-1], guide.advance, initial=reference.start))
    voted = torch.from_numpy(positions.tokens)
    found = features(positions, states, reference.log_probs[:, voted].numpy())
    return _Votes(
        torch.from_numpy(found).flatten(1).T,
        (voted == tokens[:, None]).flatten(),
        torch.full_like(tokens, len(voted)),
        reference.log_probs.gather(1, tokens[:, None])[:, 0].clamp(min=-30),
    )
