"""From a recipe's data to what training needs: validation examples, a model and a tokenized corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from bleuprint.api.display import Display
from bleuprint.api.recipe import Recipe
from bleuprint.data.corpus import Corpus, tokenize
from bleuprint.data.examples import Example, Reading, Tally
from bleuprint.data.reading import read_examples
from bleuprint.data.survey import Survey, keys_of, source_key
from bleuprint.errors import InputError
from bleuprint.inference.card import Card
from bleuprint.inference.checkpoint import Checkpoint, LstmCheckpoint
from bleuprint.inference.generator import Generator, masked
from bleuprint.inference.loading import open_model
from bleuprint.metrics.corpus import guess_unspaced_language, tokenizer_for
from bleuprint.text.placeholders import STAND_IN_LETTERS
from bleuprint.text.sentences import split_line
from bleuprint.text.subwords import Subwords
from bleuprint.text.words import Words

_SMALL_CORPUS = 10_000
_LEAST_LONGEST_SOURCE = 48  # tokens; a corpus of short phrases is no reason to cut a sentence up
_PARAGRAPH_SHARE = 0.1  # of sources with many sentences, from which a model is taken to read them whole


@dataclass(frozen=True)
class Splits:
    """A recipe's data. The training examples are read anew on each pass, and never all held."""

    recipe: Recipe
    """With the languages that the files named."""
    survey: Survey
    valid: list[Example]
    test: list[Example]
    tallies: dict[str, Tally]

    @classmethod
    def read(cls, recipe: Recipe) -> "Splits":
        reading = recipe.data.reading()
        survey = Survey.of(_cleaned(recipe, reading))
        if reading.photos:
            raise InputError(
                ", ".join(recipe.data.train), "these are captions of photos, and train takes text only"
            )
        if len(survey.sample) < (1 if recipe.data.valid else 2):
            raise InputError(
                ", ".join(recipe.data.train), f"too little to train on: {reading.tally.summary()}"
            )
        data = recipe.data.replace(source_lang=reading.source_lang, target_lang=reading.target_lang)
        tallies = {"train": reading.tally}
        held: dict[str, list[Example]] = {"valid": [], "test": []}
        for split, names in (("valid", data.valid), ("test", data.test)):
            if names:
                reading = data.reading()
                held[split], tallies[split] = read_all(names, reading), reading.tally
        valid = held["valid"] or survey.set_aside(recipe.validation.set_aside)
        return cls(recipe.replace(data=data), survey, valid, held["test"], tallies)

    @property
    def digests(self) -> dict[str, str]:
        return {"train": self.survey.digest, "valid": Survey.of(self.valid).digest}

    @property
    def valid_in_use(self) -> list[Example]:
        count = min(len(self.valid), self.recipe.validation.most)
        return [self.valid[place * len(self.valid) // count] for place in range(count)]

    @property
    def _set_aside(self) -> set[int]:
        return set() if self.recipe.data.valid else keys_of(self.valid)

    def training_sample(self) -> list[Example]:
        set_aside = self._set_aside
        return [example for example in self.survey.sample if source_key(example.source) not in set_aside]

    def training_examples(self, overlap: set[int]) -> Iterator[Example]:
        """Adds to `overlap` the key of each source that is also in the validation or test data."""
        set_aside, held = self._set_aside, keys_of(self.valid + self.test)
        for example in _cleaned(self.recipe, self.recipe.data.reading()):
            key = source_key(example.source)
            if key not in set_aside:
                if key in held:
                    overlap.add(key)
                yield example


def read_all(names: Sequence[str], reading: Reading) -> list[Example]:
    examples = list(read_examples(names, reading))
    if not examples:
        raise InputError(", ".join(names), f"nothing to use: {reading.tally.summary()}")
    return examples


def _cleaned(recipe: Recipe, reading: Reading) -> Iterator[Example]:
    return recipe.cleaning.clean(read_examples(recipe.data.train, reading), reading.tally)


def first_generator(splits: Splits, display: Display) -> Generator:
    """The model that a run starts from. Search settings tuned for a starting model stay behind."""
    recipe, data = splits.recipe, splits.recipe.data
    if recipe.start_from is None:
        if splits.survey.count < _SMALL_CORPUS:
            display.warn(
                f"{splits.survey.count:,} pairs are few for training from nothing. Start from a pretrained "
                "model: --from google-t5/t5-small, or an OPUS-MT model for your languages"
            )
        start = Generator(_untrained(splits), Card(longest_source=_LEAST_LONGEST_SOURCE))
    else:
        start = open_model(recipe.start_from, data.source_lang, data.target_lang, for_training=True)
    old, sample = start.card, splits.survey.sample[:500]
    target_lang = data.target_lang or old.target_lang
    tokenize = recipe.validation.tokenize or old.tokenize
    if not tokenize and not target_lang:
        tokenize = tokenizer_for(guess_unspaced_language([example.targets[0] for example in sample]))
    paragraphs = sum(
        len(split_line(example.source, data.source_lang, lambda _: True)) > 1 for example in sample
    )
    rewrites = recipe.cleaning.rewriting.model_dump(exclude_defaults=True)
    card = Card(
        source_lang=data.source_lang or old.source_lang,
        target_lang=target_lang,
        rewriting=old.rewriting.replace(**rewrites),
        tokenize=tokenize,
        lowercase=recipe.validation.lowercase or old.lowercase,
        longest_source=None if paragraphs > _PARAGRAPH_SHARE * len(sample) else old.longest_source,
        searches={} if start.predictor else old.searches,
    )
    return Generator(start.checkpoint, card)


def _untrained(splits: Splits) -> Checkpoint:
    """A network with a tokenizer learnt from the training data."""
    recipe, rewriting = splits.recipe, splits.recipe.cleaning.rewriting
    sample = [masked(example, rewriting) for example in splits.training_sample()]
    sources = [example.source for example in sample]
    targets = [target for example in sample for target in example.targets]
    size = recipe.tokenizer.size_for(splits.survey.count)
    torch.manual_seed(recipe.seed)
    if recipe.model.kind == "lstm" and recipe.tokenizer.kind == "words":
        return LstmCheckpoint.create(recipe.model, Words.learn(sources, targets, size))
    alphabet = rewriting.rewrite(" ".join([*splits.survey.alphabet, *STAND_IN_LETTERS]))
    subwords = Subwords.learn(sources + targets, size, alphabet)
    if recipe.model.kind == "lstm":
        return LstmCheckpoint.create(recipe.model, subwords)
    from bleuprint.inference.pretrained import TransformerCheckpoint

    return TransformerCheckpoint.create(recipe.model, subwords)


def write_corpus(folder: Path, splits: Splits, generator: Generator, display: Display) -> dict[str, Any]:
    """Tokenize the training data into `folder`, and return an account of all the data for the log."""
    overlap: set[int] = set()
    tally = Tally(left_out=splits.tallies["train"].left_out.copy(), notes=splits.tallies["train"].notes)
    examples = map(generator.masked, splits.training_examples(overlap))
    cleaning = generator.within_positions(splits.recipe.cleaning)
    corpus = Corpus.write(folder, tokenize(examples, generator.checkpoint.tokenizer, cleaning, tally))
    if not len(corpus):
        raise InputError(", ".join(splits.recipe.data.train), f"nothing to train on: {tally.summary()}")
    if (longest := generator.card.longest_source) is not None:
        generator.card = generator.card.replace(longest_source=max(longest, int(corpus.lengths[:, 0].max())))
    account: dict[str, Any] = {"event": "data", "digests": splits.digests}
    for split, own in (splits.tallies | {"train": tally}).items():
        display.tell(split, own)
        account[split] = {"kept": own.kept, "left_out": dict(own.left_out)}
    if not splits.recipe.data.valid:
        display.say(f"valid: {len(splits.valid):,} sources set aside from the training data")
    for split, held in (("valid", splits.valid), ("test", splits.test)):
        seen = [place for place, example in enumerate(held) if source_key(example.source) in overlap]
        account[f"{split}_seen_in_training"] = seen
        if seen:
            display.warn(f"{len(seen):,} of {len(held):,} {split} sources are also in the training data")
    return account
