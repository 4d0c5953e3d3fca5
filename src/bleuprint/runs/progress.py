"""What a user sees of training: a status line, and a line for each event of the log."""

import math
import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from bleuprint.console import Console, Show
from bleuprint.metrics import METRICS
from bleuprint.metrics.corpus import scores_line
from bleuprint.report.verdict import capitalized, named, phase_title
from bleuprint.training.phase import TrainingSettings
from bleuprint.training.state import PhaseRecord


class TrainingMonitor:
    """Shows loss, speed, score and time left, and passes each validation on to the trackers."""

    def __init__(
        self,
        console: Console,
        show: Show,
        track: Callable[..., None],
        metric: str,
        settings: TrainingSettings,
    ) -> None:
        self._console, self._show, self._track = console, show, track
        self._recent: deque[tuple[float, float, int, float]] = deque(maxlen=50)
        self._metric, self._score = metric, "-"
        limits = {"time": settings.minutes, "step": settings.steps}
        self._limit = " or ".join(name for name in limits if limits[name]) + " limit"

    def stepped(
        self, phase: PhaseRecord, loss: float, tokens: int, spent: float, seconds_left: float
    ) -> None:
        self._recent.append((time.monotonic(), loss, tokens, spent))
        times, losses, counts, spents = zip(*self._recent, strict=True)
        span = times[-1] - times[0]
        status = (
            f"{phase.name}  loss {sum(losses) / len(losses):.3f}  {sum(counts[1:]) / (span or 1):,.0f} tok/s"
        )
        status += f"  {METRICS[self._metric].title} {self._score}"
        if math.isfinite(seconds_left):
            status += f"  {_clock(seconds_left)} left"
        elif spent > spents[0]:
            status += f"  {_clock(span * (1 - spent) / (spent - spents[0]))} left in phase"
        self._show(spent or None, status)

    def logged(self, event: dict[str, Any]) -> None:
        self._recent.clear()
        if event["event"] == "validation":
            self._score = f"{event[self._metric]:.1f}"
            curves = {name: event[name] for name in ("loss", "test", *METRICS) if event.get(name) is not None}
            if len(parts := event.get("parts", {})) > 1:
                curves |= {f"loss/{name}": value for name, value in parts.items()}
            self._track(
                {f"{event['phase']}/{name}": value for name, value in curves.items()}, step=event["step"]
            )
        self._console.info(_describe(event, self._metric, self._limit))


def _describe(event: dict[str, Any], metric: str, limit: str) -> str:
    name, title = event["phase"], METRICS[metric].title
    if event["event"] == "skipped":
        return f"{capitalized(phase_title(name))} phase skipped ({limit})."
    if event["event"] == "validation":
        loss = "" if event.get("loss") is None else f"  loss {event['loss']:.3f}"
        scores = f"{scores_line(event)}  length {event['length_ratio']:.2f}"
        skipped = f"  ({event['skipped_steps']} steps skipped: not finite)" if event["skipped_steps"] else ""
        return f"{_clock(event['seconds'])}  {name}  step {event['step']}{loss}  {scores}{skipped}"
    why = f"{title} stopped rising" if event["ended"] == "patience" else limit
    message = f"{capitalized(phase_title(name))} phase finished ({why}): best validation {title} {event[metric]:.2f}"
    if "gain" in event:
        message += f", {event['gain']:+.2f} against {named(event['before'])}"
    if event["best_phase"] != name:
        message += f". {capitalized(named(event['best_phase']))} is at least as good, and is kept"
    return message + "."


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=max(0, round(seconds))))
