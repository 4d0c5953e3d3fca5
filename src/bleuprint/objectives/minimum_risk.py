"""Minimum risk training: the expected cost over a few candidates, with their probabilities renormalized.

Source: Shen et al. 2016; the loss called "Risk" in Edunov et al. 2018, whose log-probabilities per
token are used here. Cost: a search and a parallel pass, each over `candidates` outputs per source.
"""

from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from bleuprint.metrics.rewards import Reward, RewardName
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.outputs import find_outputs, log_probs_of, rewards_of
from bleuprint.search import Beam, Sample
from bleuprint.settings import Settings


class MinimumRisk(Settings):
    candidates: int = Field(5, ge=2)
    search: Literal["beam", "sample"] = "beam"
    reward: RewardName | Reward = "bleu"
    """Or your own `fn(hypotheses, references)`. A candidate costs 1 less its reward."""
    sharpness: PositiveFloat = 1.0
    """Multiplies the log-probabilities per token before they are renormalized."""

    def sums(self, step: Step) -> Sums:
        count, labels = self.candidates, step.batch.labels
        search = (
            Beam(beam_size=count, n_best=count) if self.search == "beam" else Sample(n_best=count, seed=None)
        )
        found = find_outputs(step, search)
        lengths = labels.new_tensor([[len(each.tokens) + (not each.cut) for each in own] for own in found])
        tokens = [[each.tokens for each in own] for own in found]
        repeated = labels.new_tensor(
            [[each in own[:place] for place, each in enumerate(own)] for own in tokens]
        )
        scores = self.sharpness * log_probs_of(step, found) / lengths
        shares = scores.masked_fill(repeated.bool(), -torch.inf).softmax(1)
        risk = (shares * (1 - rewards_of(step, found, self.reward))).sum()
        return {"risk": risk, "sentences": labels.new_tensor(len(labels))}

    def loss(self, sums: Sums) -> Tensor:
        return sums["risk"] / sums["sentences"]
