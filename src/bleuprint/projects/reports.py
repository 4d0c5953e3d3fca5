"""What `translate`, `update` and `check` tell of a translated file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import Entry, State
from bleuprint.projects.translated_file import TranslatedFile

_PROBLEMS_OF_STATES = {
    State.STALE: ("stale", "stale: its source has changed; edit or approve it"),
    State.OUTDATED_DRAFT: ("stale", "stale: this is a draft of an earlier source"),
    State.ORPHANED: ("orphaned", "stale: its key is gone from the source"),
}


@dataclass(frozen=True)
class Problem:
    """A finding, a missing or stale entry, or a file that cannot be read."""

    file: str
    line: int | None
    key: str | None
    kind: str
    message: str
    label: str | None = field(default=None, repr=False)
    """What messages call the entry."""

    def __str__(self) -> str:
        return f"{place_of(self.file, self.line, self.label)}: {self.message}"


@dataclass(frozen=True)
class FilledEntry:
    file: str
    line: int | None
    key: str
    source: str
    target: str
    origin: str
    match: str | None
    """The stored source."""
    differing: tuple[str, ...]
    confidence: float
    calibrated: bool


@dataclass
class FileReport:
    file: str
    language: str | None
    counts: Counter[str] = field(default_factory=Counter)
    """Each entry once, by what it is or what became of it."""
    problems: list[Problem] = field(default_factory=list)
    filled: list[FilledEntry] = field(default_factory=list)
    accepted: int = 0
    """The findings that `check` was told to accept."""


@dataclass
class ProjectReport:
    files: list[FileReport]
    notices: list[str]
    """What was left out, and what the readers warned of."""

    @property
    def problems(self) -> list[Problem]:
        return [problem for file in self.files for problem in file.problems]

    @property
    def counts(self) -> Counter[str]:
        return sum((file.counts for file in self.files), Counter())

    def as_dict(self) -> dict[str, Any]:
        return {
            "problems": [
                {name: value for name, value in vars(problem).items() if name != "label"}
                for problem in self.problems
            ],
            "filled": [vars(entry) for file in self.files for entry in file.filled],
            "counts": self.counts,
            "files": [
                {"file": one.file, "language": one.language, "counts": one.counts} for one in self.files
            ],
            "notices": self.notices,
        }


def place_of(file: str | Path, line: int | None, label: str | None = None) -> str:
    place = f"{file}:{line}" if line else str(file)
    return f"{place}: {label}" if label else place


def problem_at(tracked: TrackedCatalog, entry: Entry, kind: str, message: str) -> Problem:
    """An entry that the translated file lacks is shown in its source."""
    file, line = tracked.path, entry.line
    if line is None and entry.source_line is not None:
        file, line = tracked.catalog.files.source.path, entry.source_line
    label = entry.label or (entry.key if tracked.catalog.has_keys else None)
    return Problem(str(file), line, entry.key, kind, message, label)


def unreadable(file: TranslatedFile, error: InputError) -> FileReport:
    problem = Problem(str(error.path), error.line, None, "error", error.cause)
    return FileReport(str(file.target), file.languages[1], problems=[problem])


def stale_entries(tracked: TrackedCatalog, among: Iterable[Entry] | None = None) -> Iterator[Problem]:
    for entry in tracked.entries if among is None else among:
        if entry.state in _PROBLEMS_OF_STATES:
            yield problem_at(tracked, entry, *_PROBLEMS_OF_STATES[entry.state])
