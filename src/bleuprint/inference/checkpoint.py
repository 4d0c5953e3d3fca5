"""A network with its tokenizer, and the way that the two are stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from bleuprint.errors import InputError
from bleuprint.inference.card import read_json, write_json
from bleuprint.interface import Tokens
from bleuprint.models.lstm import Lstm, LstmSettings
from bleuprint.text.subwords import Subwords
from bleuprint.text.tokenizer import END, Tokenizer
from bleuprint.text.words import Words

LSTM_FILE = "lstm.json"
WEIGHTS_FILE = "model.safetensors"


class Checkpoint(Protocol):
    @property
    def network(self) -> Any:
        """A torch module that is also a `bleuprint.interface.Model`."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def positions(self) -> int | None:
        """The most tokens that the network can read or write, if it has a limit."""

    def save(self, folder: Path) -> None: ...

    def load_weights(self, folder: Path) -> None:
        """Take the weights of a folder that `save` wrote for this same network."""


@dataclass(frozen=True)
class LstmCheckpoint:
    """Our own format: `lstm.json`, `model.safetensors` and the tokenizer's file."""

    network: Lstm
    tokenizer: Subwords | Words
    positions: None = None

    @classmethod
    def create(cls, settings: LstmSettings, tokenizer: Subwords | Words) -> Self:
        padding = tokenizer.target_size - 1
        banned = (padding,) if tokenizer.unknown is None else (tokenizer.unknown, padding)
        source_size = tokenizer.source_size if isinstance(tokenizer, Words) else None
        return cls(
            Lstm(settings, Tokens(padding, END, banned=banned), tokenizer.target_size, source_size), tokenizer
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        values = read_json(folder / LSTM_FILE)
        try:
            tokenizer = Words.load(folder) if values["tokenizer"] == "words" else Subwords.load(folder)
            checkpoint = cls.create(LstmSettings.parse(values["network"]), tokenizer)
            checkpoint.load_weights(folder)
        except (KeyError, OSError, RuntimeError, SafetensorError, ValueError) as error:
            raise InputError(folder, f"this model is damaged: {str(error).splitlines()[0]}") from error
        return checkpoint

    def load_weights(self, folder: Path) -> None:
        self.network.load_state_dict(load_file(folder / WEIGHTS_FILE))

    def save(self, folder: Path) -> None:
        kind = "words" if isinstance(self.tokenizer, Words) else "sentencepiece"
        write_json(folder / LSTM_FILE, {"tokenizer": kind, "network": self.network.settings.model_dump()})
        weights = {name: weight.cpu() for name, weight in self.network.state_dict().items()}
        save_file(weights, folder / WEIGHTS_FILE)
        self.tokenizer.save(folder)
