"""What a run keeps of its inputs, and whether a command may go on with it.

The same command on the same bytes reads no data again, so it resumes whatever has become of the
built-in recipes and the readers. Any other command must come to the same recipe and examples.
"""

from dataclasses import asdict, dataclass
from operator import attrgetter
from pathlib import Path
from typing import Self

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.formats.reading import files_of
from bleuprint.recipes.loading import differences
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.command import Command, Invocation
from bleuprint.runs.folder import FORMAT, Run
from bleuprint.runs.splits import Splits
from bleuprint.stored import Format

_FORMAT = Format(lambda inputs: inputs | {"held_back": []})
_FOUND_BY_CONTENT = {"train", "valid", "images", "source_column", "target_column", "encoding"}
_SET_BY_OPTIONS = attrgetter("minutes", "steps", "seed", "seeds", "start_from", "model.kind", "data")


@dataclass(frozen=True)
class Inputs:
    """All that training needs of the data, beside the tokenized corpus."""

    valid: list[Example]
    test: list[Example]
    held_back: list[Example]
    """Validation examples that choose neither the model nor its search."""
    training_files: list[str]
    """The sources that the corpus knows by their index."""

    @classmethod
    def of(cls, splits: Splits, held_back: list[int]) -> Self:
        places = set(held_back)
        valid = [example for place, example in enumerate(splits.valid) if place not in places]
        return cls(valid, splits.test, [splits.valid[place] for place in held_back], splits.training_files())

    @property
    def files(self) -> list[str]:
        held_out = [example.source for example in self.valid + self.test + self.held_back]
        return self.training_files + held_out if self.training_files else []

    def digest(self, run: Run, command: Command) -> str | None:
        return command.digest([run.recipe, *map(Path, self.files)])

    def save(self, run: Run, command: Command) -> None:
        _FORMAT.write(run.inputs, {"digest": self.digest(run, command), **asdict(self)})

    @classmethod
    def load(cls, run: Run) -> tuple[Self, str | None]:
        """With the digest that they had when the run began."""
        values = _FORMAT.read(run.inputs)
        valid, test, held_back = (
            [Example(source, tuple(targets)) for source, targets in values[key]]
            for key in ("valid", "test", "held_back")
        )
        return cls(valid, test, held_back, values["training_files"]), values["digest"]


def resumed_inputs(call: Invocation, began: Recipe) -> Inputs:
    """Refuses a command with other settings or data than the run `began` with."""
    run, command = call.run, call.command
    stored, digest = Inputs.load(run) if run.inputs.exists() else (None, None)
    if stored and digest and digest == stored.digest(run, command):
        return stored

    def recipe_for(report: ReadReport) -> Recipe:
        return _resumed_recipe(call, began, command.recipe(report))

    with call.console.progress("reading the data"):
        splits = Splits.read(
            command.outline.data, (began.data.source_lang, began.data.target_lang), recipe_for
        )
    changed = [
        f"the {split} data"
        for split, digest in splits.digests.items()
        if run.log[0]["digests"][split] != digest
    ]
    if changed and not _only_readers_changed(run, began, splits):
        raise InputError(
            run.folder, f"this run began with other data ({'; '.join(changed)}); choose another --out"
        )
    if changed:
        call.console.info(
            f"This release reads {' and '.join(changed)} differently. The run keeps what it stored."
        )
    return stored if changed and stored else Inputs.of(splits, run.log[0]["held_back"])


def _resumed_recipe(call: Invocation, began: Recipe, asked: Recipe) -> Recipe:
    """The run's own recipe, with the command's names for the data. Other changes are refused."""
    run = call.run
    resumed = began.replace(data=began.data.replace(**asked.data.model_dump(include=_FOUND_BY_CONTENT)))
    if changed := "; ".join(differences(resumed, asked)):
        if not (
            _SET_BY_OPTIONS(resumed) == _SET_BY_OPTIONS(asked) and _same_settings(run, call.command, began)
        ):
            advice = f"choose another --out, or resume it with the recipe {run.recipe}"
            raise InputError(run.folder, f"this run began with other settings ({changed}); {advice}")
        call.console.info(f"{run.recipe} stays in force where the built-in recipe differs ({changed})")
    return resumed


def _same_settings(run: Run, command: Command, began: Recipe) -> bool:
    """Whether the command names the built-in recipe that the run began with, and makes the same changes to it."""
    same_keys = run.log[0].get("command", command.keys) == command.keys  # format 1 did not record them
    if not (command.is_built_in and same_keys):
        return False
    return not differences(began, command.applied_to(run.recipe).replace(data=began.data))


def _only_readers_changed(run: Run, began: Recipe, splits: Splits) -> bool:
    """Whether an earlier release began the run, on text files that have kept their names and times."""
    data = splits.recipe.data
    if run.format == FORMAT.version or splits.task.sources_are_files or data != began.data:
        return False
    files = (file for name in data.train + data.valid for file in files_of(name))
    return all(file.stat().st_mtime <= run.recipe.stat().st_mtime for file in files)
