"""`bleuprint.train`."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

from accelerate import Accelerator, InitProcessGroupKwargs

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.console import Console
from bleuprint.devices import choose_device
from bleuprint.errors import BleuprintError
from bleuprint.objectives import Objective
from bleuprint.objectives.mixture import LossFunction
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.command import Command
from bleuprint.runs.folder import Run, claimed
from bleuprint.runs.pipeline import Pipeline
from bleuprint.training.budget import Clock


def train(
    recipe: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    train: Data | None = None,
    valid: Data | None = None,
    test: Data | None = None,
    start_from: str | os.PathLike[str] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    objective: Objective | LossFunction | None = None,
    with_memory: bool = False,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Run:
    """Train a model into the run folder `out`, or resume the run that is there.

    Args:
        recipe: A TOML file or a built-in name. By default, it follows the data and `start_from`.
        train, valid, test: Data. Without `valid`, some of `train` is set aside.
        start_from: A model to fine-tune.
        minutes, steps, seed: The run's budget, and its seed.
        settings: Changes to the recipe by dotted key, as `--set` takes them.
        objective: Your own. It runs in the phases that have a `custom` table or, if none has, in place of DEBLEU.
        with_memory: Also keep the training pairs in the run, as a translation memory.
        source_lang, target_lang, source_column, target_column, images, encoding: As for `bleuprint.read`.
        device: "cpu" or "cuda". By default, a GPU if there is one.
        quiet: Print no progress.
    """
    clock = Clock()
    splits = {
        f"data.{name}": as_names(data)
        for name, data in (("train", train), ("valid", valid), ("test", test))
        if data
    }
    options = {
        "start_from": as_name(start_from),
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "data.source_lang": source_lang,
        "data.target_lang": target_lang,
        "data.source_column": source_column,
        "data.target_column": target_column,
        "data.images": as_name(images),
        "data.encoding": encoding,
    }
    given = {key: value for key, value in options.items() if value is not None}
    command = Command(as_name(recipe), {**(settings or {}), **splits, **given}, objective)
    if not command.outline.data.train:
        raise BleuprintError("give the training data with --train")
    run, accelerator = Run(Path(out)), _accelerator(command.outline, Path(out), device)
    with claimed(run) if accelerator.is_main_process else nullcontext():
        Pipeline(
            run, command, accelerator, Console(quiet or not accelerator.is_main_process), clock, with_memory
        )()
    return run


def _accelerator(recipe: Recipe, out: Path, device: str | None) -> Accelerator:
    chosen = choose_device(device)
    if chosen.index is not None:
        raise BleuprintError(
            f"training takes --device {chosen.type}; choose among several with CUDA_VISIBLE_DEVICES"
        )
    try:
        # The recipe's `precision` and `accumulate` rule, whatever `accelerate launch` was told.
        for name in ("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "ACCELERATE_MIXED_PRECISION"):
            os.environ.pop(name, None)
        accelerator = Accelerator(
            # The other processes wait while the first prepares the data, which may take hours.
            kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(days=7))],
            cpu=chosen.type == "cpu",
            log_with=list(recipe.trackers) or None,
            project_dir=out,
        )
    except ValueError as error:
        raise BleuprintError(str(error)) from None
    if missing := set(recipe.trackers) - {str(tracker) for tracker in accelerator.log_with}:
        raise BleuprintError(f"trackers: {min(missing)} is not installed; try pip install {min(missing)}")
    return accelerator
