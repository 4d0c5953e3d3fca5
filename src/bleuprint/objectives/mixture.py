"""Objectives made of others, and of plain functions."""

from collections.abc import Callable

import torch
from torch import Tensor

from bleuprint.objectives.base import Objective, Step, Sums

LossFunction = Callable[[Tensor, Tensor], Tensor]
"""Takes logits [B, T, V] with the references fed, and labels [B, T]; returns the batch's loss."""


class Mixture:
    """A weighted sum of `parts`, objectives or loss functions: `Mixture((1.0, Debleu()), (0.1, CrossEntropy()))`."""

    def __init__(self, *parts: tuple[float, Objective | LossFunction]) -> None:
        self.parts = [(weight, as_objective(part)) for weight, part in parts]

    def sums(self, step: Step) -> Sums:
        return {
            f"{index}/{name}": value
            for index, (_, part) in enumerate(self.parts)
            for name, value in part.sums(step).items()
        }

    def loss(self, sums: Sums) -> Tensor:
        by_part: list[dict[str, Tensor]] = [{} for _ in self.parts]
        for key, value in sums.items():
            index, name = key.split("/", 1)
            by_part[int(index)][name] = value
        losses = [weight * part.loss(sums) for (weight, part), sums in zip(self.parts, by_part, strict=True)]
        return torch.stack(losses).sum()


class _MeanOfFunction:
    """A loss function's value, weighted by the sentences in its batch."""

    def __init__(self, function: LossFunction) -> None:
        self.function = function

    def sums(self, step: Step) -> Sums:
        labels = step.batch.labels
        count = len(labels)
        return {"loss": self.function(step.logits, labels) * count, "sentences": labels.new_tensor(count)}

    def loss(self, sums: Sums) -> Tensor:
        return sums["loss"] / sums["sentences"]


def as_objective(objective: Objective | LossFunction) -> Objective:
    return objective if isinstance(objective, Objective) else _MeanOfFunction(objective)
