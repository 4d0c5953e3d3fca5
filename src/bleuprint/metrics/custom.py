"""A program's own metric: the mean of what its function gives each sentence."""

from collections.abc import Sequence

import numpy as np

from bleuprint.errors import BleuprintError
from bleuprint.metrics.base import Metric, Statistics


class Custom(Metric):
    title = "custom score"

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        if self.scoring.function is None:
            raise BleuprintError(
                "the metric custom is a program's own function; pass it as metric=, or name another metric"
            )
        values = np.array(list(self.scoring.function(list(hypotheses), self.references)), dtype=float)
        if values.shape != (len(hypotheses),) or not np.isfinite(values).all():
            raise BleuprintError(
                f"metric= must return one finite number for each of its {len(hypotheses):,} outputs"
            )
        return np.stack([values, np.ones_like(values)], axis=1)
