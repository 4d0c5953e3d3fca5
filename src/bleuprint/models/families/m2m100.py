"""M2M100 and NLLB: pre-norm, with sinusoids for positions and a forced language code."""

from dataclasses import replace
from typing import Any

from bleuprint.models.families import bart
from bleuprint.models.families.base import Family, LanguagePair, PromptFormat
from bleuprint.models.transformer import TransformerConfig

_NAMES = bart.NAMES | {r"\.positions$": ".embed_positions.weights"}


def _config(config: Any) -> TransformerConfig:
    return replace(
        bart.common_config(config),
        norm_first=True,
        learnt_positions=False,
        position_offset=config.pad_token_id + 1,
    )


def _prompt_format(model: Any, tokenizer: Any, pair: LanguagePair) -> PromptFormat:
    ids = getattr(tokenizer, "lang_code_to_id", None) or bart.codes_like("[a-z]{3}_[A-Z][a-z]{3}", tokenizer)
    return bart.coded_format(model, tokenizer, pair, ids)


M2M100 = Family(_config, lambda config: _NAMES, _prompt_format, bart.MBART.fine_tuning)  # alike in size
