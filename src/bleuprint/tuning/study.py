"""Finding one search's settings with optuna, and checking that they are more than noise."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_low

import optuna

from bleuprint.metrics.corpus import selection_metric
from bleuprint.metrics.scoring import Scoring
from bleuprint.models.length import LengthHeads
from bleuprint.search import Beam, Sqd
from bleuprint.tuning.dev_set import DevSet, EncodedBatch
from bleuprint.tuning.spaces import BEAM, Space, sqd_space

MOST_TRIALS = 80
PREDICTORS_SHARE, _MOST_PREDICTOR_SECONDS = 0.2, 60

_POINTS_PER_EXTRA_WORK = 3.0  # a search that expands a tenth more nodes must win 0.3 points more
_LEADERS = 0.2


@dataclass(frozen=True)
class Tuned:
    search: Beam
    """The trials' winner if it held up on the check set, or else the start."""
    improved: bool
    trials: int
    start_score: float
    winner_score: float
    """Both on the check set."""
    trial_score: float
    """Of `search`, on the trials' sentences."""

    @property
    def score(self) -> float:
        return self.winner_score if self.improved else self.start_score

    def __str__(self) -> str:
        settings = " ".join(
            f"{key}={value}" for key, value in self.search.model_dump(exclude_defaults=True).items()
        )
        verdict = f"now {settings}" if self.improved else "its settings stay as they were"
        return f"{self.start_score:.2f} before, {self.winner_score:.2f} after {self.trials} trials; {verdict}"


def tune_searches(
    starts: Mapping[str, Beam],
    fit: Callable[[float], LengthHeads],
    parts: tuple[Sequence[EncodedBatch], Sequence[EncodedBatch]],
    metric: str,
    seconds: float,
    show: Callable[[float, str], None] = lambda *_: None,
) -> tuple[LengthHeads, dict[str, Tuned]]:
    """`fit` the length predictors within some of the seconds, then tune each search for an equal part of the rest."""
    deadline = time.monotonic() + seconds
    references = [texts for part in parts for batch in part for texts in batch.references]
    metric = selection_metric(metric, references, parts[0][0].context.scoring or Scoring())
    show(0, "length predictors")
    predictor = fit(min(seconds * PREDICTORS_SHARE, _MOST_PREDICTOR_SECONDS))
    trial_part, check_part = (
        [batch._replace(context=replace(batch.context, predictor=predictor)) for batch in part]
        for part in parts
    )
    share, tuned = (deadline - time.monotonic()) / len(starts), {}
    for number, (name, start) in enumerate(starts.items()):

        def progress(done: float, score: float, number: int = number, name: str = name) -> None:
            part = PREDICTORS_SHARE + (1 - PREDICTORS_SHARE) * (number + done) / len(starts)
            show(part, f"{name}: best trial {score:.2f}")

        space = sqd_space(predictor.quantiles.tolist()) if isinstance(start, Sqd) else BEAM
        # New caches, so that the second search does not profit from the first's work.
        dev_sets = DevSet(trial_part, metric), DevSet(check_part, metric)
        left = min(share, deadline - time.monotonic())
        tuned[name] = tune_search(start, space, dev_sets, max(left, 1e-3), progress)
    return predictor, tuned


def tune_search(
    start: Beam,
    space: Space,
    dev_sets: tuple[DevSet, DevSet],
    seconds: float,
    show: Callable[[float, float], None],
) -> Tuned:
    """Run trials on the first set and check on the second. `show` takes the part done and the best score."""
    trial_set, check_set = dev_sets
    started = time.monotonic()
    start_score = check_set.result(start).score
    deadline = started + seconds - 2 * (time.monotonic() - started)  # the winner's scores are still to come
    usual_work = trial_set.result(Beam(**{name: getattr(start, name) for name in Beam.model_fields})).work

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=6)
    )
    for guess in space.guesses:
        study.enqueue_trial(guess)
    values: list[float] = []
    trial_seconds = 0.0
    while len(values) < MOST_TRIALS and (now := time.monotonic()) + trial_seconds < deadline:
        trial = study.ask()
        result = trial_set.result(start.replace(**space.draw(trial)))
        values.append(result.score - _POINTS_PER_EXTRA_WORK * max(0, result.work / usual_work - 1))
        study.tell(trial, values[-1])
        trial_seconds = time.monotonic() - now
        show(max(len(values) / MOST_TRIALS, (time.monotonic() - started) / seconds), max(values))
    if not values:
        return Tuned(start, False, 0, start_score, start_score, trial_set.result(start).score)

    # The best single trial is partly luck. The middle of the best few is steadier.
    ranked = sorted(study.trials[: len(values)], key=lambda trial: -values[trial.number])
    leaders = ranked[: 1 + 2 * int(_LEADERS * len(ranked) / 2)]
    middle = {name: median_low(trial.params[name] for trial in leaders) for name in leaders[0].params}
    winner = start.replace(**space.draw(optuna.trial.FixedTrial(middle)))
    winner_score = check_set.result(winner).score
    improved = winner_score > start_score
    kept = winner if improved else start
    return Tuned(kept, improved, len(values), start_score, winner_score, trial_set.result(kept).score)
