"""What steers a search from outside: guides, which add a term to the score, and bans."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

from bleuprint.search.outcome import EMPTY

GuideState = TypeVar("GuideState")


class Guide(Protocol[GuideState]):
    """Keeps a state for every node. A source's first state holds whatever the guide knows about it.

    Its tensors are on the CPU, with a row for each of R nodes of any sources.
    """

    @property
    def name(self) -> str:
        """Of its term in an output's score."""

    def advance(self, state: GuideState, token: int) -> GuideState:
        """The state of a child. Its parent's must stay as it is."""

    def proposals(self, states: Sequence[GuideState]) -> Tensor:
        """[R, P]: next tokens to consider however unlikely the model finds them, padded with `EMPTY`."""

    def advise(
        self, states: Sequence[GuideState], tokens: Tensor, log_probs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For the candidate `tokens` [R, C]: rewards to add to their `log_probs`, and their banks.

        Each row of `tokens` is sorted. Those with a log-probability of minus infinity do not matter,
        and of the others, one at least must keep a finite score.
        A bank is a small number that tells how far a hypothesis has met the guide's demands.
        """


class SourceGuide(Guide[GuideState], Protocol[GuideState]):
    """A user's guide, which needs nothing but the source."""

    def start(self, source: str) -> GuideState:
        """The first state, for a source as the model reads it."""


Guidance = Mapping[Guide[Any], Sequence[Any]]
"""Guides in the order in which they advise, each with its first state for every source."""


def ban_repeated_ngrams(log_probs: Tensor, prefixes: Tensor, order: int) -> Tensor:
    """`log_probs` [B, N, V] without the tokens that would repeat an n-gram of `prefixes` [B, N, T].

    They are not renormalized, so a score stays the model's own.
    """
    length = prefixes.shape[-1]
    if length < order:
        return log_probs
    ngrams = prefixes.unfold(-1, order, 1)  # [B, N, positions, order]
    latest = prefixes[:, :, None, length - order + 1 :]
    repeats = (ngrams[..., :-1] == latest).all(-1) & (ngrams[..., 0] != EMPTY)
    penalties = torch.where(repeats, -torch.inf, 0).to(log_probs.dtype)
    return log_probs.scatter_add(-1, ngrams[..., -1].clamp(min=0), penalties)
