"""DEBLEU as a training objective: a feed, a teacher mask, and the loss of `losses/debleu.py`."""

from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator
from torch import Tensor

from bleuprint.interface import IGNORE
from bleuprint.losses.debleu import PAPER_WEIGHTS, log_counts, loss_from_counts
from bleuprint.losses.log_probs import log_probs_at
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.rollout import Feed, roll_out, run_on, teacher_mask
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
    references: Literal["one", "all"] = "all"
    """Whose n-grams count, where a source has several: the label's alone, or any, clipped as BLEU clips."""

    length: Literal["reference", "own"] = "reference"

    @field_validator("order_weights")
    @classmethod
    def _weighs_something(cls, weights: tuple[float, ...]) -> tuple[float, ...]:
        if sum(weights) == 0:
            raise ValueError("at least one order needs a weight above 0")
        return weights

    def sums(self, step: Step) -> Sums:
        if self.length == "own":
            return self._at_own_length(step)
        labels = step.batch.labels
        given = teacher_mask(self.mask, labels.shape[1]).to(labels.device)
        logits = roll_out(step, self.feed, given, self.temperature)
        references = step.batch.references if self.references == "all" else None
        orders = len(self.order_weights)
        log_matches, slots = log_counts(logits, labels, orders, IGNORE, given, self.overhang, references)
        # Sums must leave the logarithm to add up; float64 has room for the smallest of them.
        return {"matches": log_matches.double().exp().sum(0), "slots": slots.sum(0)}

    def _at_own_length(self, step: Step) -> Sums:
        references = step.batch.references if self.references == "all" else step.batch.labels[:, None]
        lengths, end = (references != IGNORE).sum(2), step.model.tokens.end
        count = int(lengths.amax(1).float().median()) + 2
        logits = run_on(step, self.feed, count, self.temperature)
        anything = references.new_zeros(len(logits), count)
        ending = log_probs_at(logits, anything[..., None] + end)[..., 0]
        going_on = torch.log1p(-ending.exp().clamp(max=1 - 1e-6))
        log_alive = going_on.cumsum(1) - going_on
        orders = len(self.order_weights)
        log_matches, _ = log_counts(logits, anything, orders, IGNORE, None, False, references, log_alive)
        slots = torch.stack([log_alive[:, n:].exp().sum(1) for n in range(orders)], dim=1)
        distances = (lengths - slots[:, :1].detach()).abs().masked_fill(lengths == 0, torch.inf)
        nearest = lengths.gather(1, distances.argmin(1, keepdim=True))
        return {"matches": log_matches.double().exp().sum(0), "slots": slots.sum(0), "wanted": nearest.sum()}

    def loss(self, sums: Sums) -> Tensor:
        log_matches = sums["matches"].clamp(min=torch.finfo(torch.float64).tiny).log()
        loss = loss_from_counts(log_matches, sums["slots"], self.order_weights).float()
        if "wanted" in sums:
            loss = loss + sum(self.order_weights) * (sums["wanted"] / sums["slots"][0] - 1).relu()
        return loss
