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
    """Minus the logarithm of expected BLEU, with `order_weights` for the n-gram orders.

    The decoder reads `feed`: the reference, or its own output as a greedy, soft or Gumbel token. The
    last two mix the `top_k` likeliest tokens at a `temperature`. A `mask` of "u:m" leaves u positions to
    the model, then gives m from the reference. `overhang` also counts n-grams that run past the end, without
    which the end token is weak. `references` says whose n-grams count: the label's alone, or all, clipped.
    """

    feed: Feed = "reference"
    mask: str = Field("1:0", pattern=r"^[1-9]\d*:\d+$")
    order_weights: tuple[NonNegativeFloat, ...] = PAPER_WEIGHTS
    overhang: bool = True
    temperature: PositiveFloat = 1.0
    top_k: PositiveInt | None = None
    references: Literal["one", "all"] = "all"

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
        log_matches = log_matches.cpu() if log_matches.is_mps else log_matches  # Apple's GPUs have no float64
        return {"matches": log_matches.double().exp().sum(0), "slots": slots.sum(0)}

    def loss(self, sums: Sums) -> Tensor:
        log_matches = sums["matches"].clamp(min=torch.finfo(torch.float64).tiny).log()
        loss = loss_from_counts(log_matches, sums["slots"].to(log_matches.device), self.order_weights)
        return loss.float().to(sums["slots"].device)
