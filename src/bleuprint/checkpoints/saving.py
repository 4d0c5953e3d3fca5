"""Writing a model folder, among whatever else a user keeps in it."""

from pathlib import Path

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.card import write_card
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.folders import check_replaceable, model_files
from bleuprint.checkpoints.tuned import save_lexicon, save_predictor
from bleuprint.files import atomic_folder
from bleuprint.models.length import LengthHeads
from bleuprint.search.tokens.lexicon import Lexicon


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
        _write_tuning(draft, config, predictor, lexicon)
    write_card(folder, config)


def save_tuning(
    folder: Path, config: ModelConfig, predictor: LengthHeads | None, lexicon: Lexicon | None
) -> None:
    _write_tuning(folder, config, predictor, lexicon)
    write_card(folder, config)


def _write_tuning(
    folder: Path, config: ModelConfig, predictor: LengthHeads | None, lexicon: Lexicon | None
) -> None:
    if predictor is not None:
        save_predictor(folder, predictor)
    if lexicon is not None:
        save_lexicon(folder, lexicon)
    config.write(folder)
