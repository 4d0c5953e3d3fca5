"""How much of a run's minutes is kept for what follows training."""

import math
from dataclasses import dataclass

from bleuprint.recipes.schema import Recipe
from bleuprint.training.budget import Clock

OVERHEAD_SHARE = 0.1
"""Of a run, for validating, saving and tuning together."""

_MOST_TUNING_SHARE = 0.05
_REPORT_SHARE, _MOST_REPORT_SECONDS = 0.04, 600
_SPARE_SHARE, _MOST_SPARE_SECONDS = 0.1, 10  # for starting Python and for the last save


@dataclass(frozen=True)
class Schedule:
    """All in seconds."""

    clock: Clock
    whole: float
    tuning: float
    report: float
    spare: float

    @classmethod
    def of(cls, recipe: Recipe, clock: Clock, with_memory: bool) -> "Schedule":
        whole = 60 * (recipe.minutes or math.inf)
        report = min(_MOST_REPORT_SECONDS, _REPORT_SHARE * whole)
        return cls(
            clock,
            whole,
            tuning=min(60 * recipe.tuning.minutes, _MOST_TUNING_SHARE * whole),
            report=2 * report if with_memory else report,
            spare=min(_MOST_SPARE_SECONDS, _SPARE_SHARE * whole),
        )

    @property
    def after_training(self) -> float:
        return self.tuning + self.report + self.spare

    @property
    def validation_share(self) -> float:
        return OVERHEAD_SHARE - self.tuning / self.whole

    def left(self) -> float:
        return self.whole - self.spare - self.clock()

    def left_for_tuning(self) -> float:
        if math.isinf(self.whole):
            return min(self.tuning, _MOST_TUNING_SHARE * self.clock())
        return min(self.tuning, self.left() - self.report)
