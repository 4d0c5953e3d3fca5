"""`bleuprint.tune`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.api.display import Display
from bleuprint.api.preparing import look_at
from bleuprint.api.run_folder import corpus_folder
from bleuprint.api.splits import read_all
from bleuprint.data.corpus import Corpus
from bleuprint.data.examples import Example, Reading
from bleuprint.errors import BleuprintError, InputError
from bleuprint.inference.captioning import PhotoGenerator
from bleuprint.inference.card import Card
from bleuprint.inference.generator import Generator, check_replaceable
from bleuprint.inference.loading import load, model_folder
from bleuprint.tuning.tuner import Tuning, corpus_for, tune_generator

_MOST_PAIRS_READ, _MOST_PHOTOS_READ = 100_000, 2000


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
    images: str | os.PathLike[str] | None = None,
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
    card, photos = generator.card, isinstance(generator, PhotoGenerator)
    reading = Reading(card.source_lang, card.target_lang, source_column, target_column, as_name(images))
    examples = read_all(as_names(valid), replace(reading, split="valid"), photos=photos)
    look_at(generator, examples, display)
    if train is not None:
        most = _MOST_PHOTOS_READ if photos else _MOST_PAIRS_READ
        pairs = read_all(as_names(train), replace(reading, split="train"), photos=photos, most=most)
        look_at(generator, pairs, display)
        corpus = corpus_for(generator, list(map(generator.masked, pairs)))
    elif not photos and folder is not None and corpus_folder(folder.resolve().parent).exists():
        corpus = Corpus.open(corpus_folder(folder.resolve().parent))
    else:
        corpus = corpus_for(generator, list(map(generator.masked, examples[2::3])))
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
