"""Where a model's folder is, and which files are its own. None of this loads the model, or torch."""

import os
import re
from pathlib import Path

from bleuprint.checkpoints.config import CONFIG_FILE, ModelConfig
from bleuprint.errors import InputError

Languages = tuple[str | None, str | None]

CAPTIONER_FILE, LSTM_FILE, WEIGHTS_FILE = "captioner.json", "lstm.json", "model.safetensors"
TOKENIZER_FILES = {"sentencepiece": "subwords.model", "words": "words.json"}
PREDICTORS_FILE, LEXICON_FILE = "predictors.safetensors", "lexicon.safetensors"
ADAPTER_FOLDER = "adapter"

OWN_FILES = {CAPTIONER_FILE, LSTM_FILE, WEIGHTS_FILE, *TOKENIZER_FILES.values()}
_TRANSFORMER_FILE = re.compile(
    r"""
      (config|generation_config|tokenizer|tokenizer_config|special_tokens_map|added_tokens|(target_)?vocab)\.json
    | model(-\d+-of-\d+)?\.safetensors(\.index\.json)? | pytorch_model\.bin
    | (subwords|spiece|sentencepiece\.bpe)\.model | (source|target)\.spm | merges\.txt | tokenizer\.model | chat_template\.jinja
    """,
    re.VERBOSE,
)


class OtherLanguagesError(InputError):
    """The named model does not translate the languages that were asked for."""


def trained_languages(model: str | os.PathLike[str]) -> Languages:
    """Those that a model of ours recorded, without loading it."""
    folder = model_folder(model)
    config = ModelConfig.read(folder) if folder and ModelConfig.is_in(folder) else ModelConfig()
    return config.source_lang, config.target_lang


def model_folder(model: str | os.PathLike[str]) -> Path | None:
    """Where the weights are, or None for a name on the Hub."""
    path = Path(model)
    if not path.exists():
        on_hub = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?", model)
        if on_hub and not ("/" in str(model) and path.parent.is_dir()):
            return None
        raise InputError(path, "no such folder")
    if (path / "log.jsonl").exists() and (path / "recipe.toml").exists() and (path / "model").is_dir():
        ModelConfig.read(path / "model")  # without it, a fine-tuned model would pass for one from the Hub
    for folder in (path / "model", path):
        if any((folder / name).is_file() for name in (CONFIG_FILE, "config.json", CAPTIONER_FILE, LSTM_FILE)):
            return folder
    if (path / "recipe.toml").exists():
        raise InputError(path, "this run has no model yet; repeat its command to resume it")
    raise InputError(path, "this is neither a run folder nor a model folder")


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
