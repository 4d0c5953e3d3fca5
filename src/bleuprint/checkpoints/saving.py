"""Writing a model folder."""

from pathlib import Path

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.errors import InputError
from bleuprint.files import atomic_folder
from bleuprint.models.length import LengthHeads

PREDICTORS_FILE = "predictors.safetensors"


def save_model(
    folder: Path, checkpoint: Checkpoint, config: ModelConfig, predictor: LengthHeads | None
) -> None:
    check_replaceable(folder)
    with atomic_folder(folder) as draft:
        checkpoint.save(draft)
        save_tuning(draft, config, predictor)


def save_tuning(folder: Path, config: ModelConfig, predictor: LengthHeads | None) -> None:
    if predictor is not None:
        predictor.save(folder / PREDICTORS_FILE)
    config.write(folder)


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not ModelConfig.is_in(folder) and (folder.is_file() or any(folder.iterdir())):
        raise InputError(folder, "holds other files; choose a new or empty folder")
