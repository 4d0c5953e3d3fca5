"""A collator's batch, as the prompts and labels that an objective reads."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from bleuprint.errors import BleuprintError
from bleuprint.interface import IGNORE, Batch, Source, Tokens

_DECODER_INPUTS = ("decoder_input_ids", "decoder_attention_mask")
_WHISPER_CODES = 4
_MOST_REMEMBERED = 200_000
# These only say again where packed examples begin.
_PACKING = ("position_ids", "seq_idx", "cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k")


def check_inputs(model: Any, inputs: Mapping[str, Any]) -> None:
    """What an objective cannot feed is refused by name."""
    config, main = model.config, model.main_input_name
    taken = (main, "attention_mask", "labels", *(_DECODER_INPUTS if config.is_encoder_decoder else _PACKING))
    for name, value in inputs.items():
        if name not in taken and value is not None:
            raise BleuprintError(
                f"objective= cannot pass {name} on to the model; it takes {', '.join(taken[:5])}"
            )
    if inputs.get("labels") is None:
        raise BleuprintError("objective= needs labels")


def read_pairs(model: Any, inputs: Mapping[str, Any]) -> tuple[Tokens, Tensor, Batch]:
    """An encoder-decoder's batch, with its decoder's prompts [B, P]."""
    config, values = model.config, inputs[model.main_input_name]
    labels = inputs["labels"]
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
    if "attention_mask" in inputs:
        mask = inputs["attention_mask"].bool()
    else:
        mask = (
            torch.ones_like(labels[:, :1], dtype=torch.bool)
            if values.is_floating_point()
            else values != config.pad_token_id
        )
    banned = (config.pad_token_id,) if config.model_type == "marian" else ()
    tokens = Tokens(int(prompts[0, -1]), config.eos_token_id, banned=banned)
    return tokens, prompts, Batch(Source(values, mask), labels)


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
    if config.model_type == "whisper":  # the ids of the languages and the tasks follow that of the start
        codes = int((labels[:, :_WHISPER_CODES] >= config.decoder_start_token_id).all(0).cumprod(0).sum())
        skipped = int(bool((labels[:, :1] == start).all()))
        return torch.cat([start, labels[:, skipped:codes]], dim=1), labels[:, codes:]
    opens_with_bos = config.model_type == "bart" and bool((labels[:, 0] == config.bos_token_id).all())
    if opens_with_bos or config.model_type in ("mbart", "m2m_100"):
        return torch.cat([start, labels[:, :1]], dim=1), labels[:, 1:]
    return start, labels


class RepeatedSources:
    """Notices a source that comes again with another target. It remembers hashes, of the first sources only."""

    def __init__(self) -> None:
        self._targets: dict[int, int] = {}

    def are_in(self, batch: Batch) -> bool:
        if batch.source.values.is_floating_point() or len(self._targets) > _MOST_REMEMBERED:
            return False
        rows = zip(batch.source.values.cpu(), batch.source.mask.cpu(), batch.labels.cpu(), strict=True)
        for ids, mask, labels in rows:
            source, target = (hash(tuple(row.tolist())) for row in (ids[mask], labels[labels != IGNORE]))
            if self._targets.setdefault(source, target) != target:
                return True
        return False
