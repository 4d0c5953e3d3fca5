"""Sharing a run's minutes and steps among its phases."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass


class Clock:
    """Seconds that a run has taken, over all the times that it was started."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def add(self, seconds: float) -> None:
        self._started -= seconds

    def __call__(self) -> float:
        return time.monotonic() - self._started


@dataclass(frozen=True)
class Budget:
    seconds: float = math.inf
    steps: float = math.inf

    def after(self, seconds: float, steps: int) -> "Budget":
        return Budget(self.seconds - seconds, self.steps - steps)

    def part(self, share: float, shares: Sequence[float]) -> "Budget":
        """For one of the phases still to come, which have these `shares`. Each gets a step, if there are enough."""
        part = share / sum(shares)
        steps = self.steps
        if math.isfinite(steps):
            steps = min(steps, max(1, min(round(steps * part), steps - len(shares) + 1)))
        return Budget(self.seconds * part, steps)

    def spent(self, seconds: float, steps: int) -> float:
        """The fraction used of whichever limit is nearer; 0 without limits."""
        if self.seconds <= 0 or self.steps <= 0:
            return 1.0
        return max(seconds / self.seconds, steps / self.steps)
