"""Objectives made of others, and of plain functions."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from bleuprint.objectives.base import Objective, Step, Sums

LossFunction = Callable[[Tensor, Tensor], Tensor]
"""Takes logits [B, T, V] with the references fed, and labels [B, T]; returns the batch's loss."""


class Mixture:
    """A weighted sum of `parts`, objectives or loss functions: `Mixture((1.0, Debleu()), (0.1, CrossEntropy()))`."""

    def __init__(self, *parts: tuple[float, Objective | LossFunction], names: Sequence[str] = ()) -> None:
        self.parts, self._names = [(weight, as_objective(part)) for weight, part in parts], names
        self.latest_parts: dict[str, Tensor] = {}
        """By their `names`: the parts' own losses in the last batch."""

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
        losses = [part.loss(sums) for (_, part), sums in zip(self.parts, by_part, strict=True)]
        self.latest_parts = {name: loss.detach() for name, loss in zip(self._names, losses, strict=False)}
        return torch.stack(
            [weight * loss for (weight, _), loss in zip(self.parts, losses, strict=True)]
        ).sum()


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
