"""`bleuprint.tune`."""

import os
from dataclasses import replace
from pathlib import Path

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Display
from bleuprint.data.corpus import Corpus
from bleuprint.data.examples import Reading
from bleuprint.errors import BleuprintError, InputError
from bleuprint.inference.captioner import Captioner
from bleuprint.inference.generator import check_replaceable
from bleuprint.inference.loading import load, model_folder
from bleuprint.runs.folder import corpus_folder
from bleuprint.runs.preparation import look_at
from bleuprint.runs.splits import read_all
from bleuprint.tuning.tuner import Tuning, corpus_for, tune_and_tell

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
    elif folder is None or not ModelConfig.is_in(folder):
        raise InputError(model, "this model is not ours to change; give --out, a folder for the tuned copy")
    generator = load(model, source_lang=source_lang, target_lang=target_lang, device=device)
    config, photos = generator.config, isinstance(generator, Captioner)
    reading = Reading(config.source_lang, config.target_lang, source_column, target_column, as_name(images))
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
    for note in reading.report.warnings:
        display.warn(note)
    tuning = tune_and_tell(generator, examples, corpus, minutes * 60, display)
    if out is not None:
        generator.save(out)
    elif folder is not None:
        generator.save_tuning(folder)
    display.say(f"Saved in {out or folder}.")
    return tuning
