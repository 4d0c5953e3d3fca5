"""Any transformers model behind the model interface, with its adapters, hooks and wrappers.

Where the architecture is known, its cache holds the whole tree: a step feeds N nodes per source
behind an ancestor mask. Any other model reads each node's prefix anew, which is slow and exact.
A node's hidden state is its logits, since the model's own forward pass ends there.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from threading import get_ident
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from bleuprint.interface import Source, Tokens
from bleuprint.models.attention import TreeMask
from bleuprint.models.cpu.products import Precision
from bleuprint.models.layers import masked_mean
from bleuprint.models.network import Network
from bleuprint.models.transformer import relative_bias

Prefixes = tuple[tuple[int, ...], ...]

_TAKE_POSITION_IDS = {"gpt2", "gpt_neox", "llama", "opt", "qwen2", "qwen3"}
_ADD_POSITIONS = {"bart", "m2m_100", "marian", "mbart", "pegasus"}
_RELATIVE = {"mt5", "t5"}


@dataclass
class WrappedState:
    lengths: Tensor
    summary: Tensor
    prompt: Tensor  # [B, P, D]; its last token is the input of a node without a parent
    prompt_mask: Tensor  # [B, P], padded on the left
    encoded: Tensor | None
    source_mask: Tensor
    inputs: Tensor  # [B, nodes, D], kept only where there is no cache
    tree_mask: TreeMask
    cache: Any = None
    selects_cheaply = False

    def select(self, rows: Tensor) -> "WrappedState":
        tensors = {name: value[rows] for name, value in vars(self).items() if isinstance(value, Tensor)}
        tree_mask, cache = self.tree_mask.select(rows), _selected(self.cache, rows)
        return replace(self, tree_mask=tree_mask, cache=cache, **tensors)


def _selected(cache: Any, rows: Tensor) -> Any:
    if cache is None:
        return None
    if isinstance(cache, EncoderDecoderCache):
        parts = (cache.self_attention_cache, cache.cross_attention_cache)
        return EncoderDecoderCache(*(_selected(part, rows) for part in parts))
    selected = copy.copy(cache)
    selected.layers = [copy.copy(layer) for layer in cache.layers]
    selected.batch_select_indices(rows)
    return selected


class WrappedModel(Network):
    output_layer = None

    def __init__(
        self, model: Any, tokens: Tokens, prompts: Tensor | None = None, prefixes: Prefixes = ()
    ) -> None:
        """`model` is a transformers model, or a PEFT model around one.

        An encoder-decoder's decoder reads `prompts` [B, P] first, if not `tokens.start`. Task
        `prefixes` do not count towards a source's length.
        """
        super().__init__(tokens)
        self.model, self.prompts, self.prefixes = model, prompts, prefixes

    def pack(self, precision: Precision) -> None:
        """The model's code may read its layers' weights, so they stay as they are."""

    def start(self, source: Source, encoded: Tensor | None = None) -> WrappedState:
        lengths = source.mask.sum(1)
        if self.model.config.is_encoder_decoder:
            if encoded is None:
                encoded = self.model.get_encoder()(input_ids=source.values, attention_mask=source.mask)[0]
            summary = masked_mean(encoded, source.mask)
            starts = lengths.new_full((len(lengths), 1), self.tokens.start)
            ids = starts if self.prompts is None else self.prompts
            prompt, prompt_mask = self.embed(ids), torch.ones_like(ids, dtype=torch.bool)
            for prefix in self.prefixes:
                if source.values.shape[1] > len(prefix):
                    prefixed = (source.values[:, : len(prefix)] == lengths.new_tensor(prefix)).all(1)
                    lengths = lengths - len(prefix) * prefixed
        else:
            padding_first = source.mask.int().argsort(dim=1, stable=True)
            prompt_mask = source.mask.gather(1, padding_first)
            prompt = self.embed(source.values.gather(1, padding_first))
            summary = masked_mean(prompt, prompt_mask)
        lengths, tree = lengths.clamp(min=1), TreeMask.empty(len(lengths), lengths.device)
        state = WrappedState(lengths, summary, prompt, prompt_mask, encoded, source.mask, prompt[:, :0], tree)
        if can_cache_a_tree(self.model):
            cache = DynamicCache()
            state.cache = cache if encoded is None else EncoderDecoderCache(cache, DynamicCache())
            if prompt.shape[1] > 1:
                mask = prompt_mask[:, :-1]
                self._logits(state, prompt[:, :-1], mask, (mask.cumsum(1) - 1).clamp(min=0), last_only=True)
        return state

    def embed(self, tokens: Tensor) -> Tensor:
        decoder = self.model.get_decoder() if self.model.config.is_encoder_decoder else self.model
        table = decoder.get_input_embeddings()
        if not tokens.is_floating_point():
            return cast(Tensor, table(tokens))
        return cast(Tensor, tokens.to(table.weight.dtype) @ table.weight * getattr(table, "embed_scale", 1.0))

    def extend(
        self, state: WrappedState, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        depths, visible = state.tree_mask.add(inputs.shape[1], parents)
        inputs = torch.where(depths[..., None] == 0, state.prompt[:, -1:], inputs.to(state.prompt.dtype))
        if state.cache is None:
            state.inputs = torch.cat([state.inputs, inputs], dim=1)
            return self._without_cache(state, depths, None if parents is None else visible)
        earlier = state.prompt_mask[:, :-1]
        first = earlier.sum(1, keepdim=True)
        visible = torch.cat([earlier[:, None].expand(-1, inputs.shape[1], -1), visible], dim=-1)
        mask = (~visible).to(inputs.dtype) * torch.finfo(inputs.dtype).min
        cached = torch.cat([earlier.cumsum(1) - 1, first + state.tree_mask.depths], dim=1)
        positions = first + depths
        with nullcontext() if state.encoded is None else _decoder_positions(self.model, positions, cached):
            return self._logits(state, inputs, mask[:, None], positions)

    def head(self, hidden: Tensor) -> Tensor:
        if not self.tokens.banned:
            return hidden
        return hidden.index_fill(-1, torch.tensor(self.tokens.banned, device=hidden.device), -torch.inf)

    def _without_cache(self, state: WrappedState, depths: Tensor, visible: Tensor | None) -> Tensor:
        """Each new node's whole prefix as a row of its own, padded on the right; a chain is one such row."""
        count, rows = depths.shape[1], torch.arange(len(depths), device=depths.device)
        paths, places = state.inputs, depths
        if visible is not None:
            rows, places = rows.repeat_interleave(count), depths.reshape(-1, 1)
            ancestors = (~visible).int().argsort(dim=-1, stable=True)[..., : int(depths.max()) + 1]
            paths, state = paths[rows[:, None], ancestors.flatten(0, 1)], state.select(rows)
        mask = F.pad(state.prompt_mask[:, :-1], (0, paths.shape[1]), value=True)
        inputs = torch.cat([state.prompt[:, :-1], paths], dim=1)
        logits = self._logits(state, inputs, mask, (mask.cumsum(1) - 1).clamp(min=0))
        places = places + state.prompt.shape[1] - 1
        return logits.take_along_dim(places[..., None], dim=1).view(len(depths), count, -1)

    def _logits(
        self, state: WrappedState, inputs: Tensor, mask: Tensor, positions: Tensor, last_only: bool = False
    ) -> Tensor:
        arguments: dict[str, Any] = {"cache": state.cache, "use_cache": state.cache is not None}
        mask = mask.long() if mask.dim() == 2 else mask
        if state.encoded is None:
            arguments |= {"inputs_embeds": inputs, "attention_mask": mask, "position_ids": positions}
            arguments |= {"logits_to_keep": 1} if last_only else {}
        else:
            encoded = BaseModelOutput(last_hidden_state=state.encoded)
            arguments |= {"decoder_inputs_embeds": inputs, "decoder_attention_mask": mask}
            arguments |= {"encoder_outputs": encoded, "attention_mask": state.source_mask}
        return cast(Tensor, self.model(**arguments).logits)


def can_cache_a_tree(model: Any) -> bool:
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
def _decoder_positions(model: Any, new: Tensor, cached: Tensor) -> Iterator[None]:
    """Within the block, the decoder's inputs stand at `new` [B, N], and all its keys at `cached` [B, M].

    Encoder-decoders accept `position_ids` and ignore them: they count from the cache's length. So hooks set them.
    """
    decoder, thread = model.get_decoder(), get_ident()

    def here(hook: Callable[..., Any]) -> Callable[..., Any]:
        """Other threads may be calling the same model."""
        return lambda *arguments: hook(*arguments) if get_ident() == thread else None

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
