"""Finding one search's settings with optuna, and checking that they are more than noise."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_low

import optuna

from bleuprint.search import Beam
from bleuprint.tuning.dev_set import DevSet
from bleuprint.tuning.spaces import Space

MOST_TRIALS = 80

_BLEU_PER_EXTRA_WORK = 3.0  # a search that expands a tenth more nodes must win 0.3 BLEU more
_LEADERS = 0.2


@dataclass(frozen=True)
class Tuned:
    search: Beam
    """The trials' winner if it held up on the unseen sentences, or else the start."""
    improved: bool
    trials: int
    start_bleu: float
    winner_bleu: float
    """Both on the sentences that the trials did not see."""
    seen_bleu: float
    """Of `search`, on the trials' sentences."""

    @property
    def bleu(self) -> float:
        return self.winner_bleu if self.improved else self.start_bleu


def tune_search(
    start: Beam,
    space: Space,
    dev_sets: tuple[DevSet, DevSet],
    seconds: float,
    show: Callable[[float, float], None],
) -> Tuned:
    """Run trials on the first dev_set and check on the second. `show` takes the part done and the best BLEU."""
    seen, unseen = dev_sets
    started = time.monotonic()
    start_bleu = unseen.result(start).bleu
    deadline = started + seconds - 2 * (time.monotonic() - started)  # the winner's scores are still to come
    usual_work = seen.result(Beam(**{name: getattr(start, name) for name in Beam.model_fields})).work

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
        result = seen.result(start.replace(**space.draw(trial)))
        values.append(result.bleu - _BLEU_PER_EXTRA_WORK * max(0, result.work / usual_work - 1))
        study.tell(trial, values[-1])
        trial_seconds = time.monotonic() - now
        show(max(len(values) / MOST_TRIALS, (time.monotonic() - started) / seconds), max(values))
    if not values:
        return Tuned(start, False, 0, start_bleu, start_bleu, seen.result(start).bleu)

    # The best single trial is partly luck. The middle of the best few is steadier.
    ranked = sorted(study.trials[: len(values)], key=lambda trial: -values[trial.number])
    leaders = ranked[: 1 + 2 * int(_LEADERS * len(ranked) / 2)]
    middle = {name: median_low(trial.params[name] for trial in leaders) for name in leaders[0].params}
    winner = start.replace(**space.draw(optuna.trial.FixedTrial(middle)))
    winner_bleu = unseen.result(winner).bleu
    improved = winner_bleu > start_bleu
    kept = winner if improved else start
    return Tuned(kept, improved, len(values), start_bleu, winner_bleu, seen.result(kept).bleu)
