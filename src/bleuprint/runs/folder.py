"""A run folder: where things are, and who may write there."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bleuprint.errors import InputError
from bleuprint.files import atomic_file

FORMAT = 2


@dataclass(frozen=True)
class Run:
    """A run, finished or not. `bleuprint.load(run.folder)` opens its best model."""

    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def recipe(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def outputs(self) -> Path:
        return self.folder / "outputs.json"

    @property
    def state(self) -> Path:
        return self.folder / "state"

    @property
    def corpus(self) -> Path:
        return self.state / "corpus"

    @property
    def inputs(self) -> Path:
        return self.state / "inputs.json"

    @property
    def format(self) -> int:
        return int(self.log[0].get("format", 1)) if self.log else FORMAT

    @property
    def phases(self) -> dict[str, Path]:
        """Each phase's best model by the phase's name, in order."""
        found = [path.name.split("-", 1) for path in (self.folder / "phases").glob("[0-9]*-*")]
        ordered = sorted(found, key=lambda parts: int(parts[0]))
        return {name: self.folder / "phases" / f"{number}-{name}" for number, name in ordered}

    @property
    def log(self) -> list[dict[str, Any]]:
        path = self.folder / "log.jsonl"
        events = []
        for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), start=1):
            try:
                events.append(json.loads(line))
            except ValueError:
                raise InputError(path, "this line is not valid JSON", number) from None
        return events

    @property
    def finished(self) -> bool:
        return any(event["event"] == "finished" for event in self.log)

    def __fspath__(self) -> str:
        return str(self.folder)


def write_log(run: Run, events: Sequence[dict[str, Any]]) -> None:
    with atomic_file(run.folder / "log.jsonl") as draft:
        draft.write_text("".join(json.dumps(event) + "\n" for event in events), encoding="utf-8")


@contextmanager
def claimed(run: Run) -> Iterator[None]:
    """Hold the folder for one run. The system frees the lock however the process ends."""
    folder = run.folder
    ours = run.recipe.exists() or (run.state / "lock").exists() or _holds_only_state(folder)
    if folder.exists() and not (folder.is_dir() and ours):
        raise InputError(folder, "holds other files; choose a new or empty folder for --out")
    run.state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run.state / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(folder, "another run is using this folder") from None
    try:
        yield
    finally:
        lock.release()


def _holds_only_state(folder: Path) -> bool:
    return folder.is_dir() and all(path.name == "state" for path in folder.iterdir())
