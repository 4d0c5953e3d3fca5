"""A recipe's data: read, checked, and divided for training, validation and testing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bleuprint.data.captions import checked
from bleuprint.data.examples import Example, Reading, ReadReport, Split
from bleuprint.data.reading import read_examples
from bleuprint.data.survey import Survey, keys_of, source_key
from bleuprint.errors import InputError
from bleuprint.recipes.schema import Recipe


@dataclass(frozen=True)
class Splits:
    """Training texts are read anew on each pass, and never all held."""

    recipe: Recipe
    """With the languages that the files named."""
    survey: Survey
    valid: list[Example]
    test: list[Example]
    reports: dict[str, ReadReport]
    """Of the splits that were read, and not set aside."""
    photos: list[Example] | None
    """The training examples, if their sources are photos."""

    @classmethod
    def read(cls, recipe: Recipe) -> "Splits":
        reading, skip = recipe.data.reading("train"), recipe.cleaning.skip_bad_photos
        photos = read_all(recipe.data.train, reading, skip) if holds_photos(recipe) else None
        survey = Survey.of(photos or _cleaned(recipe, reading))
        if reading.photos and not photos:
            raise InputError(", ".join(recipe.data.train), "these mix texts and photos")
        data = recipe.data.replace(source_lang=reading.source_lang, target_lang=reading.target_lang)
        reports = {"train": reading.report}
        held: dict[Split, list[Example]] = {"valid": [], "test": []}
        for split in held:
            # A file that divides itself also gives the splits that the user did not name.
            if names := getattr(data, split) or reading.divided.get(split):
                own = data.reading(split)
                held[split], reports[split] = read_all(names, own, skip, photos=bool(photos)), own.report
        if len(survey.sample) < (1 if held["valid"] else 2):
            raise InputError(", ".join(data.train), f"too little to train on: {reading.report.summary()}")
        valid = held["valid"] or survey.set_aside(recipe.validation.set_aside)
        return cls(recipe.replace(data=data), survey, valid, held["test"], reports, photos)

    @property
    def digests(self) -> dict[str, str]:
        return {"train": self.survey.digest, "valid": Survey.of(self.valid).digest}

    @property
    def valid_in_use(self) -> list[Example]:
        count = min(len(self.valid), self.recipe.validation.most)
        return [self.valid[place * len(self.valid) // count] for place in range(count)]

    @property
    def _set_aside(self) -> set[int]:
        return set() if "valid" in self.reports else keys_of(self.valid)

    def training_sample(self) -> list[Example]:
        set_aside = self._set_aside
        return [example for example in self.survey.sample if source_key(example.source) not in set_aside]

    def training_examples(self, overlap: set[int]) -> Iterator[Example]:
        """Adds to `overlap` the key of each source that is also in the validation or test data."""
        set_aside, held = self._set_aside, keys_of(self.valid + self.test)
        for example in self.photos or _cleaned(self.recipe, self.recipe.data.reading("train")):
            key = source_key(example.source)
            if key not in set_aside:
                if key in held:
                    overlap.add(key)
                yield example


def holds_photos(recipe: Recipe) -> bool:
    """Judged by the first example."""
    reading = replace(recipe.data.reading("train"), locate=False)
    next(read_examples(recipe.data.train, reading), None)
    return reading.photos


def read_all(
    names: Sequence[str],
    reading: Reading,
    skip_bad_photos: bool = False,
    photos: bool | None = None,
    most: int | None = None,
) -> list[Example]:
    """`photos` says which kind of source is needed, if it matters."""
    examples = list(islice(read_examples(names, reading), most))
    if examples and photos is not None and photos != reading.photos:
        kinds = ("pairs of texts", "captions of photos")
        raise InputError(
            ", ".join(names), f"these are {kinds[reading.photos]}, and the model needs {kinds[photos]}"
        )
    if reading.photos:
        examples = checked(examples, reading.report, skip_bad_photos)
    if not examples:
        raise InputError(", ".join(names), f"nothing to use: {reading.report.summary()}")
    return examples


def _cleaned(recipe: Recipe, reading: Reading) -> Iterator[Example]:
    return recipe.cleaning.clean(read_examples(recipe.data.train, reading), reading.report)
