"""Telling a transformers model where the nodes of a tree stand, and what each may see."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.models.transformer import relative_bias

_FULL, _SLIDING = "full_attention", "sliding_attention"
_ADD_POSITIONS = {"bart", "m2m_100", "marian", "mbart", "pegasus"}
_RELATIVE = {"mt5", "t5"}
_OTHER_WINDOWS = ("window_size", "attention_window", "attention_window_size", "attention_chunk_size")


def has_known_windows(model: Any) -> bool:
    """Whether `attention_mask` can express all of its layers. A quick check would never reach a window's edge."""
    config = model.config.get_text_config(decoder=True)
    return _layer_types(config) <= {_FULL, _SLIDING} and not any(
        getattr(config, name, None) for name in _OTHER_WINDOWS
    )


def attention_mask(
    model: Any, visible: Tensor, new: Tensor, cached: Tensor, dtype: torch.dtype
) -> Tensor | dict[str, Tensor]:
    """From what is `visible` [B, N, M], and the positions [B, N] and [B, M]: one mask, or one for each kind of layer."""
    config, masks = model.config.get_text_config(decoder=True), {}
    for kind in _layer_types(config):
        seen = (
            visible & (new[..., None] - cached[:, None] < config.sliding_window)
            if kind == _SLIDING
            else visible
        )
        masks[kind] = (~seen[:, None]).to(dtype) * torch.finfo(dtype).min
    return masks if len(masks) > 1 else masks.popitem()[1]


def _layer_types(config: Any) -> set[str]:
    usual = _SLIDING if getattr(config, "sliding_window", None) else _FULL
    return set(getattr(config, "layer_types", None) or [usual])


@contextmanager
def decoder_positions(model: Any, new: Tensor, cached: Tensor) -> Iterator[None]:
    """Within the block, the decoder's inputs stand at `new` [B, N], and all its keys at `cached` [B, M].

    Most encoder-decoders accept `position_ids` and ignore them: they count from the cache's length. So hooks set them.
    """
    decoder, thread = model.get_decoder(), get_ident()

    def here(hook: Callable[..., Any]) -> Callable[..., Any]:
        """Other threads may be calling the same model."""
        return lambda *arguments: hook(*arguments) if get_ident() == thread else None

    if model.config.model_type not in _RELATIVE | _ADD_POSITIONS:  # it may take `decoder_position_ids`
        yield
        return
    if model.config.model_type in _RELATIVE:
        attention = decoder.block[0].layer[0].SelfAttention  # the later layers take its bias
        table, farthest = attention.relative_attention_bias.weight, attention.relative_attention_max_distance
        bias = relative_bias(table, new, cached, farthest, causal=True)
        with_bias = here(lambda _, args, kwargs: (args, kwargs | {"position_bias": bias}))
        with attention.register_forward_pre_hook(with_bias, with_kwargs=True):
            yield
        return
    module = decoder.embed_positions
    table = module.weights if model.config.model_type == "m2m_100" else module.weight
    embedded = F.embedding(new + getattr(module, "offset", 0), table)

    def from_the_start(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A tree has more nodes than the model has positions, so its own look-up must not count them."""
        if "position_ids" in kwargs:
            return args, kwargs | {"position_ids": kwargs["position_ids"] * 0}
        return (*args[:-1], 0), kwargs

    with (
        module.register_forward_pre_hook(here(from_the_start), with_kwargs=True),
        module.register_forward_hook(here(lambda *_: embedded)),
    ):
        yield
