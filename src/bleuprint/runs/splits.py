"""A recipe's data: read, checked, and divided for training, validation and testing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from bleuprint.checkpoints.folders import Languages
from bleuprint.data.screening import Verdicts
from bleuprint.data.survey import Survey
from bleuprint.data.tasks import Task, task_of
from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, Split
from bleuprint.formats.reading import open_data
from bleuprint.recipes.schema import DataSettings, Recipe

_FEWEST_TO_HOLD_BACK, _MOST_HELD_BACK = 50, 1000


@dataclass(frozen=True)
class Splits:
    """Training texts are read anew on each pass, and never all held."""

    recipe: Recipe
    task: Task
    options: ReadOptions
    survey: Survey
    valid: list[Example]
    test: list[Example]
    reports: dict[str, ReadReport]
    """Of the splits that were read, and not set aside."""
    _held: list[Example]
    """The training examples, if their sources are files, which are costly to check."""
    _verdicts: Verdicts

    @classmethod
    def read(
        cls, data: DataSettings, default_langs: Languages, recipe_for: Callable[[ReadReport], Recipe]
    ) -> "Splits":
        """The recipe depends on the task and the languages, which are known once the training data is opened."""
        options = replace(data.options("train"), default_langs=default_langs)
        examples, report = open_data(data.train, options)
        recipe = recipe_for(report)
        task, data, cleaning = task_of(report), recipe.data, recipe.cleaning
        verdicts = Verdicts()
        train = task.load(task.screened(examples, report, data.train, verdicts), report, cleaning)
        held = list(train) if task.sources_are_files else []
        survey = Survey.of(held or train, task)
        if task_of(report) is not task:
            raise InputError(", ".join(data.train), f"these mix {task.data} and {task_of(report).data}")
        options = replace(options, source_lang=data.source_lang, target_lang=data.target_lang)
        reports = {"train": report}

        def held_out(split: Split) -> list[Example]:
            if not (names := getattr(data, split) or report.predefined.get(split)):
                return []
            found, reports[split] = open_data(names, replace(options, split=split))
            return task.collect(names, found, reports[split], cleaning.skip_bad_photos)

        valid, test = held_out("valid"), held_out("test")
        if len(survey.sample) < (1 if valid else 2):
            raise InputError(", ".join(data.train), f"too little to train on: {report.summary()}")
        valid = valid or survey.set_aside(recipe.validation.set_aside)
        return cls(recipe, task, options, survey, valid, test, reports, held, verdicts)

    @property
    def digests(self) -> dict[str, str]:
        return {"train": self.survey.digest, "valid": Survey.of(self.valid, self.task).digest}

    def held_back(self, overlap: set[int]) -> list[int]:
        """Without test data: the places of validation examples that are kept for the verdict, in random order.

        No source among them is trained on (`overlap`), or stays in the validation data.
        """
        keys = self.keys(self.valid)
        count = min(round(len(set(keys)) * self.recipe.validation.hold_back), _MOST_HELD_BACK)
        chosen = set(sorted(set(keys) - overlap)[:count])
        if self.test or len(chosen) < _FEWEST_TO_HOLD_BACK:
            return []
        return sorted((place for place, key in enumerate(keys) if key in chosen), key=keys.__getitem__)

    def keys(self, examples: list[Example]) -> list[int]:
        return [self.task.key(example.source) for example in examples]

    @property
    def _set_aside(self) -> set[int]:
        return set() if "valid" in self.reports else set(self.keys(self.valid))

    def training_sample(self) -> list[Example]:
        set_aside = self._set_aside
        return [example for example in self.survey.sample if self.task.key(example.source) not in set_aside]

    def training_files(self) -> list[str]:
        return [example.source for example in self.training_examples(set())] if self._held else []

    def training_examples(self, overlap: set[int]) -> Iterator[Example]:
        """Adds to `overlap` the key of each source that is also in the validation or test data."""
        set_aside, held_out = self._set_aside, set(self.keys(self.valid + self.test))
        for example in self._held or self._read_again():
            if (key := self.task.key(example.source)) not in set_aside:
                if key in held_out:
                    overlap.add(key)
                yield example

    def _read_again(self) -> Iterable[Example]:
        names = self.recipe.data.train
        examples, report = open_data(names, self.options)
        return self.task.load(
            self.task.screened(examples, report, names, self._verdicts), report, self.recipe.cleaning
        )
