"""Transformers in their family's own format, which transformers reads and writes for us."""

import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import transformers

from bleuprint.checkpoints.hub_files import read_model, read_tokenizer, saving
from bleuprint.checkpoints.pretrained import TransformersFormat
from bleuprint.errors import BleuprintError, InputError
from bleuprint.hub import check_files
from bleuprint.interface import Tokens
from bleuprint.languages.tags import language_of
from bleuprint.models.families import FAMILIES, marian, t5
from bleuprint.models.families.base import FineTuning, LanguagePair, UnknownLanguageError
from bleuprint.models.sizes import TransformerSettings
from bleuprint.models.transformer import Transformer
from bleuprint.stored import write_json
from bleuprint.tokenization.pretrained import PretrainedTokenizer, plain_punctuation
from bleuprint.tokenization.prompts import Prompt
from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.tokenizer import END


@dataclass(frozen=True)
class TransformerCheckpoint(TransformersFormat):
    network: Transformer
    tokenizer: PretrainedTokenizer | Subwords
    model: Any
    """The transformers model whose parameters `network` shares."""
    frame: Prompt = field(default_factory=Prompt)
    """What a user of transformers' tokenizer must write around each source."""

    @property
    def positions(self) -> int | None:
        positions: int | None = getattr(self.model.config, "max_position_embeddings", None)
        return positions and positions - len(self.network.tokens.forced)

    @property
    def fine_tuning(self) -> FineTuning:
        """The learning rate and warm-up that suit this checkpoint."""
        from_scratch = isinstance(self.tokenizer, Subwords)
        return FineTuning() if from_scratch else FAMILIES[self.model.config.model_type].fine_tuning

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
    def load(cls, name: str, pair: LanguagePair, revision: str | None = None) -> Self:
        if revision is not None and Path(name).exists():
            raise InputError(name, "a revision is for a name on the Hub, and this is a folder")
        return cls.of(read_model(name, revision, pair.for_training), name, pair, revision)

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
        tokenizer, family = read_tokenizer(name, revision, model.config), FAMILIES[model.config.model_type]
        try:
            prompt = family.prompt_format(model, tokenizer, pair)
        except BleuprintError as error:
            advice = _opus_mt_advice(pair, name) if isinstance(error, UnknownLanguageError) else ""
            raise InputError(name, f"{error}{advice}") from None
        known = max(*tokenizer.get_vocab().values(), *prompt.source_prefix, *prompt.forced) + 1
        embedded = len(model.get_input_embeddings().weight)
        if known - (tokenizer.mask_token_id == known - 1) > embedded:  # bart-large-cnn dropped its <mask>
            check_files(Path(name), ["tokenizer_config.json"])
            cause = f"the tokenizer has {known:,} tokens, but the model {embedded:,} embeddings"
            raise InputError(name, cause)
        if family is marian.MARIAN and marian.has_lost_its_tie(model):
            cause = (
                "lm_head differs from the embeddings that it should be tied to, so outputs may be nonsense"
            )
            warnings.warn(f"{name}: {cause}; another revision on the Hub may mend that", stacklevel=2)
        # T5 rounds its vocabulary up with ids that spell nothing. M2M100's spare ids are never likely.
        spare = range(known, embedded) if family is t5.T5 else ()
        banned = (model.config.pad_token_id, *spare)
        tokens = Tokens(prompt.start, tokenizer.eos_token_id, prompt.forced, banned)
        asked = pair.prompt or Prompt()
        asking = len(tokenizer.encode(asked.around("").strip(), add_special_tokens=False))
        network = family.network(model, tokens, len(prompt.source_prefix) + asking)
        replacements = (
            plain_punctuation(tokenizer) if isinstance(tokenizer, transformers.NllbTokenizer) else {}
        )
        prompted = PretrainedTokenizer(
            tokenizer, prompt.source_prefix, prompt.source_suffix, replacements, asked
        )
        return cls(network, prompted, model, asked._replace(before=prompt.prefix_text + asked.before))

    def save_tokenizer(self, folder: Path) -> None:
        super().save_tokenizer(folder)
        if isinstance(self.tokenizer, Subwords):
            with saving(folder):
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
