"""A corpus score is a function of statistics that add up over sentences.

So any part or resample of a corpus can be scored without reading its text again.
"""

from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bleuprint.errors import BleuprintError
from bleuprint.metrics.ngrams import Words
from bleuprint.metrics.scoring import References, Scoring

Statistics = NDArray[np.float64]


class CannotScoreError(BleuprintError):
    """One metric cannot be had. The message says why, and the others are still given."""


class Metric:
    """Scores outputs against one set of references, on the papers' 0-100 scale. By default, a mean of sentences."""

    title: ClassVar[str]
    lower_is_better: ClassVar[bool] = False
    by_sentence: ClassVar[bool] = True
    """Whether `statistics` has a row for each sentence, which intervals and paired tests need."""
    package: ClassVar[str] = "bleuprint"

    def __init__(self, references: References, scoring: Scoring) -> None:
        self.references, self.scoring = references, scoring

    def sentence(self, words: Words, references: Sequence[Words]) -> float:
        raise NotImplementedError

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        pairs = zip(map(self.scoring.words, hypotheses), self.reference_words, strict=True)
        return np.array([(self.sentence(*pair), 1) for pair in pairs])

    def score(self, totals: Statistics) -> float:
        """Of a sum of rows."""
        return float(100 * totals[0] / totals[1])

    def caveat(self) -> str | None:
        """Why, on these references, a score says nothing of quality."""
        return None

    def signature(self) -> str:
        counts = set(map(len, self.references))
        case = "lc" if self.scoring.lowercase or self.scoring.tokenize == "coco" else "mixed"
        count = counts.pop() if len(counts) == 1 else "var"
        return f"nrefs:{count}|case:{case}|tok:{self.scoring.tokenize}|{self.package}:{version(self.package)}"

    @cached_property
    def reference_words(self) -> list[list[list[str]]]:
        return [list(map(self.scoring.words, texts)) for texts in self.references]


class Custom(Metric):
    """A program's own metric: the mean of what its function gives each sentence."""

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
