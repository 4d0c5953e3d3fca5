"""M2M100 and NLLB: pre-norm, with sinusoids for positions and a forced language code."""

from dataclasses import replace
from typing import Any

from bleuprint.models.families import bart
from bleuprint.models.families.base import Family, Framing, Request
from bleuprint.models.transformer import Shape

_NAMES = bart.NAMES | {r"\.positions$": ".embed_positions.weights"}


def _shape(config: Any) -> Shape:
    return replace(
        bart.common_shape(config),
        norm_first=True,
        learnt_positions=False,
        position_offset=config.pad_token_id + 1,
    )


def _framing(model: Any, tokenizer: Any, request: Request) -> Framing:
    ids = getattr(tokenizer, "lang_code_to_id", None) or bart.codes_like("[a-z]{3}_[A-Z][a-z]{3}", tokenizer)
    return bart.coded_framing(model, tokenizer, request, ids)


M2M100 = Family(_shape, lambda config: _NAMES, _framing)
