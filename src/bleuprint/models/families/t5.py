"""T5, FLAN-T5, mT5 and MADLAD-400: relative positions, no biases, and the task named before each source."""

import re
from typing import Any

from bleuprint.errors import BleuprintError
from bleuprint.languages.tags import english_name, language_of
from bleuprint.models.families.base import (
    Family,
    FineTuning,
    LanguagePair,
    PromptFormat,
    UnknownLanguageError,
    activation,
    choose_code,
)
from bleuprint.models.transformer import StackSize, TransformerConfig

_TASK = "translation_{}_to_{}"
_TAG = re.compile(r"<2([a-z]{2,3}(?:[_-]\w+)?)>")


def _config(config: Any) -> TransformerConfig:
    return TransformerConfig(
        width=config.d_model,
        encoder=StackSize(config.num_layers, config.num_heads, config.d_ff),
        decoder=StackSize(config.num_decoder_layers, config.num_heads, config.d_ff),
        activation=activation(config.dense_act_fn),
        dropout=config.dropout_rate,
        attention_dropout=config.dropout_rate,
        activation_dropout=config.dropout_rate,
        head_width=config.d_kv,
        gated=config.is_gated_act,
        biases=False,
        norm_first=True,
        rms_norm=True,
        norm_epsilon=config.layer_norm_epsilon,
        output_scale=config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0,
        scale_attention=False,
        relative_distance=config.relative_attention_max_distance,
    )


def _names(config: Any) -> dict[str, str]:
    return {
        r"^output$": "lm_head.weight",
        r"\.embeddings$": ".embed_tokens.weight",
        r"\.positions$": ".block.0.layer.0.SelfAttention.relative_attention_bias.weight",
        r"\.last_norm\.": ".final_layer_norm.",
        r"\.layers\.": ".block.",
        r"\.attention_norm\.": ".layer.0.layer_norm.",
        r"\.attention\.(.)\w+": r".layer.0.SelfAttention.\1",
        r"\.cross_norm\.": ".layer.1.layer_norm.",
        r"\.cross\.(.)\w+": r".layer.1.EncDecAttention.\1",
        r"\.feed_norm\.": ".FEED.layer_norm.",
        r"\.gate\.": ".FEED.DenseReluDense.wi_0.",
        r"\.up\.": ".FEED.DenseReluDense.wi_1." if config.is_gated_act else ".FEED.DenseReluDense.wi.",
        r"\.down\.": ".FEED.DenseReluDense.wo.",
        r"^(encoder.*)FEED": r"\1layer.1",
        r"^(decoder.*)FEED": r"\1layer.2",
    }


def _prompt_format(model: Any, tokenizer: Any, pair: LanguagePair) -> PromptFormat:
    text = _language_tag(model.config, tokenizer, pair) or (
        "" if pair.prompt else _task_prefix(model.config, pair)
    )
    prefix = tuple(tokenizer.encode(text.strip(), add_special_tokens=False))
    start = getattr(model.config, "decoder_start_token_id", None)
    start = model.config.pad_token_id if start is None else start
    return PromptFormat(start, prefix, (tokenizer.eos_token_id,), prefix_text=text)


def _language_tag(config: Any, tokenizer: Any, pair: LanguagePair) -> str:
    """MADLAD-400 has a token for each target language, and is not told the source's."""
    languages = (pair.source_lang or "", pair.target_lang or "")
    tasks = getattr(config, "task_specific_params", None) or {}
    if not any(languages) or _TASK.format(*map(language_of, languages)) in tasks:  # it was tuned on a prefix
        return ""
    codes = [match[1] for match in map(_TAG.fullmatch, tokenizer.get_vocab()) if match]
    return f"<2{choose_code('--target-lang', pair.target_lang, codes)}> " if codes else ""


def _task_prefix(config: Any, pair: LanguagePair) -> str:
    """Without languages there is none: each source then says what is wanted."""
    if not pair.source_lang and not pair.target_lang:
        return ""
    tasks = getattr(config, "task_specific_params", None) or {}
    pairs = [name.split("_")[1::2] for name in tasks if name.startswith("translation_")]
    supported = f"; it supports {', '.join(map('-'.join, pairs))}" if pairs else ""
    if not pair.source_lang or not pair.target_lang:
        raise BleuprintError(f"this model needs both --source-lang and --target-lang{supported}")
    languages = (pair.source_lang, pair.target_lang)
    task = _TASK.format(*map(language_of, languages))
    if task not in tasks:
        names = [english_name(language) for language in languages]
        # FLAN-T5 lists T5's three pairs too, but it follows any instruction.
        if None in names or (pairs and not config.is_gated_act and not pair.for_training):
            raise UnknownLanguageError(f"this model does not know {'-'.join(languages)}{supported}")
        config.task_specific_params = tasks | {task: {"prefix": "translate {} to {}: ".format(*names)}}
    return str(config.task_specific_params[task]["prefix"])


T5 = Family(_config, _names, _prompt_format, FineTuning(relative_rate=3e-3))
