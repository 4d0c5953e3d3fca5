"""Encoder-decoders and language models in their family's own format, which transformers reads and writes."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import transformers

from bleuprint.checkpoints.folders import OtherLanguagesError
from bleuprint.checkpoints.hub_files import read_model, read_tokenizer, saving
from bleuprint.errors import BleuprintError, InputError
from bleuprint.hub import check_files
from bleuprint.interface import Tokens
from bleuprint.languages.tags import language_of
from bleuprint.models.families import FAMILIES, causal, marian, t5
from bleuprint.models.families.base import FineTuning, LanguagePair, UnknownLanguageError
from bleuprint.models.network import Network
from bleuprint.models.sizes import TransformerSettings
from bleuprint.stored import write_json
from bleuprint.tokenization.chat import ChatTokenizer
from bleuprint.tokenization.pretrained import PretrainedTokenizer
from bleuprint.tokenization.prompts import Prompt
from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.tokenizer import END


@dataclass(frozen=True)
class TransformerCheckpoint:
    network: Network
    tokenizer: PretrainedTokenizer | ChatTokenizer | Subwords
    model: Any
    """The transformers model whose parameters `network` shares."""
    fine_tuning: FineTuning
    frame: Prompt = field(default_factory=Prompt)
    """What a user of transformers' tokenizer must write around each source."""

    @property
    def is_causal(self) -> bool:
        return not self.model.config.is_encoder_decoder

    @property
    def positions(self) -> int | None:
        positions: int | None = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if positions is None:
            return None
        if self.is_causal:  # a prompt and its completion share them
            return positions // 2
        return positions - len(self.network.tokens.forced)

    @classmethod
    def create(cls, settings: TransformerSettings, tokenizer: Subwords) -> Self:
        banned = (tokenizer.unknown, tokenizer.target_size - 1)
        return cls._from_scratch(marian.untrained(settings, tokenizer.target_size, END, banned), tokenizer)

    @classmethod
    def of(cls, model: Any, name: str, pair: LanguagePair, revision: str | None = None) -> Self:
        """Around the `model` that was read from there."""
        if Subwords.is_in(Path(name)):
            if pair.prompt:
                raise InputError(
                    name, "a prompt is for a pretrained model, and this one was trained from nothing"
                )
            check_files(Path(name))  # SentencePiece opens an empty file, and fails later
            return cls._from_scratch(model, Subwords.load(Path(name)))
        tokenizer = read_tokenizer(name, revision, model.config)
        try:
            if model.config.is_encoder_decoder:
                return cls._encoder_decoder(model, tokenizer, pair, name)
            network, chat = causal.prompted(model, tokenizer, pair)
            return cls(network, chat, model, causal.fine_tuning(model), chat.frame)
        except InputError:
            raise
        except UnknownLanguageError as error:
            raise OtherLanguagesError(name, f"{error}{_opus_mt_advice(pair, name)}") from None
        except BleuprintError as error:
            raise InputError(name, str(error)) from None

    @classmethod
    def _from_scratch(cls, model: Any, tokenizer: Subwords) -> Self:
        padding = tokenizer.target_size - 1
        tokens = Tokens(padding, END, banned=(tokenizer.unknown, padding))
        return cls(marian.MARIAN.network(model, tokens), tokenizer, model, FineTuning())

    @classmethod
    def _encoder_decoder(cls, model: Any, tokenizer: Any, pair: LanguagePair, name: str) -> Self:
        family = FAMILIES[model.config.model_type]
        prompt = family.prompt_format(model, tokenizer, pair)
        known = max(*tokenizer.get_vocab().values(), *prompt.source_prefix, *prompt.forced) + 1
        embedded = len(model.get_input_embeddings().weight)
        if known - (tokenizer.mask_token_id == known - 1) > embedded:  # bart-large-cnn dropped its <mask>
            check_files(Path(name), ["tokenizer_config.json"])
            raise BleuprintError(f"the tokenizer has {known:,} tokens, but the model {embedded:,} embeddings")
        # T5 rounds its vocabulary up with ids that spell nothing. M2M100's spare ids are never likely.
        spare = range(known, embedded) if family is t5.T5 else ()
        banned = (model.config.pad_token_id, *spare)
        tokens = Tokens(prompt.start, tokenizer.eos_token_id, prompt.forced, banned)
        asked = pair.prompt or Prompt()
        asking = len(tokenizer.encode(asked.around("").strip(), add_special_tokens=False))
        network = family.network(model, tokens, len(prompt.source_prefix) + asking)
        prompted = PretrainedTokenizer(tokenizer, prompt.source_prefix, prompt.source_suffix, asked)
        frame = asked._replace(before=prompt.prefix_text + asked.before)
        return cls(network, prompted, model, family.fine_tuning, frame)

    def load_weights(self, folder: Path) -> None:
        self.model.load_state_dict(read_model(str(folder)).state_dict())

    def save(self, folder: Path, weights: dict[str, Any] | None = None) -> None:
        with saving(folder):
            self.model.save_pretrained(folder, state_dict=weights)
        self.save_tokenizer(folder)

    def save_tokenizer(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        with saving(folder):
            self.tokenizer.save(folder)
            if isinstance(self.tokenizer, Subwords):
                _save_as_marian(self.tokenizer, folder)

    def source_as_python(self, name: str) -> str:
        """An expression that turns the variable of this name into what transformers' tokenizer must be given."""
        if isinstance(self.tokenizer, PretrainedTokenizer) and (marks := self.tokenizer.source_marks):
            name = f"{name}.translate(str.maketrans({marks!r}))"
        return self.frame.as_python(name)

    def search_settings(self, translates: bool) -> dict[str, Any]:
        """The checkpoint's generation settings under our names. A translation's limit follows its source."""
        if self.is_causal:  # its settings are for sampling in a chat
            return {}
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


def _opus_mt_advice(pair: LanguagePair, name: str) -> str:
    source, target = language_of(pair.source_lang or ""), language_of(pair.target_lang or "")
    model = f"Helsinki-NLP/opus-mt-{source or 'SOURCE'}-{target or 'TARGET'}"
    return "" if source == target or model == name else f". Try {model}: OPUS-MT has a model for most pairs"


def _save_as_marian(tokenizer: Subwords, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pieces, vocabulary = Path(scratch, "pieces.spm"), Path(scratch, "vocab.json")
        pieces.write_bytes(tokenizer.serialized)
        write_json(vocabulary, {tokenizer.piece(token): token for token in range(tokenizer.target_size)})
        marian_tokenizer = transformers.MarianTokenizer(
            str(pieces), str(pieces), str(vocabulary), clean_up_tokenization_spaces=False
        )
        marian_tokenizer.save_pretrained(folder)
