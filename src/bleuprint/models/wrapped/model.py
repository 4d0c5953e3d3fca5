"""A transformers model as a network.

Where it can, its cache holds the whole tree: a step feeds N nodes per source behind an ancestor mask.
Otherwise it reads each node's prefix anew, which is slow and exact. A node's hidden state is its
logits, since the model's own forward pass ends there.
"""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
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
from bleuprint.models.wrapped.positions import attention_mask, decoder_positions

Prefixes = tuple[tuple[int, ...], ...]

_FEWEST_SHARED = 4  # tokens at the start of every prompt, for a pass of their own to pay


@dataclass
class WrappedState:
    lengths: Tensor
    summary: Tensor
    prompt: Tensor  # [B, P, D]; its last token is the input of a node without a parent
    prompt_mask: Tensor  # [B, P], with padding anywhere but in the last place
    encoded: Tensor | None
    source_mask: Tensor | None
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


@contextmanager
def _without_checkpointing(model: Any) -> Iterator[None]:
    layers = []
    if model.training:
        layers = [module for module in model.modules() if vars(module).get("gradient_checkpointing")]
    for layer in layers:
        layer.gradient_checkpointing = False
    try:
        yield
    finally:
        for layer in layers:
            layer.gradient_checkpointing = True


class WrappedModel(Network):
    def __init__(
        self, model: Any, tokens: Tokens, caches: bool, prompts: Tensor | None = None, prefixes: Prefixes = ()
    ) -> None:
        """`model` is a transformers model, or a PEFT model around one. `caches` is `can_cache_a_tree(model)`.

        An encoder-decoder's decoder reads `prompts` [B, P] first, if not `tokens.start`. Task
        `prefixes` do not count towards a source's length.
        """
        super().__init__(tokens)
        self.model, self.caches, self.prompts, self.prefixes = model, caches, prompts, prefixes
        bare = model.get_base_model() if hasattr(model, "get_base_model") else model
        self._takes = set(inspect.signature(type(bare).forward).parameters)

    @property
    def output_layer(self) -> tuple[Tensor, Tensor] | None:
        return None

    def pack(self, precision: Precision) -> None:
        """The model is its owner's, and stays as it is."""

    def start(self, source: Source, encoded: Tensor | None = None) -> WrappedState:
        # Activation checkpointing turns the cache off, so `extend` chooses between the two.
        caches = self.caches and not (self.model.training and self.model.is_activation_checkpointing)
        if self.model.config.is_encoder_decoder:
            state, shared = self._encode(source, encoded), 0
        else:
            state, shared = self._lay_out(source, caches)
        if caches:
            self._read_prompt(state, shared)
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
        is_first_step = inputs.shape[1] == 1 and state.inputs.shape[1] == 0
        if self.caches and state.cache is None and is_first_step:  # or each later step would read all again
            self._read_prompt(state, 0)
        depths, visible = state.tree_mask.add(inputs.shape[1], parents)
        inputs = torch.where(depths[..., None] == 0, state.prompt[:, -1:], inputs.to(state.prompt.dtype))
        if state.cache is None:
            state.inputs = torch.cat([state.inputs, inputs], dim=1)
            return self._without_cache(state, depths, None if parents is None else visible)
        earlier = state.prompt_mask[:, :-1]
        visible = torch.cat([earlier[:, None].expand(-1, inputs.shape[1], -1), visible], dim=-1)
        cached = torch.cat(
            [earlier.cumsum(1) - 1, earlier.sum(1, keepdim=True) + state.tree_mask.depths], dim=1
        )
        return self._append(state, inputs, visible, cached, inputs.shape[1])

    def head(self, hidden: Tensor) -> Tensor:
        if not self.tokens.banned:
            return hidden
        return hidden.index_fill(-1, torch.tensor(self.tokens.banned, device=hidden.device), -torch.inf)

    def _encode(self, source: Source, encoded: Tensor | None) -> WrappedState:
        lengths, is_text = source.mask.sum(1), not source.values.is_floating_point()
        mask = source.mask if is_text or not source.mask.all() else None
        if encoded is None:
            encoded = self.model.get_encoder()(
                **{self.model.main_input_name: source.values}, attention_mask=mask
            )[0]
        for prefix in self.prefixes:
            if source.values.shape[1] > len(prefix):
                lengths = lengths - len(prefix) * (
                    source.values[:, : len(prefix)] == lengths.new_tensor(prefix)
                ).all(1)
        ids = lengths.new_full((len(lengths), 1), self.tokens.start) if self.prompts is None else self.prompts
        prompt, summary = self.embed(ids), masked_mean(encoded, source.mask) if is_text else encoded.mean(1)
        tree = TreeMask.empty(len(lengths), lengths.device)
        return WrappedState(
            lengths.clamp(min=1), summary, prompt, ids >= 0, encoded, mask, prompt[:, :0], tree
        )

    def _lay_out(self, source: Source, sharing: bool) -> tuple[WrappedState, int]:
        """Each prompt ends in the last place. The tokens that all begin with, whose number is returned, stand before the padding."""
        lengths, order = source.mask.sum(1), (~source.mask).int().argsort(dim=1, stable=True)
        ids, mask, shared = source.values.gather(1, order), source.mask.gather(1, order), 0
        if sharing and len(ids) > 1:
            shared = min(int((ids == ids[:1]).all(0).cumprod(0).sum()), int(lengths.min()) - 1)
        if shared < _FEWEST_SHARED:
            shared = 0
        order = (
            mask.int().index_fill(1, torch.arange(shared, device=mask.device), -1).argsort(dim=1, stable=True)
        )
        prompt, mask = self.embed(ids.gather(1, order)), mask.gather(1, order)
        tree = TreeMask.empty(len(lengths), lengths.device)
        summary = masked_mean(prompt, mask)
        return WrappedState(
            lengths.clamp(min=1), summary, prompt, mask, None, None, prompt[:, :0], tree
        ), shared

    def _read_prompt(self, state: WrappedState, shared: int) -> None:
        """Start the cache with all but its last token. What is `shared` is read for one source, and copied."""
        cache = DynamicCache()
        state.cache = cache if state.encoded is None else EncoderDecoderCache(cache, DynamicCache())
        mask = state.prompt_mask[:, :-1]
        places, positions = torch.arange(mask.shape[1], device=mask.device), mask.cumsum(1) - 1
        visible = (mask[:, None] & (places <= places[:, None])) | (places == places[:, None])
        if shared:
            self._append(
                state, state.prompt[:1, :shared], visible[:1, :shared, :shared], positions[:1, :shared], 1
            )
            state.cache.batch_repeat_interleave(len(mask))
        if shared < mask.shape[1]:
            self._append(state, state.prompt[:, shared:-1], visible[:, shared:], positions.clamp(min=0), 1)

    def _append(
        self, state: WrappedState, inputs: Tensor, visible: Tensor, cached: Tensor, keep: int
    ) -> Tensor:
        """Add `inputs` [B, N, D] to the cache, whose M keys then stand at the positions `cached` [B, M]."""
        new = cached[:, -inputs.shape[1] :]
        mask = attention_mask(self.model, visible, new, cached, inputs.dtype)
        positions = nullcontext() if state.encoded is None else decoder_positions(self.model, new, cached)
        with positions, _without_checkpointing(self.model):
            return self._run(state, inputs, mask, new, keep)

    def _without_cache(self, state: WrappedState, depths: Tensor, visible: Tensor | None) -> Tensor:
        """Each node of a tree gets a row for its path, where it is `visible`. A chain is one such row."""
        count, rows = depths.shape[1], torch.arange(len(depths), device=depths.device)
        paths, places = state.inputs, depths
        if visible is not None:
            rows, places = rows.repeat_interleave(count), depths.reshape(-1, 1)
            ancestors = (~visible).int().argsort(dim=-1, stable=True)[..., : int(depths.max()) + 1]
            paths, state = paths[rows[:, None], ancestors.flatten(0, 1)], state.select(rows)
        mask = F.pad(state.prompt_mask[:, :-1], (0, paths.shape[1]), value=True)
        inputs, first = torch.cat([state.prompt[:, :-1], paths], dim=1), int(places.min())
        hidden = self._run(
            state, inputs, mask.long(), (mask.cumsum(1) - 1).clamp(min=0), paths.shape[1] - first
        )
        return hidden.take_along_dim(places[..., None] - first, dim=1).view(len(depths), count, -1)

    def _run(self, state: WrappedState, inputs: Tensor, mask: Any, positions: Tensor, keep: int) -> Tensor:
        """The hidden states of the last `keep` inputs."""
        arguments: dict[str, Any] = {"cache": state.cache, "use_cache": state.cache is not None}
        if state.encoded is None:
            arguments |= {"inputs_embeds": inputs, "attention_mask": mask, "position_ids": positions}
        else:
            encoded = BaseModelOutput(last_hidden_state=state.encoded)
            arguments |= {"decoder_inputs_embeds": inputs, "decoder_attention_mask": mask}
            arguments |= {"encoder_outputs": encoded, "attention_mask": state.source_mask}
            arguments |= {"decoder_position_ids": positions} if "decoder_position_ids" in self._takes else {}
        return self._call(arguments, keep)[:, -keep:]

    def _call(self, arguments: dict[str, Any], keep: int) -> Tensor:
        arguments |= {"logits_to_keep": keep} if "logits_to_keep" in self._takes else {}
        return cast(Tensor, self.model(**arguments).logits)
