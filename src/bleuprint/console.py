"""Progress on standard error: a bar on a terminal, and plain lines everywhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


class Report(Protocol):
    @property
    def warnings(self) -> list[str]: ...

    def summary(self) -> str: ...


class Display:
    def __init__(self, quiet: bool = False) -> None:
        # Messages hold users' text and paths, which are not markup.
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")

    def tell(self, title: str, report: Report) -> None:
        for note in report.warnings:
            self.warn(note)
        self.say(f"{title}: {report.summary()}")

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
