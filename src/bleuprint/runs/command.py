"""What a user asked `train` for, and the recipe that it comes to."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from bleuprint.console import Console
from bleuprint.data.tasks import task_of
from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.reading import files_of
from bleuprint.metrics.scoring import Reward
from bleuprint.objectives import Objective
from bleuprint.objectives.mixture import LossFunction
from bleuprint.recipes.comparison import planned
from bleuprint.recipes.loading import BUILT_IN, load_recipe
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.folder import Run
from bleuprint.training.budget import Clock


@dataclass(frozen=True)
class Command:
    recipe_name: str | None
    changes: Mapping[str, Any]
    """To the recipe, by dotted key."""
    objective: Objective | LossFunction | None
    metric_function: Reward | None = None
    with_memory: bool = False

    @property
    def is_built_in(self) -> bool:
        return self.recipe_name is None or (
            self.recipe_name in BUILT_IN and not Path(self.recipe_name).is_file()
        )

    @property
    def keys(self) -> list[str | None]:
        """The built-in recipe's name, and the settings that are changed in it."""
        changed = sorted(key for key in self.changes if not key.startswith("data."))
        return [self.recipe_name if self.is_built_in else "", *changed]

    @cached_property
    def outline(self) -> Recipe:
        """Right in its data, starting model and trackers, which are needed before the task is known."""
        if self.recipe_name:
            return self.applied_to(self.recipe_name)
        early = ("data", "start_from", "trackers")
        return load_recipe(
            "lstm", {key: value for key, value in self.changes.items() if key.split(".")[0] in early}
        )

    def recipe(self, report: ReadReport) -> Recipe:
        """For the task and the languages of the training data."""
        if self.with_memory and report.photos:
            raise BleuprintError("--with-memory is for pairs of texts, and these are captions of photos")
        task = task_of(report)
        recipe = self.applied_to(
            self.recipe_name or (task.fine_tuning_recipe if self.outline.start_from else task.recipe)
        )
        return recipe.replace(
            data=recipe.data.replace(source_lang=report.source_lang, target_lang=report.target_lang)
        )

    def applied_to(self, name: str | Path, defaults: Mapping[str, Any] | None = None) -> Recipe:
        recipe = load_recipe(name, {**(defaults or {}), **self.changes}).for_objective(self.objective)
        if recipe.metric == "custom" and self.metric_function is None:
            raise BleuprintError(
                "the metric custom is a program's own function; pass it to bleuprint.train as metric="
            )
        recipe = recipe.for_metric() if "metric" in self.changes else recipe
        planned(recipe)  # a comparison that cannot be made is refused before any work
        return recipe

    def digest(self, more_files: Iterable[Path]) -> str | None:
        """Of the arguments and the bytes of every file that they name. None if a file is a pipe, or is gone."""
        data, asked = self.outline.data, [self.recipe_name, self.changes, self.objective is None]
        names = [*data.train, *data.valid, *data.test]
        if not self.is_built_in:
            names.append(str(self.recipe_name))
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode())
        for path in [*(file for name in names for file in files_of(name)), *more_files]:
            if not path.is_file():
                return None
            with path.open("rb") as file:
                digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


@dataclass(frozen=True)
class Invocation:
    """One process of one call of `train`."""

    run: Run
    command: Command
    accelerator: Accelerator
    console: Console
    clock: Clock
