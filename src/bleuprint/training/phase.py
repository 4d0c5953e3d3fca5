"""The settings of one phase of training, and of the run around it."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from bleuprint.settings import Settings


class Phase(Settings):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")
    share: PositiveFloat = 1.0
    """Of the run's minutes and steps, against the shares of the phases still to come."""
    branch_from: str | None = None
    """An earlier phase to start from, in place of the best so far. Branches from one phase get equal budgets."""
    annealing: bool = False
    """Go on from the phase before, even if an earlier one is better: a step of the DEBLEU paper's annealing."""
    batch_tokens: PositiveInt = 1500
    accumulate: PositiveInt = 1
    """Batches per update, on each process."""
    learning_rate: PositiveFloat = 1e-3
    relative_rate: bool = False
    """Multiply each tensor's rate by the root mean square of its weights, as Adafactor does (Shazeer and Stern 2018)."""
    warmup_steps: NonNegativeInt = 0
    warmup_share: float | None = Field(None, gt=0, le=1)
    """The part of the phase's minutes or steps by which the warm-up ends at the latest."""
    cooldown: float = Field(0.0, ge=0, le=1)
    """The last part of the phase's minutes or steps, over which the rate falls towards 0."""
    decay: float = Field(1.0, gt=0, le=1)
    """Multiplies the rate after each validation that is no better."""
    min_learning_rate: NonNegativeFloat = 0.0
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat = 5.0
    dropout: float | None = Field(None, ge=0, lt=1)
    """In place of the model's own."""
    dropout_from_pass: PositiveInt = 1
    """Over the training data. Dropout guards against learning pairs by heart, which takes seeing them twice."""
    vocabulary: Literal["all", "used"] = "all"
    """With "used", the losses' softmax leaves out the tokens that the training data lacks."""
    average: float = Field(0.995, ge=0, lt=1)
    """Decay of the moving average of the weights, which is what is validated and saved."""
    validate_every: PositiveInt = 500
    patience: PositiveInt = 5
    """Validations in a row without a better score that end the phase."""

    def rate(self, step: int, stalls: int, progress: float) -> float:
        """For a step counted from 0, after `stalls` in all, with `progress` of the budget spent."""
        rate = max(self.learning_rate * self.decay**stalls, min(self.min_learning_rate, self.learning_rate))
        warming = min(1, (step + 1) / (self.warmup_steps + 1))
        if self.warmup_share:
            warming = max(warming, min(1, progress / self.warmup_share))
        cooling = min(1, max(0, 1 - progress) / self.cooldown) if self.cooldown else 1
        return rate * warming * cooling


class TrainingSettings(Settings):
    seed: NonNegativeInt = 1
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the training passes. "auto" takes bfloat16 where the device has instructions for it."""
