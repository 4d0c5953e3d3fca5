"""Loading through transformers: quietly, and with one message that names the file when it fails."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.constants import HF_HUB_DISABLE_PROGRESS_BARS
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import enable_progress_bars
from safetensors import safe_open

from bleuprint.errors import BleuprintError, InputError

_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def _read_pieces(path: Path) -> object:
    from sentencepiece import SentencePieceProcessor  # which `hf.sqd` does without

    return SentencePieceProcessor(model_file=str(path))


_READERS: dict[str, Callable[[Path], object]] = {
    "*.safetensors": lambda path: safe_open(path, "pt"),
    "pytorch_model*.bin": lambda path: torch.load(path, "meta", weights_only=True),
    "*.spm": _read_pieces,
    "*.model": _read_pieces,
    "*.json": lambda path: json.loads(path.read_bytes()),
    "merges.txt": lambda path: path.read_bytes()[0],
}


class UnavailableError(BleuprintError):
    """A model is neither a folder nor to be had from the Hub."""


@contextmanager
def fetching(name: str, needed: Sequence[str] = ()) -> Iterator[None]:
    """Around loading from a folder or the Hub. If it fails, one of the `needed` files may be missing."""
    # Given only a .bin file, transformers starts a thread that downloads a converted copy, and exit waits for it.
    was_set = _NO_CONVERSION in os.environ
    os.environ.setdefault(_NO_CONVERSION, "1")
    try:
        yield
    except BleuprintError:
        raise
    except Exception as error:  # each file format and the Hub's client raise errors of their own
        reason = str(error).strip().split("\n")[0]
        if Path(name).exists():
            check_files(Path(name), needed)
            raise InputError(name, f"cannot be loaded: {reason}") from error
        if isinstance(error.__cause__, LocalEntryNotFoundError):  # raised for a refusal too
            reason = "the Hub cannot be reached, or refused the download"
        raise UnavailableError(f"{name}: no such folder, and not available from the Hub: {reason}") from error
    finally:
        if not was_set:
            os.environ.pop(_NO_CONVERSION, None)


def read_weights(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained` in float32, which may run no downloaded code and invent no weight."""
    with quiet_transformers(), fetching(name):
        model, report = loader.from_pretrained(
            name,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=False,
            use_kernels=False,  # on a GPU, each `train()` or `eval()` would fetch some from the Hub
            output_loading_info=True,
            **options,
        )
    if missing := sorted(key for key in report["missing_keys"] if "num_batches_tracked" not in key):
        raise InputError(name, f"{len(missing)} of its weights are missing, {missing[0]} among them")
    return model


def check_files(folder: Path, needed: Sequence[str] = ()) -> None:
    """Name the first file of a model's folder that is damaged or missing. transformers' errors rarely do."""
    if not folder.is_dir():  # a name on the Hub
        return
    if path := damaged_file(folder):
        cause = "it is cut short, or holds something else" if path.stat().st_size else "it is empty"
        raise InputError(path, f"cannot be loaded: {cause}")
    if not any(any(folder.glob(f"{name}*")) for name in _WEIGHTS):
        needed = (*needed, _WEIGHTS[0])
    for name in ("config.json", *needed):
        if not (folder / name).is_file():
            raise InputError(folder / name, "this file of the model is missing")


def damaged_file(folder: Path) -> Path | None:
    for pattern, read in _READERS.items():
        for path in sorted(folder.glob(pattern)):
            try:
                read(path)
            except Exception:  # each reader has errors of its own
                return path
    return None


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Without its bars for loading and saving, and its advice to those who call it directly."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if bars and not HF_HUB_DISABLE_PROGRESS_BARS:
        enable_progress_bars()  # the Hub's own, since a download can take minutes
    try:
        with warnings.catch_warnings():
            # Marian's tokenizer asks for it, and then never calls it.
            warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
            yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
