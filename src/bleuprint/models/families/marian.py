"""Marian (OPUS-MT), which is also the form of a Transformer that we train from scratch.

The decoder starts from the padding id, whose embedding is zero and must stay so: CTranslate2 drops
that row and starts from a zero vector.
"""

from dataclasses import replace
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from bleuprint.languages.tags import language_of, matching
from bleuprint.models.families import bart
from bleuprint.models.families.base import (
    Family,
    FineTuning,
    LanguagePair,
    PromptFormat,
    UnknownLanguageError,
    choose_code,
)
from bleuprint.models.sizes import TransformerSettings
from bleuprint.models.transformer import TransformerConfig

_POSITIONS = 512


def _config(config: Any) -> TransformerConfig:
    return replace(bart.common_config(config), learnt_positions=False)


def _prompt_format(model: Any, tokenizer: Any, pair: LanguagePair) -> PromptFormat:
    known_tags = sorted(
        getattr(tokenizer, "supported_language_codes", ()), key=tokenizer.convert_tokens_to_ids
    )
    codes = [tag[2:-2] for tag in known_tags]
    tags = [f">>{choose_code('--target-lang', pair.target_lang, codes)}<<"] if codes else []
    if not pair.for_training:
        _check_language("source", pair.source_lang, tokenizer)
        if not codes:
            _check_language("target", pair.target_lang, tokenizer)
    prefix, text = tuple(tokenizer.convert_tokens_to_ids(tags)), "".join(f"{tag} " for tag in tags)
    return PromptFormat(model.config.decoder_start_token_id, prefix, (tokenizer.eos_token_id,), (), text)


def _check_language(side: str, wanted: str | None, tokenizer: Any) -> None:
    known = getattr(tokenizer, f"{side}_lang", None) or ""
    # A name such as `ROMANCE` or `mul` stands for a group whose members are not listed.
    if not wanted or len(language_of(known) or "") != 2 or "+" in known:
        return
    reads_both_scripts = side == "source" and language_of(wanted) == language_of(known) == "zh"
    if not (reads_both_scripts or matching(wanted, [known])):
        raise UnknownLanguageError(f"this model does not know --{side}-lang {wanted}; it supports {known}")


def restore_tie(model: Any) -> None:
    """Some uploads hold an `lm_head` that their conversion never filled, and transformers then leaves it untied."""
    if model.config.tie_word_embeddings:
        model.lm_head.weight = model.get_decoder().embed_tokens.weight


def sinusoids(config: Any) -> Tensor:
    """[positions, D]: all sines, and then all cosines. transformers leaves them out of the files that it saves."""
    width = config.d_model
    rates = 10_000 ** (-torch.arange(0, width, 2, dtype=torch.float64) / width)
    angles = torch.arange(config.max_position_embeddings)[:, None] * rates
    return torch.cat([angles.sin(), angles[:, : width // 2].cos()], dim=1).float()


def untrained(settings: TransformerSettings, size: int, end: int, banned: tuple[int, ...]) -> Any:
    """A transformers model for a vocabulary of `size` ids, the last of which is the padding."""
    config = transformers.MarianConfig(
        vocab_size=size,
        decoder_vocab_size=size,
        max_position_embeddings=_POSITIONS,
        d_model=settings.width,
        encoder_layers=settings.encoder_layers,
        decoder_layers=settings.decoder_layers,
        encoder_attention_heads=settings.heads,
        decoder_attention_heads=settings.heads,
        encoder_ffn_dim=settings.feed_forward,
        decoder_ffn_dim=settings.feed_forward,
        activation_function="relu",
        dropout=settings.dropout,
        scale_embedding=True,
        pad_token_id=size - 1,
        decoder_start_token_id=size - 1,
        eos_token_id=end,
        forced_eos_token_id=end,
    )
    model = transformers.MarianMTModel(config)
    model.generation_config.update(
        bad_words_ids=[[token] for token in banned], max_length=_POSITIONS, renormalize_logits=True
    )
    with torch.no_grad():
        for module in model.model.modules():
            if isinstance(module, nn.Linear):
                # Small branches keep a post-norm stack close to the identity, so it bears a high rate.
                nn.init.xavier_uniform_(module.weight, gain=0.5)
        nn.init.normal_(model.model.shared.weight, std=settings.width**-0.5)[-1] = 0
        model.final_logits_bias[0, list(banned)] = -1e4  # so that every runtime bans them
    return model


# The rate is that of Hugging Face's course, which fine-tunes an OPUS-MT model.
MARIAN = Family(_config, lambda config: bart.NAMES, _prompt_format, FineTuning(2e-5))
