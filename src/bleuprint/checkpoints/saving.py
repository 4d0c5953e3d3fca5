"""Writing a model folder, among whatever else a user keeps in it."""

import re
from pathlib import Path

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import CONFIG_FILE, ModelConfig
from bleuprint.checkpoints.lstm import CAPTIONER_FILE, LSTM_FILE, OWN_FILES
from bleuprint.checkpoints.tuned import LEXICON_FILE, PREDICTORS_FILE, save_lexicon, save_predictor
from bleuprint.errors import InputError
from bleuprint.files import atomic_folder
from bleuprint.models.length import LengthHeads
from bleuprint.search.tokens.lexicon import Lexicon

ADAPTER_FOLDER = "adapter"

_TRANSFORMER_FILE = re.compile(
    r"""
      (config|generation_config|tokenizer|tokenizer_config|special_tokens_map|added_tokens|(target_)?vocab)\.json
    | model(-\d+-of-\d+)?\.safetensors(\.index\.json)? | pytorch_model\.bin
    | (subwords|spiece|sentencepiece\.bpe)\.model | (source|target)\.spm | merges\.txt | tokenizer\.model | chat_template\.jinja
    """,
    re.VERBOSE,
)


def save_model(
    folder: Path,
    checkpoint: Checkpoint,
    config: ModelConfig,
    predictor: LengthHeads | None,
    lexicon: Lexicon | None,
) -> None:
    check_replaceable(folder)
    with atomic_folder(folder, [path.name for path in model_files(folder)]) as draft:
        checkpoint.save(draft)
        save_tuning(draft, config, predictor, lexicon)


def save_tuning(
    folder: Path, config: ModelConfig, predictor: LengthHeads | None, lexicon: Lexicon | None
) -> None:
    if predictor is not None:
        save_predictor(folder, predictor)
    if lexicon is not None:
        save_lexicon(folder, lexicon)
    config.write(folder)


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not ModelConfig.is_in(folder) and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(folder, f"holds other files, and no {CONFIG_FILE}; choose a new or empty folder")


def model_files(folder: Path) -> list[Path]:
    """Those in `folder` that belong to its model."""
    is_lstm = any((folder / name).exists() for name in (LSTM_FILE, CAPTIONER_FILE))
    belongs = OWN_FILES.__contains__ if is_lstm else _TRANSFORMER_FILE.fullmatch
    return [
        path
        for path in folder.glob("*")
        if path.name in (CONFIG_FILE, PREDICTORS_FILE, LEXICON_FILE)
        or belongs(path.name)
        or (path.name == ADAPTER_FOLDER and (path / "adapter_config.json").exists())
    ]
