"""Transformers in their family's own format, which transformers reads and writes for us."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import transformers

from bleuprint.errors import BleuprintError, InputError
from bleuprint.hub import fetching, quiet_transformers
from bleuprint.interface import Tokens
from bleuprint.models.families import FAMILIES, marian
from bleuprint.models.families.base import LanguagePair
from bleuprint.models.sizes import TransformerSettings
from bleuprint.models.transformer import Transformer
from bleuprint.stored import write_json
from bleuprint.text.pretrained import PretrainedTokenizer
from bleuprint.text.subwords import Subwords
from bleuprint.text.tokenizer import END


@dataclass(frozen=True)
class TransformerCheckpoint:
    network: Transformer
    tokenizer: PretrainedTokenizer | Subwords
    model: Any
    """The transformers model whose parameters `network` shares."""
    source_prefix: str = ""
    """What a user of transformers' tokenizer must write before each source."""

    @property
    def positions(self) -> int | None:
        positions: int | None = getattr(self.model.config, "max_position_embeddings", None)
        return positions and positions - len(self.network.tokens.forced)

    @classmethod
    def create(cls, settings: TransformerSettings, tokenizer: Subwords) -> Self:
        banned = (tokenizer.unknown, tokenizer.target_size - 1)
        return cls._from_scratch(marian.untrained(settings, tokenizer.target_size, END, banned), tokenizer)

    @classmethod
    def _from_scratch(cls, model: Any, tokenizer: Subwords) -> Self:
        padding = tokenizer.target_size - 1
        tokens = Tokens(padding, END, banned=(tokenizer.unknown, padding))
        return cls(marian.MARIAN.network(model, tokens), tokenizer, model)

    @classmethod
    def load(cls, name: str, pair: LanguagePair) -> Self:
        """From a folder or the Hub. No code of the checkpoint's is run."""
        model = _load_model(name)
        if Subwords.is_in(Path(name)):
            return cls._from_scratch(model, Subwords.load(Path(name)))
        with quiet_transformers(), fetching(name):
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        family = FAMILIES[model.config.model_type]
        try:
            prompt = family.prompt_format(model, tokenizer, pair)
        except BleuprintError as error:
            raise InputError(name, str(error)) from None
        known = max(*tokenizer.get_vocab().values(), *prompt.source_prefix, *prompt.forced) + 1
        embedded = len(model.get_input_embeddings().weight)
        if known - (tokenizer.mask_token_id == known - 1) > embedded:  # bart-large-cnn dropped its <mask>
            cause = f"the tokenizer has {known:,} tokens, but the model {embedded:,} embeddings"
            raise InputError(name, cause)
        # T5 rounds its vocabulary up with ids that spell nothing. M2M100's spare ids are never likely.
        spare = range(known, embedded) if model.config.model_type == "t5" else ()
        banned = (model.config.pad_token_id, *spare)
        tokens = Tokens(prompt.start, tokenizer.eos_token_id, prompt.forced, banned)
        network = family.network(model, tokens, len(prompt.source_prefix))
        prompted = PretrainedTokenizer(tokenizer, prompt.source_prefix, prompt.source_suffix)
        return cls(network, prompted, model, prompt.prefix_text)

    def load_weights(self, folder: Path) -> None:
        self.model.load_state_dict(_load_model(str(folder)).state_dict())

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self.model.save_pretrained(folder)
            self.save_tokenizer(folder)

    def save_tokenizer(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.tokenizer.save(folder)
        if isinstance(self.tokenizer, Subwords):
            _save_as_marian(self.tokenizer, folder)

    def search_settings(self, translates: bool) -> dict[str, Any]:
        """The checkpoint's generation settings under our names. A translation's limit follows its source."""
        generation, prompt = self.model.generation_config, len(self.network.tokens.prompt)
        settings = {
            "beam_size": generation.num_beams if (generation.num_beams or 1) > 1 else None,
            "length_exponent": generation.length_penalty,
            "early_stopping": generation.early_stopping is True,
            "no_repeat_ngram": generation.no_repeat_ngram_size,
            "min_length": max(1, generation.min_length - prompt) if generation.min_length else None,
            "max_length": None if translates or not generation.max_length else generation.max_length - prompt,
        }
        return {name: value for name, value in settings.items() if value is not None}


def fetch(name: str) -> None:
    """Make sure that a model is here to be loaded, or raise `UnavailableError`."""
    _load_model(name)


def _load_model(name: str) -> Any:
    with quiet_transformers(), fetching(name):
        config, _ = transformers.PreTrainedConfig.get_config_dict(name)
        if (kind := config.get("model_type")) not in FAMILIES:
            supported = "Marian (OPUS-MT), T5, FLAN-T5, BART, mBART, M2M100 and NLLB"
            advice = "for others, use bleuprint.hf in your own script"
            raise InputError(name, f"the architecture is {kind}; supported are {supported}; {advice}")
        model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name, dtype=torch.float32, weights_only=True, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(name, f"{len(missing)} of its weights are missing, {missing[0]} among them")
    return model


def _save_as_marian(tokenizer: Subwords, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pieces, vocabulary = Path(scratch, "pieces.spm"), Path(scratch, "vocab.json")
        pieces.write_bytes(tokenizer.serialized)
        write_json(vocabulary, {tokenizer.piece(token): token for token in range(tokenizer.target_size)})
        marian_tokenizer = transformers.MarianTokenizer(
            str(pieces), str(pieces), str(vocabulary), clean_up_tokenization_spaces=False
        )
        marian_tokenizer.save_pretrained(folder)
