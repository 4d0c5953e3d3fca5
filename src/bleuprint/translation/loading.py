"""`bleuprint.load`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

import torch

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.folders import Languages
from bleuprint.checkpoints.loading import load_model
from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.data.tasks import TRANSLATION
from bleuprint.devices import choose_device, has_fast_bfloat16
from bleuprint.errors import BleuprintError, unknown
from bleuprint.glossary.files import Glossaries, load_glossary
from bleuprint.memory.files import Matches, Memories, open_memory
from bleuprint.models.cpu.products import Precision, fast_precisions
from bleuprint.models.length import LengthHeads
from bleuprint.models.packing import Packer
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.translation.captioner import Captioner
from bleuprint.translation.ensembles import ensemble_of
from bleuprint.translation.generator import Generator
from bleuprint.translation.model import Model
from bleuprint.translation.translator import Translator


def load(
    model: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    revision: str | None = None,
    memory: Memories = None,
    matches: Matches = "close",
    glossary: Glossaries | None = None,
    prompt: str | None = None,
) -> Model:
    """Open a model for translating or captioning.

    Args:
        model: A run folder, a model folder, or a name on the Hugging Face Hub. A list of them is an ensemble.
        source_lang, target_lang: A multilingual checkpoint's direction. A model that we trained knows its own.
        device: "cpu" or "cuda". By default, a GPU if there is one.
        precision: "bfloat16" and "int8" are faster where the processor supports them, and change some outputs.
            By default, what tuning for speed chose, if this processor has it; otherwise "float32".
        revision: A branch, tag or commit on the Hub. `NAME@REVISION` as the model says the same.
        memory: Data or memory files to use beside a run's own memory. False turns that one off.
        matches: With "exact", the memory only gives back stored translations, and guides no search.
        glossary: Terms for every call: a file, a mapping from terms to targets, or a list of those.
        prompt: What a pretrained model is told, with `{source}` where each source goes. By default, its own.
    """
    names = [model] if isinstance(model, str | os.PathLike) else list(model)
    if not names:
        raise BleuprintError("name at least one model")
    chosen = choose_device(device)
    _check_precision(precision, chosen)
    members = [
        generator_for(*load_model(name, (source_lang, target_lang), "searching", revision, prompt))
        for name in names
    ]
    generator = members[0] if len(names) == 1 else ensemble_of(members, [os.fspath(name) for name in names])
    generator = _placed(generator, chosen, precision)
    if not isinstance(generator, Translator):
        if memory or glossary is not None:
            raise BleuprintError(
                f"this model {generator.task.action}; a memory and a glossary are for translating"
            )
        return Model(generator)
    languages = generator.config.source_lang, generator.config.target_lang
    terms = None if glossary is None else load_glossary(glossary, languages)
    opened = open_memory(Path(names[0]), memory, languages, matches)
    return Model(replace(generator, memory=opened, glossary=terms))


def load_translator(
    model: str,
    languages: Languages,
    device: str | None = None,
    precision: str | None = None,
    prompt: str | None = None,
) -> Translator:
    """For a command that only translates. It loads sooner than with `load`, and may not be saved."""
    chosen = choose_device(device)
    _check_precision(precision, chosen)
    generator = generator_for(*load_model(model, languages, "only searching", None, prompt))
    generator.require(TRANSLATION, "translate text")
    return cast(Translator, _placed(generator, chosen, precision))


def _check_precision(precision: str | None, device: torch.device) -> None:
    if precision not in (None, *get_args(Precision)):
        raise BleuprintError(unknown("precision", str(precision), get_args(Precision)))
    if precision == "bfloat16" and not has_fast_bfloat16(device):
        warnings.warn(
            "this device has no instructions for bfloat16, so it is slower than float32", stacklevel=3
        )


def _placed(generator: Generator, device: torch.device, precision: str | None) -> Generator:
    if precision is None:
        precision = generator.config.precision
        if precision != "float32" and precision not in fast_precisions(device):
            precision = "float32"
    return replace(generator.to(device), packer=Packer(cast(Precision, precision)))


def load_generator(
    model: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any
) -> Generator:
    """What `load` opens with these `options`, for the package's own use."""
    return load(model, **options)._generator


def open_model(
    model: str | os.PathLike[str],
    languages: Languages = (None, None),
    for_training: bool = False,
    prompt: str | None = None,
) -> Generator:
    return generator_for(
        *load_model(model, languages, "training" if for_training else "searching", None, prompt)
    )


def generator_for(
    checkpoint: Checkpoint,
    config: ModelConfig,
    predictor: LengthHeads | None = None,
    lexicon: Lexicon | None = None,
) -> Generator:
    if isinstance(checkpoint, CaptionerCheckpoint):
        return Captioner(checkpoint, config, predictor, lexicon=lexicon)
    return Translator(checkpoint, config, predictor, lexicon=lexicon)
