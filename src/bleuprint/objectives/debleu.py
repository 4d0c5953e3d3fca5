"""DEBLEU as a training objective: a feed, a teacher mask, and the loss of `losses/debleu.py`."""

from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator
from torch import Tensor

from bleuprint.interface import IGNORE
from bleuprint.losses.debleu import PAPER_WEIGHTS, log_counts, loss_from_counts
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.rollout import Feed, roll_out, teacher_mask
from bleuprint.settings import Settings


class Debleu(Settings):
    feed: Feed = "reference"
    mask: str = Field("1:0", pattern=r"^[1-9]\d*:\d+$")
    """`u:m`: u positions by the model, then m by the reference, and so on."""
    order_weights: tuple[NonNegativeFloat, ...] = PAPER_WEIGHTS
    overhang: bool = True
    """Count n-grams that run past the end too. The paper does not, and its end token is weak."""
    temperature: PositiveFloat = 1.0
    """Of the softmax that makes a soft or Gumbel token."""
    top_k: PositiveInt | None = None
    """A soft or Gumbel token mixes only this many of the likeliest, which is faster."""
    references: Literal["one", "all"] = "all"
    """Whose n-grams count, where a source has several: the label's alone, or any, clipped as BLEU clips."""

    @field_validator("order_weights")
    @classmethod
    def _weighs_something(cls, weights: tuple[float, ...]) -> tuple[float, ...]:
        if sum(weights) == 0:
            raise ValueError("at least one order needs a weight above 0")
        return weights

    def sums(self, step: Step) -> Sums:
        labels = step.batch.labels
        given = teacher_mask(self.mask, labels.shape[1]).to(labels.device)
        softmax = roll_out(step, self.feed, given, self.temperature, self.top_k)
        references = step.batch.references if self.references == "all" else None
        orders = len(self.order_weights)
        log_matches, slots = log_counts(softmax, labels, orders, IGNORE, given, self.overhang, references)
        # Sums must leave the logarithm to add up; float64 has room for the smallest of them.
        return {"matches": log_matches.double().exp().sum(0), "slots": slots.sum(0)}

    def loss(self, sums: Sums) -> Tensor:
        log_matches = sums["matches"].clamp(min=torch.finfo(torch.float64).tiny).log()
        return loss_from_counts(log_matches, sums["slots"], self.order_weights).float()
