"""Giving each node of a tree its own position inside a user's transformers model.

Encoder-decoders accept `position_ids` and ignore them: they count positions from the cache's
length. So a hook sets them, for the length of one call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from bleuprint.models.transformer import relative_bias

_TAKE_POSITION_IDS = {"gpt2", "gpt_neox", "llama", "opt", "qwen2", "qwen3"}
_ADD_POSITIONS = {"bart", "m2m_100", "marian", "mbart", "pegasus"}
_RELATIVE = {"mt5", "t5"}


def can_hold_a_tree(model: Any) -> bool:
    """Whether the model's cache can hold nodes of mixed depths behind a mask."""
    config = model.config
    known = _ADD_POSITIONS | _RELATIVE if config.is_encoder_decoder else _TAKE_POSITION_IDS
    return (
        config.model_type in known
        and config._attn_implementation in ("eager", "sdpa")
        and not getattr(config, "sliding_window", None)
        and not (model.training and model.is_activation_checkpointing)  # which turns the cache off
    )


@contextmanager
def decoder_positions(model: Any, new: Tensor, cached: Tensor) -> Iterator[None]:
    """Within the block, the decoder's inputs stand at `new` [B, N], and all its keys at `cached` [B, M]."""
    decoder = model.get_decoder()
    if model.config.model_type in _RELATIVE:
        attention = decoder.block[0].layer[0].SelfAttention  # the later layers take its bias
        table, farthest = attention.relative_attention_bias.weight, attention.relative_attention_max_distance
        bias = relative_bias(table, new, cached, farthest, causal=True)
        handles = [
            attention.register_forward_pre_hook(
                lambda _, args, kwargs: (args, kwargs | {"position_bias": bias}), with_kwargs=True
            )
        ]
    else:
        module = decoder.embed_positions
        table = module.weights if model.config.model_type == "m2m_100" else module.weight
        embedded = F.embedding(new + getattr(module, "offset", 0), table)

        def from_the_start(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            """A tree has more nodes than the model has positions, so its own look-up must not count them."""
            if "position_ids" in kwargs:
                return args, kwargs | {"position_ids": kwargs["position_ids"] * 0}
            return (*args[:-1], 0), kwargs

        handles = [
            module.register_forward_pre_hook(from_the_start, with_kwargs=True),
            module.register_forward_hook(lambda *_: embedded),
        ]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()
