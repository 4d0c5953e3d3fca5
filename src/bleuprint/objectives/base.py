"""The objective interface.

An objective comes in two halves. `sums` returns numbers that add up over sentences, and `loss`
turns their total into the loss. A batch can then be split over accumulation steps or processes
and still give the gradient of the whole, even where the loss is no mean over sentences.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from bleuprint.interface import IGNORE, Batch, Detokenize, Model, State
from bleuprint.losses.softmax import FactoredSoftmax, LogitSoftmax, OutputLayer, Softmax
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives.training_data import TrainingData

Sums = Mapping[str, Tensor]


@dataclass
class Step:
    """A `model` and a `batch`, with `detokenize` for its ids. Mixed objectives share what it has computed."""

    model: Model
    batch: Batch
    detokenize: Detokenize
    rewards: Rewards = field(default_factory=Rewards)
    data: TrainingData = field(default_factory=TrainingData)

    def start(self, copies: int = 1) -> State:
        """A fresh state with each source `copies` times in a row. The encoder runs once per step."""
        rows = torch.arange(len(self.batch.labels), device=self.batch.labels.device)
        return self._encoded.select(rows.repeat_interleave(copies))

    @cached_property
    def logits(self) -> Tensor:
        """[B, T, V] with the references fed, aligned with the labels."""
        return self.model.head(self.hidden)

    @cached_property
    def softmax(self) -> Softmax:
        """Of `logits`, without making them if the model allows."""
        return self.softmax_after(self.hidden)

    def softmax_after(self, hidden: Tensor) -> Softmax:
        return softmax_of(self.model, hidden, self.batch.labels, self.data.vocabulary)

    @cached_property
    def hidden(self) -> Tensor:
        """[B, T, D] with the references fed."""
        return forced_hidden(self.model, self.start(), self.batch.labels)

    @cached_property
    def references(self) -> list[list[str]]:
        """Each source's references, as text."""
        sources = ([row[row != IGNORE].tolist() for row in rows] for rows in self.batch.references.cpu())
        return [[self.detokenize(ids[:-1]) for ids in rows if ids] for rows in sources]

    @cached_property
    def _encoded(self) -> State:
        return self.model.start(self.batch.source)


@runtime_checkable
class Objective(Protocol):
    def sums(self, step: Step) -> Sums:
        """Named tensors that add up over the sentences of `step`."""

    def loss(self, sums: Sums) -> Tensor:
        """The loss of a whole batch, from the total of its parts' `sums`."""


class Criterion(nn.Module):
    """A network with its objective, as the one module that autocast and gradient hooks wrap."""

    def __init__(
        self,
        model: Model,
        objective: Objective,
        detokenize: Detokenize,
        rewards: Rewards,
        data: TrainingData | None = None,
    ) -> None:
        super().__init__()
        self.model, self.objective, self.detokenize, self.rewards = model, objective, detokenize, rewards
        self.data = data or TrainingData()
        self.autocast: Callable[[], AbstractContextManager[object]] = nullcontext

    def forward(self, batch: Batch) -> Sums:
        with self.autocast():
            return self.objective.sums(Step(self.model, batch, self.detokenize, self.rewards, self.data))

    def loss(self, sums: Sums) -> Tensor:
        return self.objective.loss(sums)

    @property
    def latest_parts(self) -> Mapping[str, Tensor]:
        """Of the last loss, if the objective is a mixture with names."""
        return getattr(self.objective, "latest_parts", {})


def as_inputs(model: Model, labels: Tensor) -> Tensor:
    """`labels` [B, T] with a real id in place of the padding, which no loss reads."""
    return labels.masked_fill(labels == IGNORE, model.tokens.end)


def prompt_for(model: Model, labels: Tensor) -> Tensor:
    """[B, P]: what the decoder reads before it predicts the first label."""
    return labels.new_tensor(model.tokens.prompt).expand(len(labels), -1)


def forced_hidden(model: Model, state: State, labels: Tensor) -> Tensor:
    """Teacher forcing: hidden states [B, T, D] that predict `labels` [B, T], in one pass."""
    inputs = torch.cat([prompt_for(model, labels), as_inputs(model, labels)[:, :-1]], dim=1)
    return model.extend(state, model.embed(inputs))[:, len(model.tokens.forced) :]


def softmax_of(model: Model, hidden: Tensor, labels: Tensor, vocabulary: Tensor | None = None) -> Softmax:
    """The distributions after `hidden` [B, T, D], wherever there is a label."""
    if layer := model.output_layer:
        return FactoredSoftmax(OutputLayer(*layer), hidden, labels != IGNORE, vocabulary)
    return LogitSoftmax(model.head(hidden))


def forced_log_probs(model: Model, state: State, labels: Tensor) -> Tensor:
    """[B]: of each row of `labels` [B, T] as a whole."""
    log_probs = softmax_of(model, forced_hidden(model, state, labels), labels).of(as_inputs(model, labels))
    return log_probs.masked_fill(labels == IGNORE, 0).sum(1)
