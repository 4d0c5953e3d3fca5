"""What a run keeps of its inputs, and whether a command may go on with it.

The same command on the same bytes reads no data again, so it resumes whatever has become of the
built-in recipes and the readers. Any other command must come to the same recipe and examples.
"""

from dataclasses import asdict, dataclass
from operator import attrgetter
from pathlib import Path
from typing import Self

from bleuprint.console import Console
from bleuprint.errors import InputError
from bleuprint.formats.examples import Example
from bleuprint.formats.reading import files_of
from bleuprint.recipes.loading import differences, load_recipe
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.command import Command
from bleuprint.runs.folder import Run
from bleuprint.runs.splits import Splits
from bleuprint.stored import Format

_FORMAT = Format()
_FOUND_BY_CONTENT = {"train", "valid", "images", "source_column", "target_column", "encoding"}


@dataclass(frozen=True)
class Inputs:
    """All that training needs of the data, beside the tokenized corpus."""

    valid: list[Example]
    test: list[Example]
    training_files: list[str]
    """The sources that the corpus knows by their index."""

    @classmethod
    def of(cls, splits: Splits) -> Self:
        return cls(splits.valid, splits.test, splits.training_files())

    @property
    def files(self) -> list[str]:
        held_out = [example.source for example in self.valid + self.test]
        return self.training_files and self.training_files + held_out

    def _digest(self, run: Run, command: Command) -> str | None:
        return command.digest([run.recipe, *map(Path, self.files)])

    def save(self, run: Run, command: Command) -> None:
        _FORMAT.write(run.inputs, {"digest": self._digest(run, command), **asdict(self)})

    @classmethod
    def stored(cls, run: Run, command: Command) -> Self | None:
        """Those of the run, if it began with this very command and these very files."""
        if not run.log or not run.inputs.exists():
            return None
        values = _FORMAT.read(run.inputs)
        valid, test = (
            [Example(source, tuple(targets)) for source, targets in values[key]] for key in ("valid", "test")
        )
        inputs = cls(valid, test, values["training_files"])
        return inputs if values["digest"] and values["digest"] == inputs._digest(run, command) else None


def resumed_recipe(run: Run, command: Command, recipe: Recipe, console: Console) -> Recipe:
    """The run's own recipe, with the command's names for the data. Other changes are refused."""
    stored = load_recipe(run.recipe, {})
    stored = stored.replace(data=stored.data.replace(**recipe.data.model_dump(include=_FOUND_BY_CONTENT)))
    changed = differences(stored, recipe)
    if changed and not _same_command(run, command, stored, recipe):
        advice = f"choose another --out, or resume it with the recipe {run.recipe}"
        raise InputError(run.folder, f"this run began with other settings ({'; '.join(changed)}); {advice}")
    if changed:
        console.warn(f"{run.recipe} stays in force where the built-in recipe differs ({'; '.join(changed)})")
    return stored


def _same_command(run: Run, command: Command, stored: Recipe, recipe: Recipe) -> bool:
    """Whether it is the built-in recipe that differs from the stored one, and not what the user asks for."""
    began = load_recipe(run.recipe, {})
    options = attrgetter("minutes", "steps", "seed", "start_from", "model.kind", "data")
    same_keys = run.log[0].get("command", command.keys) == command.keys  # format 1 did not record them
    if not (command.is_built_in and same_keys and options(stored) == options(recipe)):
        return False
    return not differences(began, command.applied_to(run.recipe).replace(data=began.data))


def check_same_data(run: Run, splits: Splits, console: Console) -> None:
    changed = [
        f"the {split} data"
        for split, digest in splits.digests.items()
        if run.log[0]["digests"][split] != digest
    ]
    if changed and run.format == 1 and not splits.task.sources_are_files and _untouched(run, splits.recipe):
        console.warn(
            f"this release reads {' and '.join(changed)} otherwise; training keeps to the stored corpus"
        )
    elif changed:
        raise InputError(
            run.folder, f"this run began with other data ({'; '.join(changed)}); choose another --out"
        )


def _untouched(run: Run, recipe: Recipe) -> bool:
    """Format 1 has no digest of the files' bytes, so their names and times must tell."""
    began, data = load_recipe(run.recipe, {}).data, recipe.data
    files = (file for name in data.train + data.valid for file in files_of(name))
    return began == data and all(file.stat().st_mtime <= run.recipe.stat().st_mtime for file in files)
