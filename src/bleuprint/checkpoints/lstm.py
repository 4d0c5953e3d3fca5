"""The LSTM and the captioner, in a format of our own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors.torch import load_file, save_file

from bleuprint.checkpoints.folders import CAPTIONER_FILE, LSTM_FILE, OWN_FILES, TOKENIZER_FILES, WEIGHTS_FILE
from bleuprint.errors import InputError
from bleuprint.files import reading
from bleuprint.interface import Tokens
from bleuprint.models.captioner import CaptionerNetwork, CaptionerSettings
from bleuprint.models.lstm import Lstm, LstmDecoder, LstmSettings
from bleuprint.stored import read_json, write_json
from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.tokenizer import END
from bleuprint.tokenization.words import Words
from bleuprint.vision.extractor import FeatureExtractor


@dataclass(frozen=True)
class _DecoderCheckpoint:
    """A JSON file of settings, `model.safetensors` and the tokenizer's file."""

    network: LstmDecoder
    tokenizer: Subwords | Words
    positions = fine_tuning = None

    def load_weights(self, folder: Path) -> None:
        with reading(folder / WEIGHTS_FILE) as path:
            weights = load_file(path)
        try:
            self.network.load_state_dict(weights)
        except RuntimeError:
            others = " and ".join(
                sorted(name for name in OWN_FILES - {WEIGHTS_FILE} if (folder / name).exists())
            )
            raise InputError(
                path, f"these weights do not fit {others}; one of the files is damaged"
            ) from None

    def _save(self, path: Path, **more: Any) -> None:
        kind = "words" if isinstance(self.tokenizer, Words) else "sentencepiece"
        write_json(path, {"tokenizer": kind, "network": self.network.settings.model_dump(), **more})
        weights = {name: weight.cpu() for name, weight in self.network.state_dict().items()}
        save_file(weights, path.with_name(WEIGHTS_FILE))
        self.tokenizer.save(path.parent)


@dataclass(frozen=True)
class LstmCheckpoint(_DecoderCheckpoint):
    @classmethod
    def create(cls, settings: LstmSettings, tokenizer: Subwords | Words) -> Self:
        source_size = tokenizer.source_size if isinstance(tokenizer, Words) else None
        return cls(Lstm(settings, _tokens(tokenizer), tokenizer.target_size, source_size), tokenizer)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with _opening(folder / LSTM_FILE) as (values, tokenizer):
            checkpoint = cls.create(LstmSettings.parse(values["network"]), tokenizer)
            checkpoint.load_weights(folder)
        return checkpoint

    def save(self, folder: Path) -> None:
        self._save(folder / LSTM_FILE)


@dataclass(frozen=True)
class CaptionerCheckpoint(_DecoderCheckpoint):
    """The frozen encoder is not stored: it goes by its name and the digest of its weights."""

    network: CaptionerNetwork
    extractor: FeatureExtractor

    @classmethod
    def create(cls, extractor: FeatureExtractor, tokenizer: Subwords | Words) -> Self:
        return cls(
            CaptionerNetwork(extractor.settings, _tokens(tokenizer), tokenizer.target_size, extractor.width),
            tokenizer,
            extractor,
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with _opening(folder / CAPTIONER_FILE) as (values, tokenizer):
            settings, encoder = CaptionerSettings.parse(values["network"]), values["encoder"]
            digest = bytes.fromhex(encoder["digest"]).hex()  # it names a folder of the cache
            checkpoint = cls.create(FeatureExtractor(settings, digest, encoder["width"]), tokenizer)
            checkpoint.load_weights(folder)
        return checkpoint

    def save(self, folder: Path) -> None:
        self._save(
            folder / CAPTIONER_FILE, encoder={"digest": self.extractor.digest, "width": self.extractor.width}
        )


def _tokens(tokenizer: Subwords | Words) -> Tokens:
    padding = tokenizer.target_size - 1
    return Tokens(
        padding, END, banned=(padding,) if tokenizer.unknown is None else (tokenizer.unknown, padding)
    )


@contextmanager
def _opening(path: Path) -> Iterator[tuple[dict[str, Any], Subwords | Words]]:
    values = read_json(path)
    with reading(path):
        kind: type[Subwords | Words] = Words if values["tokenizer"] == "words" else Subwords
        with reading(path.with_name(TOKENIZER_FILES[values["tokenizer"]])):
            tokenizer = kind.load(path.parent)
            tokenizer.decode(
                tokenizer.encode_targets([""])[0]
            )  # an emptied one loads, and fails on first use
        yield values, tokenizer
