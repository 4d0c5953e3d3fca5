"""`bleuprint.load`."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast, get_args

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.loading import Languages, load_model
from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.devices import choose_device, has_fast_bfloat16
from bleuprint.errors import BleuprintError, unknown
from bleuprint.glossary.files import Glossaries, load_glossary
from bleuprint.memory.files import open_store
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import MEMORY_FILE, Store
from bleuprint.models.cpu.products import Precision
from bleuprint.models.length import LengthHeads
from bleuprint.models.packing import Packer
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.translation.captioner import Captioner
from bleuprint.translation.ensembles import ensemble_of
from bleuprint.translation.generator import Generator
from bleuprint.translation.model import Model
from bleuprint.translation.translator import Translator

Memories = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Literal[False] | None
Matches = Literal["close", "exact"]


def load(
    model: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    device: str | None = None,
    precision: str = "float32",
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
        revision: A branch, tag or commit on the Hub. `NAME@REVISION` as the model says the same.
        memory: Data or memory files to use beside a run's own memory. False turns that one off.
        matches: With "exact", the memory only gives back stored translations, and guides no search.
        glossary: Terms for every call: a file, a mapping from terms to targets, or a list of those.
        prompt: What a pretrained model is told, with `{source}` where each source goes. By default, its own.
    """
    if precision not in get_args(Precision):
        raise BleuprintError(unknown("precision", precision, get_args(Precision)))
    if matches not in get_args(Matches):
        raise BleuprintError(unknown("kind of matches", matches, get_args(Matches)))
    chosen = choose_device(device)
    if precision == "bfloat16" and not has_fast_bfloat16(chosen):
        warnings.warn(
            "this device has no instructions for bfloat16, so it is slower than float32", stacklevel=2
        )
    names = [model] if isinstance(model, str | os.PathLike) else list(model)
    if not names:
        raise BleuprintError("name at least one model")
    members = [
        generator_for(*load_model(name, (source_lang, target_lang), False, revision, prompt))
        for name in names
    ]
    generator = (
        members[0] if len(names) == 1 else ensemble_of(members, [os.fspath(name) for name in names])
    ).to(chosen)
    if not isinstance(generator, Translator) and (memory or glossary is not None):
        raise BleuprintError(
            f"this model {generator.task.action}; a memory and a glossary are for translating"
        )
    generator = replace(generator, packer=Packer(cast(Precision, precision)))
    if not isinstance(generator, Translator):
        return Model(generator)
    languages = generator.config.source_lang, generator.config.target_lang
    terms = None if glossary is None else load_glossary(glossary, languages)
    opened = _open_memory(Path(names[0]), memory, languages, has_close_matches=matches == "close")
    return Model(replace(generator, memory=opened, glossary=terms))


def load_generator(
    model: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any
) -> Generator:
    """What `load` opens with these `options`, for the package's own use."""
    return load(model, **options)._generator


def _open_memory(
    model: Path, given: Memories, languages: Languages, has_close_matches: bool
) -> Memory | None:
    if given is False:
        return None
    names = [given] if isinstance(given, str | os.PathLike) else list(given or ())
    # A run's memory may be made while this model is loaded.
    stores = [Store(model.absolute() / MEMORY_FILE)] if (model / "model").is_dir() else []
    stores += (open_store(name, languages) for name in names)
    memory = Memory(stores, languages, has_close_matches=has_close_matches)
    with memory.open():  # which refuses a damaged one, or one of other languages
        return memory if stores else None


def open_model(
    model: str | os.PathLike[str],
    languages: Languages = (None, None),
    for_training: bool = False,
    prompt: str | None = None,
) -> Generator:
    return generator_for(*load_model(model, languages, for_training, None, prompt))


def generator_for(
    checkpoint: Checkpoint,
    config: ModelConfig,
    predictor: LengthHeads | None = None,
    lexicon: Lexicon | None = None,
) -> Generator:
    if isinstance(checkpoint, CaptionerCheckpoint):
        return Captioner(checkpoint, config, predictor, lexicon=lexicon)
    return Translator(checkpoint, config, predictor, lexicon=lexicon)
