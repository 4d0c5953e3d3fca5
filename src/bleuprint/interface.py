"""What objectives and searches know of a model.

Axes throughout the package: B sources, N new nodes, S source length, T target length, D width,
V vocabulary.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

IGNORE = -100
"""The label of padding."""

ROOT = -1
"""The parent of a tree's first node."""

Detokenize = Callable[[Sequence[int]], str]


def pad(rows: Iterable[Any], value: int) -> Tensor:
    """Rows of ids of any lengths as one tensor [B, longest], filled on the right."""
    return pad_sequence([torch.as_tensor(row, dtype=torch.long) for row in rows], True, value)


@dataclass(frozen=True)
class Tokens:
    """The ids with a special meaning to the decoder."""

    start: int
    end: int
    forced: tuple[int, ...] = ()
    """Fed after `start` (a language code, say). Never scored, and no part of labels or outputs."""
    banned: tuple[int, ...] = ()
    """Never generated: `Model.head` gives them a logit of minus infinity."""

    @property
    def prompt(self) -> tuple[int, ...]:
        return (self.start, *self.forced)


@dataclass(frozen=True)
class Source:
    values: Tensor
    """[B, S] ids, or the features [B, S, D] of a photo's regions."""
    mask: Tensor
    """[B, S], false on the padding."""

    @classmethod
    def of_ids(cls, rows: Iterable[Sequence[int]]) -> Self:
        ids = pad(rows, -1)
        return cls(ids.clamp(min=0), ids >= 0)

    @classmethod
    def of_features(cls, rows: Sequence[Any]) -> Self:
        features = torch.from_numpy(np.stack(rows)).float()
        return cls(features, torch.ones(features.shape[:2], dtype=torch.bool))

    def to(self, device: torch.device) -> "Source":
        return Source(self.values.to(device), self.mask.to(device))


@dataclass(frozen=True)
class Batch:
    source: Source
    labels: Tensor
    """[B, T]: each reference with its end token, then `IGNORE`."""
    all_references: Tensor | None = None
    """`references`, where any source has more than one."""

    @property
    def references(self) -> Tensor:
        """[B, R, T']: all that are known for each source, the labels among them. Spare rows are `IGNORE`."""
        return self.labels[:, None] if self.all_references is None else self.all_references

    def to(self, device: torch.device) -> "Batch":
        references = None if self.all_references is None else self.all_references.to(device)
        return Batch(self.source.to(device), self.labels.to(device), references)


@dataclass(frozen=True)
class Hypothesis:
    """One output of a search."""

    tokens: tuple[int, ...]
    """Without the prompt and the end token."""
    score: float
    """What the search ranked it by: the sum of `terms`."""
    log_prob: float
    """At the search's temperature, the end token included."""
    terms: Mapping[str, float] = field(default_factory=dict)
    cut: bool = False
    """It reached the length limit without an end token."""

    def ended_by(self, end: int) -> tuple[int, ...]:
        """The tokens that were generated: with the `end` token, unless it was cut."""
        return self.tokens if self.cut else (*self.tokens, end)


def pad_n_best(count: int, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The first `count`. Where a search found fewer, the last is repeated."""
    return [hypotheses[min(rank, len(hypotheses) - 1)] for rank in range(count)]


class State(Protocol):
    """Encoded sources, each with the prefixes that the decoder has read so far."""

    @property
    def lengths(self) -> Tensor:
        """[B]: tokens in each source, without any task prefix; for a photo, the usual length of a caption."""

    @property
    def summary(self) -> Tensor:
        """[B, D]: each source as one vector."""

    @property
    def selects_cheaply(self) -> bool:
        """Whether `select` copies so little that a search should drop each source as soon as it ends."""

    def select(self, rows: Tensor) -> Self:
        """A state of its own with these sources, which may repeat."""


@runtime_checkable
class JoinableState(State, Protocol):
    def join(self, newcomers: Self) -> Self:
        """These sources, and then those of a state without nodes. Neither may be used again."""


class Model(Protocol):
    tokens: Tokens

    @property
    def output_layer(self) -> tuple[Tensor, Tensor] | None:
        """The weight [V, D] and bias [V] of `head`, if it is one product. Losses then never hold the logits."""

    def start(self, source: Source) -> State:
        """Encode each source once."""

    def embed(self, tokens: Tensor) -> Tensor:
        """Ids [B, N], or distributions [B, N, V] as soft tokens, to inputs [B, N, D]."""

    def extend(
        self, state: Any, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        """Append N nodes to each source's prefixes, and return their hidden states [B, N, D].

        Without `parents`, the nodes continue a chain, and gradients flow. With `parents` [B, N],
        each hangs from an earlier node (numbered in order of arrival) or from `ROOT`, and no
        gradient is kept. One state grows in only one of the two ways. Where `live` [B, N] is false, a node
        of a tree only takes up its number: it gets no children and its result is not read, so it may be skipped.
        """

    def head(self, hidden: Tensor) -> Tensor:
        """Hidden states [..., D] to logits [..., V]."""


@dataclass(frozen=True)
class Gaussian:
    mean: Tensor
    deviation: Tensor

    def select(self, rows: Tensor | slice) -> "Gaussian":
        return Gaussian(self.mean[rows], self.deviation[rows])


class LengthPredictor(Protocol):
    """Beliefs about how many tokens a whole output will have, its end token included."""

    @property
    def threshold(self) -> float:
        """A cross-entropy between the two beliefs that few of the model's own prefixes exceed."""

    def from_source(self, state: State) -> Gaussian:
        """[B], before anything is decoded."""

    def from_prefix(self, hidden: Tensor, embedded: Tensor, lengths: Tensor, expected: Tensor) -> Gaussian:
        """[B, N, K], for K children of each of N nodes.

        Takes the nodes' `hidden` states [B, N, D], the children's `embedded` tokens [B, N, K, D]
        and `lengths` [B, N, K], and the mean of `from_source` [B].
        """
