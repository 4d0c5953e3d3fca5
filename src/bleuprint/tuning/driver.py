"""Tuning the search of any model, for one of two goals: the best score, or the least time at an equal score.

`tuner.py` sets the problem for a model of ours, and `hf/tuning.py` for a user's own.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from bleuprint.errors import BleuprintError, unknown
from bleuprint.metrics import METRICS
from bleuprint.metrics.corpus import selection_metric
from bleuprint.metrics.scoring import Scoring
from bleuprint.models.length import LengthHeads
from bleuprint.search import Beam, Sqd
from bleuprint.tuning.dev_set import DevSet, EncodedBatch
from bleuprint.tuning.spaces import BEAM, sqd_space
from bleuprint.tuning.speed import Variant, find_precision, find_pruning, with_best_exponent
from bleuprint.tuning.study import Tuned, as_beam_search, tune_search

_PREDICTORS_SHARE, _MOST_PREDICTOR_SECONDS = 0.2, 60
_TIMING_SHARE, _PRECISION_SHARE = 0.08, 0.15

Show = Callable[[float, str], None]
"""Takes the fraction done and a status."""


@dataclass(frozen=True)
class Problem:
    """All that tuning needs of a model."""

    trials: Sequence[EncodedBatch]
    checks: Sequence[EncodedBatch]
    """The sentences on which settings are tried, and those on which the winner is checked."""
    scoring: Scoring
    preferred_metric: str
    searches: Mapping[str, Beam]
    """By name, with their present settings."""
    default: str
    fit_predictors: Callable[[float], LengthHeads]
    """Takes the seconds that it may use."""
    shortlists: Sequence[int] = ()
    time_search: Callable[[Beam], float] | None = None
    in_precisions: Mapping[str, Callable[[], "Problem"]] = field(default_factory=dict)
    """The same problem in each precision that may be faster, the fastest first."""

    @cached_property
    def metric(self) -> str:
        references = [texts for batch in (*self.trials, *self.checks) for texts in batch.references]
        return selection_metric(self.preferred_metric, references, self.scoring)

    def dev_sets(self, predictor: LengthHeads | None = None) -> tuple[DevSet, DevSet]:
        """With empty caches, so that no search profits from the work of another."""

        def dev_set(batches: Sequence[EncodedBatch]) -> DevSet:
            rescored = [
                batch._replace(context=replace(batch.context, scoring=self.scoring, predictor=predictor))
                for batch in batches
            ]
            return DevSet(rescored, self.metric)

        return dev_set(self.trials), dev_set(self.checks)


@dataclass(frozen=True)
class Tuning:
    chosen: str
    """The model's default search from now on."""
    settings: dict[str, dict[str, Any]]
    """By search, to go on top of its present ones."""
    summary: list[str]
    searches: dict[str, Tuned] = field(default_factory=dict)
    predictor: LengthHeads | None = field(default=None, repr=False)
    pruned: Beam | None = None
    precision: str = "float32"
    speed: float = 1.0
    nodes: float = 1.0
    """Of the `pruned` search, as ratios to beam search's."""


def for_quality(problem: Problem, seconds: float, show: Show) -> Tuning:
    """Fit the length predictors, then tune each search for an equal part of the time that is left."""
    started = time.monotonic()

    def left() -> float:
        return max(started + seconds - time.monotonic(), 1e-3)

    show(0, "length predictors")
    predictor = problem.fit_predictors(min(seconds * _PREDICTORS_SHARE, _MOST_PREDICTOR_SECONDS))
    share, tuned = left() / len(problem.searches), {}
    for name, start in problem.searches.items():
        space = sqd_space(predictor.quantiles.tolist()) if isinstance(start, Sqd) else BEAM
        trials, checks = problem.dev_sets(predictor)
        tuned[name] = tune_search(
            start,
            space,
            (trials, checks),
            min(share, left()),
            lambda status: show(1 - left() / seconds, status),
        )
    chosen = max(tuned, key=lambda name: tuned[name].trial_score)
    if not checks.beats(tuned[chosen].checked, tuned[problem.default].checked):
        chosen = problem.default
    settings = {name: one.search.model_dump(exclude_unset=True) for name, one in tuned.items()}
    summary = [
        f"Trials saw {len(trials):,} sentences. {METRICS[problem.metric].title} on the {len(checks):,} that they did not see:",
        *(f"  {name}: {one}" for name, one in tuned.items()),
    ]
    return Tuning(chosen, settings, summary, tuned, predictor)


def for_speed(problem: Problem, seconds: float, show: Show) -> Tuning:
    """Prune one of the searches as far as it keeps the score of beam search with the first one's settings."""
    started, (trials, checks) = time.monotonic(), problem.dev_sets()
    first, start = next(iter(problem.searches.items()))
    baseline = with_best_exponent(as_beam_search(start), (trials, checks))
    settings = {first: {"length_exponent": baseline.length_exponent}}

    def show_status(status: str) -> None:
        show((time.monotonic() - started) / seconds, status)

    deadline = started + seconds * (1 - _TIMING_SHARE)
    found = find_pruning(
        baseline,
        {name: type(search)(**dict(baseline)) for name, search in problem.searches.items()},
        problem.shortlists,
        (trials, checks),
        deadline - _PRECISION_SHARE * seconds * bool(problem.in_precisions),
        show_status,
        problem.time_search,
    )
    if found is None:
        return Tuning(first, settings, ["No faster search that keeps the score was found in this time."])
    speed, exact = 1.0, Variant((trials, checks), problem.time_search)
    if exact.seconds:
        problems = ((name, make()) for name, make in problem.in_precisions.items())
        variants = ((name, Variant(other.dev_sets(), other.time_search)) for name, other in problems)
        found, chosen = find_precision(baseline, found, exact, variants, deadline, show_status)
        speed = exact.seconds(baseline) / (chosen.seconds or exact.seconds)(found.search)
    summary = [
        f"Trials saw {len(trials):,} sentences. On the {len(checks):,} that they did not see,"
        f" against beam search of size {baseline.beam_size}:",
        f"  {speed:.1f} times the speed, {found.work:.2f} of the nodes,"
        f" {METRICS[problem.metric].title} {found.score:.2f} against {found.baseline_score:.2f}"
        f" ({found.gain:+.2f} on all {len(trials) + len(checks):,})",
    ]
    return Tuning(
        found.name,
        settings,
        summary,
        pruned=found.search,
        precision=found.precision,
        speed=speed,
        nodes=found.work,
    )


class Goal(NamedTuple):
    tune: Callable[[Problem, float, Show], Tuning]
    passes: float
    """What it costs, in passes of beam search over the sentences."""


QUALITY, SPEED = Goal(for_quality, passes=17.5), Goal(for_speed, passes=7)


def goal_named(name: str) -> Goal:
    goals = {"quality": QUALITY, "speed": SPEED}
    if name not in goals:
        raise BleuprintError(unknown("goal", name, goals))
    return goals[name]
