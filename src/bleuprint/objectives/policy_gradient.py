"""Policy gradient: the DEBLEU paper's baseline (its Eq. 6 and section 4.1).

The baseline is the mean reward of a source's samples, or the greedy output's (self-critical training,
Rennie et al. 2017). Cost: a sampling pass and a parallel pass, each over `samples` outputs per source.
"""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator
from torch import Tensor

from bleuprint.metrics import TrainingMetric
from bleuprint.metrics.scoring import Reward
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.outputs import find_outputs, log_probs_of, rewards_of
from bleuprint.search import Greedy, Sample
from bleuprint.settings import Settings


class PolicyGradient(Settings):
    """REINFORCE on `samples` outputs per source, each weighted by its `reward` less the `baseline`.

    `reward` names a metric, or is a `fn(hypotheses, references)`.
    """

    samples: PositiveInt = 5
    reward: TrainingMetric | Reward = "bleu"
    baseline: Literal["mean", "greedy"] = "mean"

    @model_validator(mode="after")
    def _has_a_baseline(self) -> Self:
        if self.baseline == "mean" and self.samples < 2:
            raise ValueError("the mean as a baseline needs at least 2 samples")
        return self

    def sums(self, step: Step) -> Sums:
        drawn = find_outputs(step, Sample(n_best=self.samples, seed=None))
        rewards = rewards_of(step, drawn, self.reward)
        if self.baseline == "greedy":
            baseline = rewards_of(step, find_outputs(step, Greedy()), self.reward)
        else:
            baseline = rewards.mean(1, keepdim=True)
        gain = ((rewards - baseline) * log_probs_of(step, drawn)).sum()
        return {"gain": gain, "samples": step.batch.labels.new_tensor(rewards.numel())}

    def loss(self, sums: Sums) -> Tensor:
        return -sums["gain"] / sums["samples"]
