"""A collator's batch, as the prompts and labels that an objective reads."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from bleuprint.errors import BleuprintError
from bleuprint.interface import IGNORE, Batch, Source, Tokens

_INPUTS = ("input_ids", "attention_mask", "labels", "decoder_input_ids", "decoder_attention_mask")


def read_batch(config: Any, inputs: Mapping[str, Any]) -> tuple[Tokens, Tensor, Batch]:
    """Also returns the decoder's prompts [B, P]. What an objective cannot feed is refused by name."""
    for name, value in inputs.items():
        if name not in _INPUTS and value is not None:
            raise BleuprintError(
                f"objective= cannot pass {name} on to the model; it takes {', '.join(_INPUTS)}"
            )
    if inputs.get("labels") is None:
        raise BleuprintError("objective= needs labels")
    ids, labels = inputs["input_ids"], inputs["labels"]
    if config.pad_token_id != config.eos_token_id:
        labels = labels.masked_fill(labels == config.pad_token_id, IGNORE)
    real = labels != IGNORE
    if (real[:, 1:] & ~real[:, :-1]).any():
        raise BleuprintError("objective= needs labels that are padded on the right, without -100 among them")
    if (mask := inputs.get("decoder_attention_mask")) is not None and not mask[real].all():
        raise BleuprintError("objective= cannot honour a decoder_attention_mask that hides a label")
    fed = inputs.get("decoder_input_ids")
    if fed is not None and (fed.shape != labels.shape or (fed[:, 1:] != labels[:, :-1])[real[:, 1:]].any()):
        raise BleuprintError("objective= needs decoder_input_ids to be one start token and then the labels")
    prompts, labels = _split_labels(config, labels)
    if fed is not None:
        prompts[:, 0] = fed[:, 0]
    mask = inputs["attention_mask"].bool() if "attention_mask" in inputs else ids != config.pad_token_id
    banned = (config.pad_token_id,) if config.model_type == "marian" else ()
    tokens = Tokens(int(prompts[0, -1]), config.eos_token_id, banned=banned)
    return tokens, prompts, Batch(Source(ids, mask), labels)


def _split_labels(config: Any, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The decoder's prompts [B, P] and the labels that are scored. Language codes are fed, never rewarded.

    `models/families` builds a prompt from a pair of languages. Here there is none: the caller's
    tokenizer has put the codes into the labels, and they may differ from row to row.
    """
    last = ((labels != IGNORE).sum(1, keepdim=True) - 1).clamp(min=0)
    if config.model_type == "mbart":
        # It starts from a label's last token: the end token or, in the first mBART, the language code.
        start = labels.gather(1, last)
        if (start != config.eos_token_id).all():
            return start, labels.scatter(1, last, IGNORE)[:, :-1]
    else:
        start = torch.full_like(last, config.decoder_start_token_id)
    opens_with_bos = config.model_type == "bart" and bool((labels[:, 0] == config.bos_token_id).all())
    if opens_with_bos or config.model_type in ("mbart", "m2m_100"):
        return torch.cat([start, labels[:, :1]], dim=1), labels[:, 1:]
    return start, labels
