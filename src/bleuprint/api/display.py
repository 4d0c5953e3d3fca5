"""Progress on standard error: a bar on a terminal, and plain lines everywhere."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from bleuprint.data.examples import Tally
from bleuprint.metrics.corpus import TITLES

if TYPE_CHECKING:
    from bleuprint.training.state import PhaseRecord


class Display:
    def __init__(self, quiet: bool = False) -> None:
        # Messages hold users' text and paths, which are not markup.
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")

    def tell(self, title: str, tally: Tally) -> None:
        for note in tally.notes:
            self.warn(note)
        self.say(f"{title}: {tally.summary()}")

    @contextmanager
    def bar(
        self, title: str, timed: bool = True, echo: bool = False
    ) -> Iterator[Callable[[float | None, str], None]]:
        """Yield a function that takes the fraction done (None if unknown) and a status.

        With `echo`, a log file gets a line for each tenth done.
        """
        columns = [
            TextColumn(title, markup=False),
            BarColumn(20 if title else 12),
            TextColumn("{task.description}", markup=False),
        ]
        with Progress(
            *columns,
            *([TimeRemainingColumn()] if timed else []),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self.console.is_terminal,
        ) as progress:
            task = progress.add_task("", total=None)

            tenths: set[int] = set()

            def show(done: float | None, status: str) -> None:
                if (
                    echo
                    and not self.console.is_terminal
                    and done is not None
                    and int(10 * done) not in tenths
                ):
                    tenths.add(int(10 * done))
                    self.say(f"{title} {min(done, 1):.0%}  {status}")
                progress.update(task, total=None if done is None else 1, completed=done, description=status)

            yield show


class TrainingWatcher:
    """Shows loss, speed, BLEU and time left, and passes each validation on to the trackers."""

    def __init__(
        self, display: Display, show: Callable[[float | None, str], None], track: Callable[..., None]
    ) -> None:
        self._display, self._show, self._track = display, show, track
        self._recent: deque[tuple[float, float, int, float]] = deque(maxlen=50)
        self._bleu = "-"

    def stepped(
        self, phase: "PhaseRecord", loss: float, tokens: int, spent: float, seconds_left: float
    ) -> None:
        self._recent.append((time.monotonic(), loss, tokens, spent))
        times, losses, counts, spents = zip(*self._recent, strict=True)
        span = times[-1] - times[0]
        status = (
            f"{phase.name}  loss {sum(losses) / len(losses):.3f}  {sum(counts[1:]) / (span or 1):,.0f} tok/s"
        )
        status += f"  BLEU {self._bleu}"
        if math.isfinite(seconds_left):
            status += f"  {_clock(seconds_left)} left"
        elif spent > spents[0]:
            status += f"  {_clock(span * (1 - spent) / (spent - spents[0]))} left in phase"
        self._show(spent or None, status)

    def logged(self, event: dict[str, Any]) -> None:
        self._recent.clear()
        if event["event"] == "validation":
            self._bleu = f"{event['bleu']:.1f}"
            curves = {name: event[name] for name in ("loss", *TITLES) if event.get(name) is not None}
            self._track(curves, step=event["step"])
        self._display.say(describe(event))


def describe(event: dict[str, Any]) -> str:
    name = event["phase"]
    if event["event"] == "skipped":
        return f"Phase {name} is skipped: no time or steps are left."
    if event["event"] == "validation":
        loss = "" if event.get("loss") is None else f"  loss {event['loss']:.3f}"
        scores = f"{scores_line(event)}  length {event['length_ratio']:.2f}"
        skipped = f"  ({event['skipped_steps']} steps skipped: not finite)" if event["skipped_steps"] else ""
        return f"{_clock(event['seconds'])}  {name}  step {event['step']}{loss}  {scores}{skipped}"
    why = "BLEU stopped rising" if event["ended"] == "patience" else "its share is spent"
    message = f"Phase {name} ended ({why}): best validation BLEU {event['bleu']:.2f}"
    if "gain" in event:
        message += f", {event['gain']:+.2f} against {event['before']}"
    if event["best_phase"] != name:
        message += f". The model of {event['best_phase']} is at least as good, and is kept"
    return message + "."


def scores_line(scores: Mapping[str, Any]) -> str:
    return "  ".join(f"{title} {scores[name]:.2f}" for name, title in TITLES.items() if name in scores)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=max(0, round(seconds))))
