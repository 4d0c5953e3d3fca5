"""What tuning adds to a model folder: the length predictors, and the lexicon of a shortlist."""

from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

from bleuprint.checkpoints.folders import LEXICON_FILE, PREDICTORS_FILE
from bleuprint.files import atomic_file, reading
from bleuprint.models.length import LengthHeads
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.stored import Format

_LEXICON_FORMAT = Format()


def save_predictor(folder: Path, predictor: LengthHeads) -> None:
    with atomic_file(folder / PREDICTORS_FILE) as draft:
        save_file({name: weight.cpu() for name, weight in predictor.state_dict().items()}, draft)


def load_predictor(folder: Path) -> LengthHeads | None:
    if not (folder / PREDICTORS_FILE).exists():
        return None
    with reading(folder / PREDICTORS_FILE) as path:
        return LengthHeads.from_weights(load_file(path))


def save_lexicon(folder: Path, lexicon: Lexicon) -> None:
    with atomic_file(folder / LEXICON_FILE) as draft:
        save_file(vars(lexicon), draft, {"format": str(_LEXICON_FORMAT.version)})


def load_lexicon(folder: Path) -> Lexicon:
    with reading(folder / LEXICON_FILE) as path, safe_open(path, "pt") as file:
        version = int((file.metadata() or {}).get("format", 0))
        tensors = load_file(path, backend="pread")  # Windows could not replace a file that stays mapped
        return Lexicon(**_LEXICON_FORMAT.upgrade(path, tensors, version))
