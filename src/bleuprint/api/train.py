"""`bleuprint.train`."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Display
from bleuprint.data.examples import NoDirectionError
from bleuprint.devices import choose_device
from bleuprint.errors import BleuprintError
from bleuprint.inference.loading import model_folder
from bleuprint.objectives import Objective
from bleuprint.objectives.mixture import LossFunction
from bleuprint.recipes.loading import load_recipe
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.folder import Run, claimed
from bleuprint.runs.pipeline import Job
from bleuprint.runs.splits import Splits, holds_photos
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
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Run:
    """Train a model into the run folder `out`, or resume the run that is there.

    `settings` change the recipe by dotted keys, as `--set` does. An `objective` of your own runs in
    the phases that have a `custom` table or, if none has, in place of DEBLEU.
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
    }
    changes = {
        **(settings or {}),
        **splits,
        **{key: value for key, value in options.items() if value is not None},
    }
    changes |= _starting_models_direction(changes, recipe)
    plan = load_recipe(Path(recipe or _usual_recipe(changes)), changes).for_objective(objective)
    if not plan.data.train:
        raise BleuprintError("give the training data with --train")
    accelerator = _accelerator(plan, Path(out), device)
    run, display = Run(Path(out)), Display(quiet or not accelerator.is_main_process)
    with claimed(run) if accelerator.is_main_process else nullcontext():
        with display.bar("reading the data"):
            data = Splits.read(plan)
        job = Job(run, data, accelerator, display, clock)
        if job.is_finished():
            display.say(f"{run.folder} is finished; its model is {run.model}.")
        else:
            job.carry_out(objective)
    return run


def _starting_models_direction(
    changes: Mapping[str, Any], recipe: str | os.PathLike[str] | None
) -> dict[str, str | None]:
    """Its languages, where neither the user nor the data gives any."""
    plan = load_recipe(Path(recipe), changes) if recipe else _data_alone(changes)
    start_from = changes.get("start_from") or plan.start_from
    if start_from and not plan.data.source_lang and not plan.data.target_lang:
        try:
            holds_photos(plan)
        except NoDirectionError:
            if (folder := model_folder(start_from)) and ModelConfig.is_in(folder):
                config = ModelConfig.read(folder)
                return {"data.source_lang": config.source_lang, "data.target_lang": config.target_lang}
    return {}


def _data_alone(changes: Mapping[str, Any]) -> Recipe:
    """Enough of a recipe to read the data with."""
    return load_recipe("lstm", {key: changes[key] for key in changes if key.partition(".")[0] == "data"})


def _usual_recipe(changes: Mapping[str, Any]) -> str:
    if holds_photos(_data_alone(changes)):
        return "adapt-captioner" if changes.get("start_from") else "captioner"
    return "fine-tune" if changes.get("start_from") else "lstm"


def _accelerator(recipe: Recipe, out: Path, device: str | None) -> Accelerator:
    chosen = choose_device(device)
    if chosen.index is not None:
        raise BleuprintError(
            f"training takes --device {chosen.type}; choose among several with CUDA_VISIBLE_DEVICES"
        )
    try:
        # The recipe's `precision` and `accumulate` rule, whatever `accelerate launch` was told.
        os.environ.pop("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", None)
        accelerator = Accelerator(
            cpu=chosen.type == "cpu", log_with=list(recipe.trackers) or None, project_dir=out
        )
    except ValueError as error:
        raise BleuprintError(str(error)) from None
    if missing := set(recipe.trackers) - {str(tracker) for tracker in accelerator.log_with}:
        raise BleuprintError(f"trackers: {min(missing)} is not installed; try pip install {min(missing)}")
    return accelerator
