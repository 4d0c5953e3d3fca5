"""Loading through transformers: quietly, and with one clear message when it fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers
from huggingface_hub.constants import HF_HUB_DISABLE_PROGRESS_BARS
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import enable_progress_bars

from bleuprint.errors import BleuprintError, InputError


class UnavailableError(BleuprintError):
    """A model is neither a folder nor to be had from the Hub."""


@contextmanager
def fetching(name: str) -> Iterator[None]:
    try:
        yield
    except BleuprintError:
        raise
    except Exception as error:  # each file format and the Hub's client raise errors of their own
        reason = str(error).strip().split("\n")[0]
        if Path(name).exists():
            raise InputError(name, f"cannot be loaded: {reason}") from error
        if isinstance(error.__cause__, LocalEntryNotFoundError):  # raised for a refusal too
            reason = "the Hub cannot be reached, or refused the download"
        raise UnavailableError(f"{name}: no such folder, and not available from the Hub: {reason}") from error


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
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
