"""Messages and progress on standard error: a bar on a terminal, and plain lines everywhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from bleuprint.formats.examples import ReadReport

Show = Callable[[float | None, str], None]
"""Takes the fraction done (None if unknown) and a status."""


class Console:
    def __init__(self, quiet: bool = False) -> None:
        # Messages hold users' text and paths, which are not markup.
        self._rich = rich.console.Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False
        )

    def info(self, message: str) -> None:
        self._rich.print(message, soft_wrap=True)

    def warn(self, *messages: str) -> None:
        for message in messages:
            self.info(f"warning: {message}")

    def notify(self, report: ReadReport) -> None:
        for notice in report.notices:
            self.info(notice)
        self.warn(*report.warnings)

    def summarize(self, title: str, report: ReadReport) -> None:
        self.notify(report)
        self.info(f"{title}: {report.summary()}")

    @contextmanager
    def progress(self, title: str, timed: bool = True, echo: bool = False) -> Iterator[Show]:
        """With `echo`, a log file gets a line for each tenth done."""
        with Progress(
            TextColumn(title, markup=False),
            BarColumn(20 if title else 12),
            TextColumn("{task.description}", markup=False),
            *([TimeRemainingColumn()] if timed else []),
            console=self._rich,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self._rich.is_terminal,
        ) as progress:
            task, tenths = progress.add_task("", total=None), set[int]()

            def show(done: float | None, status: str) -> None:
                if echo and progress.disable and done is not None and int(10 * done) not in tenths:
                    tenths.add(int(10 * done))
                    self.info(f"{title} {min(done, 1):.0%}  {status}")
                progress.update(task, total=None if done is None else 1, completed=done, description=status)

            yield show
