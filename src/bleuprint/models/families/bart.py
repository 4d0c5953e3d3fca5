"""BART and mBART. Marian and M2M100 name their weights and sizes as BART does."""

import re
from dataclasses import replace
from typing import Any

from bleuprint.models.families.base import (
    Family,
    FineTuning,
    LanguagePair,
    PromptFormat,
    activation,
    choose_code,
)
from bleuprint.models.transformer import StackSize, TransformerConfig

NAMES = {
    r"^output$": "lm_head.weight",
    r"^(encoder|decoder)": r"model.\1",
    r"\.embeddings$": ".embed_tokens.weight",
    r"\.positions$": ".embed_positions.weight",
    r"\.first_norm\.": ".layernorm_embedding.",
    r"\.last_norm\.": ".layer_norm.",
    r"\.attention_norm\.": ".self_attn_layer_norm.",
    r"\.cross_norm\.": ".encoder_attn_layer_norm.",
    r"\.feed_norm\.": ".final_layer_norm.",
    r"\.attention\.": ".self_attn.",
    r"\.cross\.": ".encoder_attn.",
    r"\.(q|k|v)(?:uery|ey|alue)\.": r".\1_proj.",
    r"\.out\.": ".out_proj.",
    r"\.up\.": ".fc1.",
    r"\.down\.": ".fc2.",
}


def common_config(config: Any) -> TransformerConfig:
    return TransformerConfig(
        width=config.d_model,
        encoder=StackSize(config.encoder_layers, config.encoder_attention_heads, config.encoder_ffn_dim),
        decoder=StackSize(config.decoder_layers, config.decoder_attention_heads, config.decoder_ffn_dim),
        activation=activation(config.activation_function),
        dropout=config.dropout,
        attention_dropout=config.attention_dropout,
        activation_dropout=config.activation_dropout,
        embedding_scale=config.d_model**0.5 if config.scale_embedding else 1.0,
        frozen_id=config.pad_token_id,
    )


def _bart_config(config: Any) -> TransformerConfig:
    return replace(common_config(config), norm_embeddings=True, position_offset=2)


def _bart_format(model: Any, tokenizer: Any, pair: LanguagePair) -> PromptFormat:
    generation, start = model.generation_config, model.config.decoder_start_token_id
    if generation.forced_bos_token_id is None:
        generation.forced_bos_token_id = tokenizer.bos_token_id  # every target that BART learnt opens with it
    prefix, suffix = (tokenizer.bos_token_id,), (tokenizer.eos_token_id,)
    return PromptFormat(start, prefix, suffix, (generation.forced_bos_token_id,))


def coded_format(model: Any, tokenizer: Any, pair: LanguagePair, ids: dict[str, int]) -> PromptFormat:
    """For multilingual models, where a code from `ids` marks the language of each side."""
    source = choose_code("--source-lang", pair.source_lang, ids)
    target = choose_code("--target-lang", pair.target_lang, ids)
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    tokenizer.init_kwargs.update(src_lang=source, tgt_lang=target)
    prefix, suffix = tuple(tokenizer.prefix_tokens), tuple(tokenizer.suffix_tokens)
    if model.config.model_type == "mbart" and not prefix:  # the first mBART starts from the code itself
        model.generation_config.decoder_start_token_id = ids[target]
        return PromptFormat(ids[target], prefix, suffix)
    model.generation_config.forced_bos_token_id = ids[target]
    start = model.config.decoder_start_token_id
    return PromptFormat(tokenizer.eos_token_id if start is None else start, prefix, suffix, (ids[target],))


def codes_like(pattern: str, tokenizer: Any) -> dict[str, int]:
    codes = [token for token in tokenizer.all_special_tokens if re.fullmatch(pattern, token)]
    return dict(zip(codes, tokenizer.convert_tokens_to_ids(codes), strict=True))


def _mbart_format(model: Any, tokenizer: Any, pair: LanguagePair) -> PromptFormat:
    return coded_format(model, tokenizer, pair, codes_like("[a-z]{2}_[A-Z]{2}", tokenizer))


def _mbart_config(config: Any) -> TransformerConfig:
    return replace(_bart_config(config), norm_first=True)


# The rates are those of fairseq's recipes: BART on CNN/DailyMail, and mBART on WMT16.
BART = Family(_bart_config, lambda config: NAMES, _bart_format, FineTuning(3e-5, 500))
MBART = Family(_mbart_config, lambda config: NAMES, _mbart_format, FineTuning(3e-5, 2500))
