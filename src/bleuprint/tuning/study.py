"""Finding one search's settings with optuna, and checking that they are more than noise."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median_low

import optuna

from bleuprint.search import Beam
from bleuprint.tuning.dev_set import DevSet, Result
from bleuprint.tuning.spaces import Space

MOST_TRIALS = 80

_POINTS_PER_EXTRA_WORK = 3.0  # a search that expands a tenth more nodes must win 0.3 points more
_LEADERS = 0.2


@dataclass(frozen=True)
class Tuned:
    search: Beam
    """The trials' winner if it beat the start on the check set by more than chance, or else the start."""
    improved: bool
    trials: int
    start: Result
    winner: Result
    """Both on the check set."""
    trial_score: float
    """Of `search`, on the trials' sentences."""
    proposed: Beam
    """The trials' winner, whatever the check set says of it."""

    @property
    def checked(self) -> Result:
        return self.winner if self.improved else self.start

    def __str__(self) -> str:
        scores = f"{self.start.score:.2f} before, {self.winner.score:.2f} after {self.trials} trials"
        if self.improved:
            return f"{scores}; now {in_words(self.search.model_dump(exclude_defaults=True))}"
        if self.winner.score > self.start.score:
            return f"{scores}; that may be chance, so its settings stay"
        return f"{scores}; its settings stay"


def in_words(settings: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def as_beam_search(search: Beam) -> Beam:
    return Beam(**{name: getattr(search, name) for name in Beam.model_fields})


def tune_search(
    start: Beam,
    space: Space,
    dev_sets: tuple[DevSet, DevSet],
    seconds: float,
    show: Callable[[str], None] = lambda _: None,
    most_trials: int = MOST_TRIALS,
) -> Tuned:
    """Run trials on the first set and check on the second."""
    trial_set, check_set = dev_sets
    started = time.monotonic()
    before = check_set.result(start)
    deadline = started + seconds - 2 * (time.monotonic() - started)  # the winner's scores are still to come
    usual_work = trial_set.result(as_beam_search(start)).work

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=6)
    )
    for guess in space.guesses:
        study.enqueue_trial(guess)
    values: list[float] = []
    trial_seconds = 0.0
    while len(values) < most_trials and (now := time.monotonic()) + trial_seconds < deadline:
        trial = study.ask()
        result = trial_set.result(start.replace(**space.draw(trial)))
        values.append(result.score - _POINTS_PER_EXTRA_WORK * max(0, result.work / usual_work - 1))
        study.tell(trial, values[-1])
        trial_seconds = time.monotonic() - now
        show(f"{type(start).__name__.lower()}: best of {len(values)} trials {max(values):.2f}")
    if not values:
        return Tuned(start, False, 0, before, before, trial_set.result(start).score, start)

    # The best single trial is partly luck. The middle of the best few is steadier.
    ranked = sorted(study.trials[: len(values)], key=lambda trial: -values[trial.number])
    leaders = ranked[: 1 + 2 * int(_LEADERS * len(ranked) / 2)]
    middle = {name: median_low(trial.params[name] for trial in leaders) for name in leaders[0].params}
    winner = start.replace(**space.draw(optuna.trial.FixedTrial(middle)))
    after = check_set.result(winner)
    improved = check_set.beats(after, before)
    kept = winner if improved else start
    return Tuned(kept, improved, len(values), before, after, trial_set.result(kept).score, winner)
