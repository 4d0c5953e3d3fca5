"""Minimum risk training: the expected cost over a few candidates, with their probabilities renormalized.

Source: Shen et al. 2016; the loss called "Risk" in Edunov et al. 2018, whose log-probabilities per
token are used here. Cost: a search and a parallel pass, each over `candidates` outputs per source.
"""

from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from bleuprint.metrics import TrainingMetric
from bleuprint.metrics.scoring import Reward
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.outputs import find_outputs, log_probs_of, rewards_of
from bleuprint.search import Beam, Sample
from bleuprint.settings import Settings


class MinimumRisk(Settings):
    """The expected cost of `candidates` outputs of a `search`. Each costs 1 less its `reward`.

    `reward` names a metric, or is a `fn(hypotheses, references)`. `sharpness` multiplies the
    log-probabilities per token before they are renormalized.
    """

    candidates: int = Field(5, ge=2)
    search: Literal["beam", "sample"] = "beam"
    reward: TrainingMetric | Reward = "bleu"
    sharpness: PositiveFloat = 1.0

    def sums(self, step: Step) -> Sums:
        count, labels = self.candidates, step.batch.labels
        search = Beam(beam_size=count) if self.search == "beam" else Sample(seed=None)
        found = find_outputs(step, search.replace(n_best=count))
        rows = [[output.ended_by(step.model.tokens.end) for output in row] for row in found]
        lengths = labels.new_tensor([list(map(len, row)) for row in rows])
        repeated = labels.new_tensor([[ids in row[:rank] for rank, ids in enumerate(row)] for row in rows])
        scores = self.sharpness * log_probs_of(step, found) / lengths
        shares = scores.masked_fill(repeated.bool(), -torch.inf).softmax(1)
        risk = (shares * (1 - rewards_of(step, found, self.reward))).sum()
        return {"risk": risk, "sentences": labels.new_tensor(len(labels))}

    def loss(self, sums: Sums) -> Tensor:
        return sums["risk"] / sums["sentences"]
