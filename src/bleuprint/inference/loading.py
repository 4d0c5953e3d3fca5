"""Opening a run folder, a model folder or a name on the Hub."""

import os
import re
import warnings
from pathlib import Path
from typing import cast, get_args

from bleuprint.checkpoints.config import CONFIG_FILE, ModelConfig
from bleuprint.checkpoints.lstm import (
    CAPTIONER_FILE,
    LSTM_FILE,
    CaptionerCheckpoint,
    Checkpoint,
    LstmCheckpoint,
)
from bleuprint.devices import choose_device, has_fast_bfloat16
from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.inference.captioner import Captioner
from bleuprint.inference.generator import PREDICTORS_FILE, Generator
from bleuprint.models.cpu.packing import Packer
from bleuprint.models.cpu.products import Precision
from bleuprint.models.length import LengthHeads
from bleuprint.search import SEARCHES
from bleuprint.text.languages import matching
from bleuprint.text.subwords import Subwords

_PRETRAINED_LONGEST_SOURCE = 128  # tokens; translation checkpoints learn from single sentences


def load(
    model: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    device: str | None = None,
    precision: str = "float32",
) -> Generator:
    """Open a run folder, a model folder, or a name on the Hugging Face Hub.

    The languages choose a multilingual checkpoint's direction; a model that we trained knows its own.
    Without a `device`, a GPU is used if there is one. A `precision` of "bfloat16" or "int8" is
    faster where the processor has instructions for it, and changes some outputs.
    """
    if precision not in get_args(Precision):
        raise BleuprintError(unknown("precision", precision, get_args(Precision)))
    generator = open_model(model, source_lang, target_lang).to(choose_device(device))
    if precision == "bfloat16" and not has_fast_bfloat16(generator.device):
        warnings.warn(
            "this device has no instructions for bfloat16, so it is slower than float32", stacklevel=2
        )
    generator.packer = Packer(cast(Precision, precision))
    return generator


def open_model(
    model: str | os.PathLike[str],
    source_lang: str | None,
    target_lang: str | None,
    for_training: bool = False,
) -> Generator:
    folder = model_folder(model)
    if folder and (folder / CAPTIONER_FILE).exists():
        return Captioner(CaptionerCheckpoint.load(folder), ModelConfig.read(folder), _predictor(folder))
    config = ModelConfig.read(folder) if folder and ModelConfig.is_in(folder) else None
    own = (config.source_lang, config.target_lang) if config else (None, None)
    wanted = (source_lang or own[0], target_lang or own[1])
    redirected = any(old and new and not matching(new, [old]) for old, new in zip(own, wanted, strict=True))
    is_lstm = folder is not None and (folder / LSTM_FILE).exists()
    if redirected and not for_training and folder and (is_lstm or Subwords.is_in(folder)):
        raise InputError(model, f"this model translates {own[0]} to {own[1]}, not {wanted[0]} to {wanted[1]}")
    checkpoint: Checkpoint
    if folder and is_lstm:
        checkpoint, config = LstmCheckpoint.load(folder), config or ModelConfig.read(folder)
    else:
        # Importing transformers takes seconds, which an LSTM can do without.
        from bleuprint.checkpoints.transformer import TransformerCheckpoint
        from bleuprint.models.families.base import Request

        name = str(folder) if folder else os.fspath(model)
        checkpoint = TransformerCheckpoint.load(name, Request(*wanted, for_training))
        if config is None or redirected:
            translates = any(wanted) or checkpoint.model.config.model_type == "marian"
            settings = checkpoint.search_settings(translates)
            searches = {
                name: {key: value for key, value in settings.items() if key in search.model_fields}
                for name, search in SEARCHES.items()
            }
            longest = _PRETRAINED_LONGEST_SOURCE if translates else None
            return Generator(
                checkpoint,
                ModelConfig(
                    source_lang=wanted[0], target_lang=wanted[1], longest_source=longest, searches=searches
                ),
            )
    assert folder is not None
    return Generator(
        checkpoint, config.replace(source_lang=wanted[0], target_lang=wanted[1]), _predictor(folder)
    )


def _predictor(folder: Path) -> LengthHeads | None:
    return LengthHeads.load(folder / PREDICTORS_FILE) if (folder / PREDICTORS_FILE).exists() else None


def model_folder(model: str | os.PathLike[str]) -> Path | None:
    """Where the weights are, or None for a name on the Hub."""
    path = Path(model)
    if not path.exists():
        on_hub = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model)
        if on_hub and not ("/" in str(model) and path.parent.is_dir()):
            return None
        raise InputError(path, "no such folder")
    for folder in (path / "model", path):
        if any((folder / name).is_file() for name in (CONFIG_FILE, "config.json")):
            return folder
    if (path / "recipe.toml").exists():
        raise InputError(path, "this run has no model yet; repeat its command to resume it")
    raise InputError(path, "this is neither a run folder nor a model folder")
