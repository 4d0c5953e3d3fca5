"""`bleuprint.load`."""

import os
import warnings
from dataclasses import replace
from typing import cast, get_args

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.loading import Languages, load_model
from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.devices import choose_device, has_fast_bfloat16
from bleuprint.errors import BleuprintError, unknown
from bleuprint.inference.captioner import Captioner
from bleuprint.inference.generator import Generator
from bleuprint.inference.translator import Translator
from bleuprint.models.cpu.products import Precision
from bleuprint.models.length import LengthHeads
from bleuprint.models.packing import Packer


def load(
    model: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    device: str | None = None,
    precision: str = "float32",
) -> Generator:
    """Open a model for translating or captioning.

    Args:
        model: A run folder, a model folder, or a name on the Hugging Face Hub.
        source_lang, target_lang: A multilingual checkpoint's direction. A model that we trained knows its own.
        device: "cpu" or "cuda". By default, a GPU if there is one.
        precision: "bfloat16" and "int8" are faster where the processor supports them, and change some outputs.
    """
    if precision not in get_args(Precision):
        raise BleuprintError(unknown("precision", precision, get_args(Precision)))
    chosen = choose_device(device)
    if precision == "bfloat16" and not has_fast_bfloat16(chosen):
        warnings.warn(
            "this device has no instructions for bfloat16, so it is slower than float32", stacklevel=2
        )
    generator = open_model(model, (source_lang, target_lang)).to(chosen)
    return replace(generator, packer=Packer(cast(Precision, precision)))


def open_model(
    model: str | os.PathLike[str], languages: Languages = (None, None), for_training: bool = False
) -> Generator:
    return generator_for(*load_model(model, languages, for_training))


def generator_for(
    checkpoint: Checkpoint, config: ModelConfig, predictor: LengthHeads | None = None
) -> Generator:
    if isinstance(checkpoint, CaptionerCheckpoint):
        return Captioner(checkpoint, config, predictor)
    return Translator(checkpoint, config, predictor)
