"""What `translate`, `update` and `check` tell of a translated file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import Entry, State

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
    confidence: float


@dataclass
class FileReport:
    file: str
    language: str | None
    counts: Counter[str] = field(default_factory=Counter)
    """Each entry once, by what it is or what became of it."""
    problems: list[Problem] = field(default_factory=list)
    filled: list[FilledEntry] = field(default_factory=list)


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


def stale_entries(tracked: TrackedCatalog) -> Iterator[Problem]:
    for entry in tracked.entries:
        if entry.state in _PROBLEMS_OF_STATES:
            yield problem_at(tracked, entry, *_PROBLEMS_OF_STATES[entry.state])
