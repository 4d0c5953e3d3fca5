"""`bleuprint.tune`."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from bleuprint.api.arguments import Data, as_names
from bleuprint.api.display import Display
from bleuprint.api.preparing import read_all
from bleuprint.api.run_folder import corpus_folder
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Corpus, tokenize
from bleuprint.data.examples import Example, Reading, Tally
from bleuprint.data.reading import read_examples
from bleuprint.errors import BleuprintError, InputError
from bleuprint.inference.card import Card
from bleuprint.inference.generator import Generator, check_replaceable
from bleuprint.inference.loading import load, model_folder
from bleuprint.tuning.tuner import Tuning, tune_generator

_MOST_PAIRS_READ = 100_000


def tune(
    model: str | os.PathLike[str],
    *,
    valid: Data,
    train: Data | None = None,
    minutes: float = 5.0,
    out: str | os.PathLike[str] | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Tuning:
    """Fit the length predictors, find the best search and its settings, and save them with the model.

    The predictors learn from `train`, or from a run's own training data, or from a third of `valid`.
    """
    display, folder = Display(quiet), model_folder(model)
    if minutes <= 0:
        raise BleuprintError(f"--minutes must be above 0, not {minutes}")
    if out is not None:
        check_replaceable(Path(out))
    elif folder is None or not Card.is_in(folder):
        raise InputError(model, "this model is not ours to change; give --out, a folder for the tuned copy")
    generator = load(model, source_lang=source_lang, target_lang=target_lang, device=device)
    reading = Reading(generator.card.source_lang, generator.card.target_lang, source_column, target_column)
    examples = read_all(as_names(valid), reading)
    if train is not None:
        corpus = _corpus(generator, list(islice(read_examples(as_names(train), reading), _MOST_PAIRS_READ)))
    elif folder is not None and corpus_folder(folder.resolve().parent).exists():
        corpus = Corpus.open(corpus_folder(folder.resolve().parent))
    else:
        corpus = _corpus(generator, examples[2::3])
        examples = examples[0::3] + examples[1::3]
    for note in reading.tally.notes:
        display.warn(note)
    tuning = tune_and_tell(generator, examples, corpus, minutes * 60, display)
    if out is not None:
        generator.save(out)
    elif folder is not None:
        generator.save_tuning(folder)
    display.say(f"Saved in {out or folder}.")
    return tuning


def tune_and_tell(
    generator: Generator, valid: Sequence[Example], corpus: Corpus, seconds: float, display: Display
) -> Tuning:
    with display.bar("tuning", echo=True) as show:
        tuning = tune_generator(generator, valid, corpus, seconds, show)
    display.say(f"Trials saw {tuning.seen:,} sentences. BLEU on the {tuning.unseen:,} that they did not see:")
    for name, tuned in tuning.searches.items():
        settings = " ".join(
            f"{key}={value}" for key, value in tuned.search.model_dump(exclude_defaults=True).items()
        )
        verdict = f"now {settings}" if tuned.improved else "its settings stay as they were"
        display.say(
            f"  {name}: {tuned.start_bleu:.2f} before, {tuned.winner_bleu:.2f} after {tuned.trials} trials; {verdict}"
        )
    display.say(f"The model's default search is {tuning.chosen}.")
    return tuning


def _corpus(generator: Generator, examples: Sequence[Example]) -> Corpus:
    tally = Tally()
    cleaning = generator.within_positions(Cleaning(max_length=1024))
    corpus = Corpus.of(
        tokenize(map(generator.masked, examples), generator.checkpoint.tokenizer, cleaning, tally)
    )
    if not len(corpus):
        raise BleuprintError(f"nothing to fit the length predictors on: {tally.summary()}")
    return corpus
