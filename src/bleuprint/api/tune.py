"""`bleuprint.tune`."""

import os
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.folders import check_replaceable, model_folder
from bleuprint.checkpoints.saving import save_tuning
from bleuprint.console import Console
from bleuprint.data.corpus import Corpus
from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.examples import Example, ReadOptions
from bleuprint.formats.reading import open_data
from bleuprint.metrics.corpus import named_metric
from bleuprint.metrics.scoring import Reward
from bleuprint.runs.folder import Run
from bleuprint.translation.generator import Generator
from bleuprint.translation.loading import load_generator
from bleuprint.tuning.calibration import calibrated
from bleuprint.tuning.driver import Tuning, goal_named
from bleuprint.tuning.tuner import corpus_for, tune_generator

_CALIBRATION_SHARE = 0.1  # of the time


def tune(
    model: str | os.PathLike[str],
    *,
    valid: Data,
    train: Data | None = None,
    minutes: float = 5.0,
    out: str | os.PathLike[str] | None = None,
    memory: Data | None = None,
    goal: str = "quality",
    metric: str | Reward | None = None,
    prompt: str | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Tuning:
    """Fit the length predictors, find the best search, calibrate confidence, and save all with the model.

    Args:
        model: As for `bleuprint.load`.
        valid: The data on which settings are compared.
        train: What the predictors or the shortlist learn from. By default, a run's own training data, or a third of `valid`.
        minutes: The time to take.
        out: A folder for a tuned copy. By default, the model is changed in place.
        memory: As for `bleuprint.load`. Confidence is calibrated with it too.
        metric: As for `bleuprint.train`. By default, the one that the model was trained on.
        prompt: As for `bleuprint.load`.
        goal: "quality", or "speed" for the fastest search that keeps the score of beam search at size 5.
        source_lang, target_lang, source_column, target_column, images, encoding: As for `bleuprint.read`.
        device, quiet: As for `bleuprint.train`.
    """
    console, folder = Console(quiet), model_folder(model)
    chosen_goal = goal_named(goal)
    metric_name, metric_function = named_metric(metric)
    if minutes <= 0:
        raise BleuprintError(f"--minutes must be above 0, not {minutes}")
    if out is not None:
        check_replaceable(Path(out))
    elif folder is None or not ModelConfig.is_in(folder):
        raise InputError(
            model,
            "bleuprint did not write this model, and leaves it as it is; give --out, a folder for the tuned copy",
        )
    generator = load_generator(
        model,
        source_lang=source_lang,
        target_lang=target_lang,
        device=device,
        precision="float32",
        memory=memory,
        prompt=prompt,
    )
    generator = replace(
        generator, config=generator.config.replace(metric=metric_name or generator.config.metric)
    )
    reading = ReadOptions(
        None, None, source_column, target_column, as_name(images), "valid", encoding=encoding
    )
    held_out = examples = examples_for(generator, valid, reading, console)
    deadline, calibrating = time.monotonic() + 60 * minutes, _CALIBRATION_SHARE * 60 * minutes
    if train is None:
        corpus, examples = training_corpus(generator, model, examples)
    else:
        pairs = examples_for(generator, train, replace(reading, split="train"), console)
        corpus = corpus_for(generator, list(generator.prepare(pairs)))
    tuned, tuning = tune_generator(
        generator,
        examples,
        corpus,
        chosen_goal,
        deadline - calibrating - time.monotonic(),
        console,
        metric_function,
    )
    tuned = calibrated(tuned, held_out, calibrating)
    if out is not None:
        tuned.save(out)
    elif folder is not None:
        save_tuning(folder, tuned.config, tuned.predictor, tuned.lexicon)
    console.info(f"Saved in {out or folder}.")
    return tuning


def examples_for(generator: Generator, data: Data, reading: ReadOptions, console: Console) -> list[Example]:
    """In the model's languages. Of training data, only as much as tuning has use for."""
    config, task = generator.config, generator.task
    options = replace(reading, source_lang=config.source_lang, target_lang=config.target_lang)
    found, report = open_data(as_names(data), options)
    most = task.tuning_examples if reading.split == "train" else None
    examples = task.collect(as_names(data), islice(found, most), report)
    console.notify(report)
    generator.preload([example.source for example in examples], console)
    return examples


def training_corpus(
    generator: Generator, model: str | os.PathLike[str], valid: list[Example]
) -> tuple[Corpus, list[Example]]:
    """A run's own, or else a third of `valid`. Also returns what is left of that."""
    folder = model_folder(model)
    if folder and not generator.task.sources_are_files:
        parent = folder.resolve().parent
        if (stored := Run(parent.parent if parent.name == "phases" else parent).corpus).exists():
            return Corpus.open(stored), valid
    return corpus_for(generator, list(generator.prepare(valid[2::3]))), valid[0::3] + valid[1::3]
