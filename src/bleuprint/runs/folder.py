"""A run folder: where things are, and who may write there."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bleuprint.checkpoints.card import write_card
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.folders import model_files
from bleuprint.errors import InputError
from bleuprint.files import atomic_file, atomic_folder, writing
from bleuprint.memory.store import MEMORY_FILE
from bleuprint.stored import Format

_PREPARING = re.compile(
    r"lock|corpus|\.corpus\.\w+|\.?(train|valid|test)-\w+\.jsonl[.\w]*"
)  # what a run that was killed while tokenizing leaves in state/
FORMAT = Format(
    lambda first_event: first_event | {"format": 1, "metric": "bleu"},
    lambda first_event: first_event | {"held_back": []},
)
"""Of the log. Its first event keeps the version that the run began under."""


@dataclass(frozen=True)
class Run:
    """A run, finished or not. `bleuprint.load(run.folder)` opens its best model."""

    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def memory(self) -> Path:
        return self.folder / MEMORY_FILE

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
    def log_file(self) -> Path:
        return self.folder / "log.jsonl"

    @property
    def state(self) -> Path:
        return self.folder / "state"

    @property
    def corpus(self) -> Path:
        return self.state / "corpus"

    @property
    def start(self) -> Path:
        """The model before its first step."""
        return self.state / "start"

    @property
    def training_state(self) -> Path:
        return self.state / "state.safetensors"

    @property
    def inputs(self) -> Path:
        return self.state / "inputs.json"

    @property
    def format(self) -> int:
        return int(self.log[0]["format"]) if self.log else FORMAT.version

    @property
    def phases(self) -> dict[str, Path]:
        """Each phase's best model by the phase's name, in order."""
        found = [path.name.split("-", 1) for path in (self.folder / "phases").glob("[0-9]*-*")]
        ordered = sorted(found, key=lambda parts: int(parts[0]))
        return {name: self.folder / "phases" / f"{number}-{name}" for number, name in ordered}

    @property
    def log(self) -> list[dict[str, Any]]:
        events, lines = [], self.log_file.read_bytes().splitlines() if self.log_file.exists() else []
        for number, line in enumerate(lines, start=1):
            try:
                events.append(json.loads(line))
                events[-1]["event"]
            except (ValueError, LookupError, TypeError):
                raise InputError(self.log_file, "this line is damaged or cut short", number) from None
        if not events and (self.folder / "phases").exists() and self.state.exists():
            raise InputError(self.log_file, "this file is missing or empty, though the run has begun")
        if events:
            events[0] = FORMAT.upgrade(self.log_file, events[0], events[0].get("format", 1))
        return events

    @property
    def finished(self) -> bool:
        return any(event["event"] == "finished" for event in self.log)

    def files(self) -> list[Path]:
        """What no output may overwrite. A model folder may be asked too."""
        models = (
            file
            for folder in (self.folder, self.model, *self.phases.values())
            for file in model_files(folder)
        )
        return [self.recipe, self.log_file, self.outputs, self.memory, *self.state.rglob("*"), *models]

    def __fspath__(self) -> str:
        return str(self.folder)


def write_log(run: Run, events: Sequence[dict[str, Any]]) -> None:
    with atomic_file(run.log_file) as draft:
        draft.write_text("".join(json.dumps(event) + "\n" for event in events), encoding="utf-8")


def copy_model(source: Path, target: Path) -> None:
    """The weights are stored once, where the disk has hard links. No save changes a file in place."""
    with atomic_folder(target, [path.name for path in model_files(target)]) as draft:
        for path in model_files(source):
            if path.is_dir():
                shutil.copytree(path, draft / path.name, copy_function=_link_or_copy)
            else:
                _link_or_copy(path, draft / path.name)
    write_card(target, ModelConfig.read(target))


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    if Path(source).suffix == ".safetensors":
        with suppress(OSError):
            os.link(source, target)
            return
    shutil.copyfile(source, target)


@contextmanager
def claimed(run: Run) -> Iterator[None]:
    """Hold the folder for one run. The system frees the lock however the process ends."""
    if run.folder.exists() and not _is_ours(run):
        raise InputError(
            run.folder, "holds other files, and is no run; choose a new or empty folder for --out"
        )
    new, lock = not run.folder.exists(), FileLock(run.state / "lock")
    with writing(run.folder):
        run.state.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire(timeout=0)
    if not lock.is_locked:
        raise InputError(run.folder, "another run is using this folder")
    try:
        yield
    finally:
        lock.release()
        if new and not run.log_file.exists():  # it was refused before it began
            run.recipe.unlink(missing_ok=True)
            shutil.rmtree(run.state)
            with suppress(OSError):
                run.folder.rmdir()


def _is_ours(run: Run) -> bool:
    """Empty, or begun by `train`. A `recipe.toml` proves nothing, since users write those too."""
    if not run.folder.is_dir():
        return False
    with suppress(OSError), run.log_file.open("rb") as log:
        if log.read(20).startswith(b'{"event": "data"'):
            return True
    state = {path.name for path in run.state.glob("*")}
    alone = all(path == run.state for path in run.folder.iterdir())
    return (
        {"corpus", "start"} <= state
        or {"corpus", "lock"} <= state
        or (alone and all(map(_PREPARING.fullmatch, state)))
    )
