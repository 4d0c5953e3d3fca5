"""The ranges in which search settings are looked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from optuna.trial import BaseTrial

_TEMPERATURES = (0.8, 1.0, 1.25, 1.5, 2.0)  # a few, so that trials can share expanded prefixes


@dataclass(frozen=True)
class Space:
    draw: Callable[[BaseTrial], dict[str, Any]]
    """The settings of one trial."""
    guesses: Sequence[dict[str, float]]
    """Parameters for the first trials, so that even a short tuning tries what usually helps."""


def _draw_beam(trial: BaseTrial) -> dict[str, Any]:
    return {
        "length_exponent": round(trial.suggest_float("length_exponent", 0.5, 3, log=True), 2),
        "temperature": _TEMPERATURES[trial.suggest_int("temperature", 0, len(_TEMPERATURES) - 1)],
    }


BEAM = Space(
    _draw_beam, [{"length_exponent": 1.3, "temperature": 1}, {"length_exponent": 1.0, "temperature": 3}]
)


def sqd_space(
    quantiles: Sequence[float], progress: bool = True, matching: bool | None = None, beyond: bool = True
) -> Space:
    """With or without each of the SQD paper's penalties, and our terms `beyond` them.

    `quantiles` are H's percentiles. With `matching` left open, the trials decide whether LMP is used.
    """

    def draw(trial: BaseTrial) -> dict[str, Any]:
        weights = dict.fromkeys(("alpha", "beta", "length_weight", "repeat_weight"), 0.0)
        if progress:
            weights["alpha"] = trial.suggest_float("alpha", 0.2, 10, log=True)
            weights["gamma"] = trial.suggest_float("gamma", 0.3, 1.5)
        if matching is not False:
            # The square spends most trials on the small penalties, which are the useful ones.
            root = trial.suggest_float("beta", 0.1 if matching else -2, 1)
            threshold = quantiles[trial.suggest_int("tau", 50, 99)]
            weights |= {"beta": -(root**2), "tau": threshold} if root >= 0.1 else {}
        if beyond:
            weights["length_weight"] = trial.suggest_float("length_weight", 0, 0.8)
            weights["repeat_weight"] = trial.suggest_float("repeat_weight", 0, 1.5)
        return _draw_beam(trial) | {name: round(value, 2) for name, value in weights.items()}

    usual = {
        "alpha": 2,
        "gamma": 1,
        "beta": 0.2 if matching else -1,
        "tau": 90,
        "length_weight": 0.3,
        "repeat_weight": 0.5,
    }
    return Space(
        draw, [usual | {"length_exponent": 1.0, "temperature": 1}, *(usual | guess for guess in BEAM.guesses)]
    )
