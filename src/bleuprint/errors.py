"""The errors that a user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike


class BleuprintError(Exception):
    """A request that cannot be carried out. The message says why."""


class InputError(BleuprintError):
    """A fault in a file, reported as `file:line: cause`."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.cause}"


class WriteError(BleuprintError, OSError):
    """A file cannot be written, as on a full disk. Takes the arguments of `OSError`."""

    def __str__(self) -> str:
        return f"{self.filename}: cannot be written: {self.strerror}"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not known, and what the user may have meant."""
    choices = list(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} {name!r}; {hint}"
