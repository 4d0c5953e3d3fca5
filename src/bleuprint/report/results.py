"""What a report is made from: a run's log, and its phases' outputs on held-out data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from bleuprint.metrics import METRICS
from bleuprint.metrics.base import Statistics
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.rewards import Rewards
from bleuprint.metrics.scoring import Reward, Scoring
from bleuprint.metrics.significance import interval, p_value

SEARCHES = {"greedy": "greedy decoding", "beam": "beam search", "sqd": "single-queue decoding"}
"""At their default settings, so that phases meet on equal terms."""

TUNED = {"beam": "tuned beam", "sqd": "tuned sqd"}
"""In a comparison, what a search is called once it has been tuned for its branch."""

OWN = "own"
"""The search that the kept model ships with."""


class Estimate(NamedTuple):
    """One output's score with its interval, and how it stands against a baseline's."""

    score: float
    low: float
    high: float
    gain: float | None = None
    p: float | None = None


class Comparison(NamedTuple):
    """Two outputs for the same sources."""

    before: float
    after: float
    p: float
    gains: NDArray[np.float64]
    """For each source, by the metric's form for one sentence."""

    @property
    def better(self) -> int:
        return int((self.gains > 0).sum())

    @property
    def worse(self) -> int:
        return int((self.gains < 0).sum())


class Takeovers(TypedDict):
    """Of the outputs whose nearest match says something else than their reference."""

    sentences: int
    taken: int
    """Those that have the match's differing words."""
    unflagged: int
    """Those among them that have no finding."""
    alone: int
    """Those that have these words without the memory."""


class MemoryOutputs(TypedDict):
    """The kept model's, with the run's memory."""

    search: str
    texts: list[str]
    bands: list[str]
    """Of each source's similarity to its nearest match."""
    takeovers: NotRequired[Takeovers]


class Confidences(TypedDict):
    """Of the kept model's outputs with one search."""

    search: str
    values: list[float]


@dataclass
class Outputs:
    """`outputs.json` in a run folder."""

    split: str
    """One of "test", "valid", or "held back": validation data that chose nothing."""
    photos: bool
    tokenize: str
    lowercase: bool
    own_search: str
    sources: list[str]
    references: list[list[str]]
    texts: dict[str, dict[str, list[str]]]
    """By phase and search."""
    metric: str
    findings: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    """By phase and search: how many outputs have a finding of each kind, and of "any"."""
    memory: MemoryOutputs | None = None
    confidence: Confidences | None = None
    other_metrics: list[str] = field(default_factory=list)
    custom_scores: list[dict[str, float]] = field(default_factory=list)
    """For each source, what a program's own metric gave each output. A report is made without that program."""

    def remember_scores(self, function: Reward | None) -> None:
        if function is None:
            return
        metric = METRICS["custom"](self.references, Scoring(function=function))
        self.custom_scores = [{} for _ in self.sources]
        every = [texts for by_search in self.texts.values() for texts in by_search.values()]
        if self.memory:
            every.append(self.memory["texts"])
        for texts in every:
            for scores, text, (score, _) in zip(
                self.custom_scores, texts, metric.statistics(texts), strict=True
            ):
                scores[text] = float(score)

    @property
    def scoring(self) -> Scoring:
        def remembered(texts: Sequence[str], _: object) -> list[float]:
            return [scores[text] for scores, text in zip(self.custom_scores, texts, strict=True)]

        return Scoring(self.tokenize, self.lowercase, remembered)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.references, self.scoring, ["bleu", self.metric, *self.other_metrics])

    @property
    def described(self) -> str:
        split = {"test": "test", "valid": "validation", "held back": "held-back"}[self.split]
        return f"{len(self.sources):,} {split} {'photos' if self.photos else 'sentences'}"

    def statistics(self, texts: Sequence[str]) -> Statistics:
        return self.scorer.metrics[self.metric].statistics(texts)

    def score(self, rows: Statistics) -> float:
        return self.scorer.metrics[self.metric].score(rows.sum(0))

    def estimate(
        self, texts: Sequence[str], baseline: Sequence[str] | None = None, name: str | None = None
    ) -> Estimate:
        """By the run's metric, or the one of this `name`."""
        metric = self.scorer.metrics[name or self.metric]
        rows = metric.statistics(texts)
        alone = Estimate(metric.score(rows.sum(0)), *interval(metric, rows))
        if baseline is None or baseline is texts:
            return alone
        other = metric.statistics(baseline)
        return alone._replace(gain=alone.score - metric.score(other.sum(0)), p=p_value(metric, rows, other))

    def compare(self, before: Sequence[str], after: Sequence[str]) -> Comparison:
        old, new = self.statistics(before), self.statistics(after)
        p = p_value(self.scorer.metrics[self.metric], new, old)
        return Comparison(self.score(old), self.score(new), p, self.gains(before, after))

    def gains(self, before: Sequence[str], after: Sequence[str]) -> NDArray[np.float64]:
        """For each source, by the metric's form for one sentence."""
        reward = getattr(Rewards(self.scoring), self.metric)
        new, old = (np.array(reward(texts, self.references), np.float64) for texts in (after, before))
        return 100 * (new - old)


@dataclass(frozen=True)
class RunResults:
    name: str
    log: Sequence[Mapping[str, Any]]
    recipe: str
    command: str
    """Repeats the run."""
    notes: Mapping[str, str]
    """For each phase, its objectives and mask in a few words."""
    parents: Mapping[str, str]
    """The phase that each branch or step of annealing started from. Others started from the best so far."""
    controls: Sequence[str]
    """The branches that only went on with cross-entropy."""
    outputs: Outputs | None
    validation_search: str = "greedy"
    branches: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    """In a comparison: for each branch and each seed, its phases."""

    @property
    def metric(self) -> str:
        """The one that chose the model."""
        return str(self.log[0]["metric"])

    @property
    def metric_title(self) -> str:
        return METRICS[self.metric].title

    def events(self, kind: str) -> list[Mapping[str, Any]]:
        return [event for event in self.log if event["event"] == kind]

    @property
    def best_scores(self) -> dict[str, float]:
        """Each phase's best, in order."""
        best: dict[str, float] = {}
        for event in self.events("validation"):
            best[event["phase"]] = max(event[self.metric], best.get(event["phase"], -math.inf))
        return best

    @property
    def kept(self) -> str:
        return max(self.best_scores, key=self.best_scores.__getitem__)

    @cached_property
    def started_from(self) -> dict[str, str]:
        """For each phase but the first."""
        scores, found = self.best_scores, {}
        phases = list(scores)
        for place, phase in enumerate(phases[1:], start=1):
            parent = self.parents.get(phase)
            found[phase] = parent if parent in scores else max(phases[:place], key=scores.__getitem__)
        return found

    def lineage(self, phase: str) -> list[str]:
        """The phases that made this one's model, in order, with itself."""
        return [*self.lineage(self.started_from[phase]), phase] if phase in self.started_from else [phase]

    @property
    def control(self) -> str | None:
        return next((name for name in self.controls if name in self.best_scores), None)

    @property
    def rivals(self) -> list[str]:
        """The phases to test against the control."""
        before = self.lineage(self.control) if self.control else self.best_scores
        return [phase for phase in self.best_scores if phase not in before]

    @property
    def baseline(self) -> str:
        """The starting model, or else the control, or else the first phase."""
        return "start" if "start" in self.best_scores else self.control or next(iter(self.best_scores))

    @property
    def challenger(self) -> str | None:
        """The best of the other phases on validation data."""
        others = {name: score for name, score in self.best_scores.items() if name != self.baseline}
        return max(others, key=others.__getitem__, default=None)

    @property
    def search(self) -> str:
        """The strongest that was run on every phase."""
        assert self.outputs is not None
        every = self.outputs.texts.values()
        return next(search for search in reversed(SEARCHES) if all(search in texts for texts in every))

    def texts(self, phase: str) -> list[str]:
        assert self.outputs is not None
        return self.outputs.texts[phase][self.search]

    def compare(self, before: str, after: str) -> Comparison:
        """Two phases. The verdict and the tables ask for the same pairs, and a paired test is slow."""
        assert self.outputs is not None
        if (before, after) not in self._compared:
            self._compared[before, after] = self.outputs.compare(self.texts(before), self.texts(after))
        return self._compared[before, after]

    @cached_property
    def _compared(self) -> dict[tuple[str, str], Comparison]:
        return {}
