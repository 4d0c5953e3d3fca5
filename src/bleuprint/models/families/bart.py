"""BART and mBART. Marian and M2M100 name their weights and sizes as BART does."""

import re
from dataclasses import replace
from typing import Any

from transformers.activations import ACT2FN

from bleuprint.models.families.base import Family, Framing, Request, choose_code
from bleuprint.models.transformer import Shape, Side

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


def common_shape(config: Any) -> Shape:
    return Shape(
        width=config.d_model,
        encoder=Side(config.encoder_layers, config.encoder_attention_heads, config.encoder_ffn_dim),
        decoder=Side(config.decoder_layers, config.decoder_attention_heads, config.decoder_ffn_dim),
        activation=ACT2FN[config.activation_function],
        dropout=config.dropout,
        attention_dropout=config.attention_dropout,
        activation_dropout=config.activation_dropout,
        embedding_scale=config.d_model**0.5 if config.scale_embedding else 1.0,
        frozen_id=config.pad_token_id,
    )


def _bart_shape(config: Any) -> Shape:
    return replace(common_shape(config), norm_embeddings=True, position_offset=2)


def _bart_framing(model: Any, tokenizer: Any, request: Request) -> Framing:
    generation = model.generation_config
    if generation.forced_bos_token_id is None:
        generation.forced_bos_token_id = tokenizer.bos_token_id  # every target that BART learnt opens with it
    prefix, suffix = (tokenizer.bos_token_id,), (tokenizer.eos_token_id,)
    return Framing(model.config.decoder_start_token_id, prefix, suffix, (generation.forced_bos_token_id,))


def coded_framing(model: Any, tokenizer: Any, request: Request, ids: dict[str, int]) -> Framing:
    """For multilingual models, where a code from `ids` marks the language of each side."""
    source = choose_code("--source-lang", request.source_lang, ids)
    target = choose_code("--target-lang", request.target_lang, ids)
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    tokenizer.init_kwargs.update(src_lang=source, tgt_lang=target)
    prefix, suffix = tuple(tokenizer.prefix_tokens), tuple(tokenizer.suffix_tokens)
    if model.config.model_type == "mbart" and not prefix:  # the first mBART starts from the code itself
        model.generation_config.decoder_start_token_id = ids[target]
        return Framing(ids[target], prefix, suffix)
    model.generation_config.forced_bos_token_id = ids[target]
    start = model.config.decoder_start_token_id
    return Framing(tokenizer.eos_token_id if start is None else start, prefix, suffix, (ids[target],))


def codes_like(pattern: str, tokenizer: Any) -> dict[str, int]:
    codes = [token for token in tokenizer.all_special_tokens if re.fullmatch(pattern, token)]
    return dict(zip(codes, tokenizer.convert_tokens_to_ids(codes), strict=True))


def _mbart_framing(model: Any, tokenizer: Any, request: Request) -> Framing:
    return coded_framing(model, tokenizer, request, codes_like("[a-z]{2}_[A-Z]{2}", tokenizer))


BART = Family(_bart_shape, lambda config: NAMES, _bart_framing)
MBART = Family(
    lambda config: replace(_bart_shape(config), norm_first=True), lambda config: NAMES, _mbart_framing
)
