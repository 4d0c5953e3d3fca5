"""Cross-entropy per token, with label smoothing (Szegedy et al. 2016). One parallel pass.

With scheduled sampling (Bengio et al. 2015), some inputs are the model's own draws: T sequential steps.
"""

from pydantic import Field
from torch import Tensor

from bleuprint.interface import IGNORE
from bleuprint.objectives.base import Step, Sums, as_inputs
from bleuprint.objectives.rollout import scheduled_sampling
from bleuprint.settings import Settings


class CrossEntropy(Settings):
    """With `label_smoothing`. By the chance `scheduled_sampling`, the decoder reads a token that it drew."""

    label_smoothing: float = Field(0.1, ge=0, lt=1)
    scheduled_sampling: float = Field(0.0, ge=0, le=1)

    def sums(self, step: Step) -> Sums:
        labels = step.batch.labels
        real = labels != IGNORE
        softmax = scheduled_sampling(step, self.scheduled_sampling)
        log_probs = softmax.of(as_inputs(step.model, labels), self.label_smoothing)
        return {"log_prob": log_probs.masked_fill(~real, 0).sum(), "tokens": real.sum()}

    def loss(self, sums: Sums) -> Tensor:
        return -sums["log_prob"] / sums["tokens"]
