"""Cross-entropy per token, with label smoothing (Szegedy et al. 2016). One parallel pass."""

from pydantic import Field
from torch import Tensor

from bleuprint.interface import IGNORE
from bleuprint.losses.log_probs import smoothed_log_probs
from bleuprint.objectives.base import Step, Sums, as_inputs
from bleuprint.settings import Settings


class CrossEntropy(Settings):
    label_smoothing: float = Field(0.1, ge=0, lt=1)

    def sums(self, step: Step) -> Sums:
        labels = step.batch.labels
        real = labels != IGNORE
        log_probs = smoothed_log_probs(step.logits, as_inputs(step.model, labels), self.label_smoothing)
        return {"log_prob": log_probs.masked_fill(~real, 0).sum(), "tokens": real.sum()}

    def loss(self, sums: Sums) -> Tensor:
        return -sums["log_prob"] / sums["tokens"]
