"""All that a run needs to go on from its last validation, in one file that is replaced atomically."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from bleuprint.files import atomic_file, reading
from bleuprint.stored import Format

_FORMAT = Format(lambda progress: progress | {"metric": "bleu"})


@dataclass
class PhaseRecord:
    name: str
    number: int
    """Its folder's. A starting model is phase 0."""
    started_step: int = 0
    started_seconds: float = 0.0
    steps: int = 0
    stalls: int = 0
    """Validations since the best."""
    all_stalls: int = 0
    best: dict[str, float] = field(default_factory=dict)
    """The scores of its best validation."""
    best_is_latest: bool = False
    """The last validation gave `best`, so the state holds its weights."""
    ended: str | None = None
    """Why it ended."""

    @property
    def folder_name(self) -> str:
        return f"{self.number}-{self.name}"


@dataclass
class Progress:
    metric: str
    """The validation score that chooses the best weights."""
    phases: list[PhaseRecord] = field(default_factory=list)
    seconds: float = 0.0
    validation_seconds: float = 0.0
    """What the last validation took, saving included."""
    skipped_steps: int = 0
    events: list[dict[str, Any]] = field(default_factory=list)
    """The log. It is kept here so that it cannot run ahead of the state or behind it."""

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases)

    @property
    def best_phase(self) -> PhaseRecord:
        """Of equals, the earliest."""
        return max((phase for phase in self.phases if phase.best), key=lambda phase: phase.best[self.metric])


def save_state(path: Path, progress: Progress, tensors: dict[str, Tensor]) -> None:
    metadata = {"format": str(_FORMAT.version), "progress": json.dumps(asdict(progress))}
    with atomic_file(path) as draft:
        save_file({name: tensor.detach().contiguous() for name, tensor in tensors.items()}, draft, metadata)


def load_state(path: Path) -> tuple[Progress, dict[str, Tensor]]:
    with reading(path), safe_open(path, "pt") as file:
        metadata, names = file.metadata(), file.keys()
        values = _FORMAT.upgrade(path, json.loads(metadata["progress"]), int(metadata["format"]))
        values["phases"] = [PhaseRecord(**phase) for phase in values["phases"]]
        return Progress(**values), {name: file.get_tensor(name).clone() for name in names}
