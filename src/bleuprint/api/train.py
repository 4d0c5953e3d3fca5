"""`bleuprint.train`."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

from accelerate import Accelerator, InitProcessGroupKwargs

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.console import Console
from bleuprint.devices import choose_device
from bleuprint.errors import BleuprintError
from bleuprint.files import atomic_file
from bleuprint.formats.tables.in_memory import Rows, is_names, write_rows
from bleuprint.metrics.corpus import named_metric
from bleuprint.metrics.scoring import Reward
from bleuprint.objectives import Objective
from bleuprint.objectives.mixture import LossFunction
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.command import Command, Invocation
from bleuprint.runs.folder import Run, claimed
from bleuprint.runs.pipeline import run_pipeline
from bleuprint.training.budget import Clock


def train(
    recipe: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    train: Data | Rows | None = None,
    valid: Data | Rows | None = None,
    test: Data | Rows | None = None,
    start_from: str | os.PathLike[str] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    objective: Objective | LossFunction | None = None,
    with_memory: bool = False,
    metric: str | Reward | None = None,
    prompt: str | None = None,
    lora: int | None = None,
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
        train, valid, test: Data, a list of pairs, or a `datasets.Dataset`. Without `valid`, some of `train` is set aside.
        start_from: A model to fine-tune.
        minutes, steps, seed: The run's budget, and its seed.
        seeds: Make a comparison: train each branch of the recipe this many times, and test each against the control.
        settings: Changes to the recipe by dotted key, as `--set` takes them.
        objective: Your own. It runs in the phases that have a `custom` table or, if none has, in place of DEBLEU.
        with_memory: Also keep the training pairs in the run, as a translation memory.
        metric: What to train on and choose by, in place of BLEU: "chrf", "rouge_l", "cider", or a
            `fn(hypotheses, references)` that returns a number for each hypothesis.
        prompt: What the model of `start_from` is told, with `{source}` where each source goes. It is saved with it.
        lora: The rank of adapters, to train in place of that model's weights.
        source_lang, target_lang, source_column, target_column, images, encoding: As for `bleuprint.read`.
        device: "cpu" or "cuda". By default, a GPU if there is one.
        quiet: Print no progress.
    """
    clock, run = Clock(), Run(Path(out))
    metric_name, metric_function = named_metric(metric)
    options = {
        "metric": metric_name,
        "start_from": as_name(start_from),
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "seeds": seeds,
        "prompt": prompt,
        "lora": lora,
        "data.source_lang": source_lang,
        "data.target_lang": target_lang,
        "data.source_column": source_column,
        "data.target_column": target_column,
        "data.images": as_name(images),
        "data.encoding": encoding,
    }
    given = {key: value for key, value in options.items() if value is not None}
    with tempfile.TemporaryDirectory() as scratch:
        splits = _named({"train": train, "valid": valid, "test": test}, Path(scratch), run)
        command = Command(
            as_name(recipe), {**(settings or {}), **splits, **given}, objective, metric_function, with_memory
        )
        if not command.outline.data.train:
            raise BleuprintError("give the training data with --train")
        accelerator = _accelerator(command.outline, run.folder, device)
        is_main = accelerator.is_main_process
        with claimed(run) if is_main else nullcontext():
            if is_main:
                _keep_rows(Path(scratch), run)
            run_pipeline(Invocation(run, command, accelerator, Console(quiet or not is_main), clock))
    return run


def _named(splits: Mapping[str, Data | Rows | None], scratch: Path, run: Run) -> dict[str, list[str]]:
    """Recipe keys. Rows are written into `scratch`, and named as they will be once the run has them."""
    names = {}
    for split, data in splits.items():
        if data is not None and not is_names(data):
            data = run.state / write_rows(cast(Rows, data), split, scratch).name
        if data:
            names[f"data.{split}"] = as_names(cast(Data, data))
    return names


def _keep_rows(scratch: Path, run: Run) -> None:
    for rows in scratch.iterdir():
        with atomic_file(run.state / rows.name) as draft:
            shutil.copyfile(rows, draft)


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
