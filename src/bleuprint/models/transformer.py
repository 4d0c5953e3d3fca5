"""One encoder-decoder Transformer (Vaswani et al. 2017) for every checkpoint family.

A family is a `TransformerConfig` and a map of weight names; see `models/families`. The decoder keeps one key
and value per node and attends to a node's ancestors through a mask, so nothing is ever reordered.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.interface import Source, Tokens
from bleuprint.models.attention import Attention, KeyValueCache, TreeMask, additive_mask
from bleuprint.models.layers import Dropout, Linear, RmsNorm, ban_bias, look_up, masked_mean
from bleuprint.models.network import Network


@dataclass(frozen=True)
class StackSize:
    layers: int
    heads: int
    feed_forward: int


@dataclass(frozen=True)
class TransformerConfig:
    width: int
    encoder: StackSize
    decoder: StackSize
    activation: Callable[[Tensor], Tensor]
    dropout: float
    attention_dropout: float
    activation_dropout: float
    head_width: int | None = None
    """Without it, the heads share the width."""
    gated: bool = False
    biases: bool = True
    norm_first: bool = False
    """Pre-norm layers, with a closing norm on each side."""
    rms_norm: bool = False
    norm_epsilon: float = 1e-5
    norm_embeddings: bool = False
    embedding_scale: float = 1.0
    output_scale: float = 1.0
    scale_attention: bool = True
    position_offset: int = 0
    learnt_positions: bool = True
    relative_distance: int | None = None
    """With it, positions are T5's relative biases, which tell distances apart up to this one."""
    frozen_id: int | None = None
    """An id whose embedding learns nothing from being read."""

    def norm(self, present: bool = True) -> nn.Module:
        if not present:
            return nn.Identity()
        return (RmsNorm if self.rms_norm else nn.LayerNorm)(self.width, self.norm_epsilon)

    def attention(self, side: StackSize) -> Attention:
        head_width = self.head_width or self.width // side.heads
        scale = head_width**-0.5 if self.scale_attention else 1.0
        return Attention(self.width, side.heads, head_width, self.biases, scale, self.attention_dropout)


@dataclass
class TransformerState:
    lengths: Tensor
    summary: Tensor
    source_bias: Tensor  # [B, 1, 1, S]
    caches: list[KeyValueCache]
    tree_mask: TreeMask
    selects_cheaply = False

    def select(self, rows: Tensor) -> "TransformerState":
        lengths, summary, bias = (tensor[rows] for tensor in (self.lengths, self.summary, self.source_bias))
        caches = [cache.select(rows) for cache in self.caches]
        return TransformerState(lengths, summary, bias, caches, self.tree_mask.select(rows))


class Transformer(Network):
    """Built without weights: a family gives it those of a checkpoint, in their sizes."""

    output_bias: Tensor

    def __init__(self, config: TransformerConfig, tokens: Tokens, size: int, prefix_length: int) -> None:
        """`size` is V. The first `prefix_length` tokens of each source name the task."""
        super().__init__(tokens)
        self.config, self.prefix_length = config, prefix_length
        with torch.device("meta"):
            self.encoder = _Stack(config, config.encoder, is_decoder=False)
            self.decoder = _Stack(config, config.decoder, is_decoder=True)
            self.output = nn.Parameter(torch.empty(0))
        self.register_buffer("output_bias", ban_bias(size, tokens.banned), persistent=False)

    def start(self, source: Source) -> TransformerState:
        positions = torch.arange(source.mask.shape[1], device=source.mask.device)[None]
        bias = additive_mask(source.mask[:, None, None])
        self_bias = bias + self.encoder.position_bias(positions, positions)
        states = self.encoder.add_positions(self.encoder.embed(source.values, self.output), positions)
        for layer in self.encoder.layers:
            states = layer(states, self_bias)
        states = self.encoder.finalize(states)
        caches = [
            KeyValueCache(cast(Layer, layer).cross.keys_and_values(states)) for layer in self.decoder.layers
        ]
        lengths = (source.mask.sum(1) - self.prefix_length).clamp(min=1)
        tree_mask = TreeMask.empty(len(lengths), lengths.device)
        return TransformerState(lengths, masked_mean(states, source.mask), bias, caches, tree_mask)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.decoder.embed(tokens, self.output)

    def extend(
        self,
        state: TransformerState,
        inputs: Tensor,
        parents: Tensor | None = None,
        live: Tensor | None = None,
    ) -> Tensor:
        depths, visible = state.tree_mask.add(inputs.shape[1], parents)
        rows = slice(1 if parents is None else None)  # a chain is the same for every source
        bias = self.decoder.position_bias(depths[rows], state.tree_mask.depths[rows])
        bias = bias + additive_mask(visible[rows, None])
        states = self.decoder.add_positions(inputs, depths[rows])
        for layer, cache in zip(self.decoder.layers, state.caches, strict=True):
            states = layer(states, bias, cache, state.source_bias, chain=parents is None)
        return self.decoder.finalize(states) * self.config.output_scale

    @property
    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.output, self.output_bias

    def freeze(self, share: float) -> None:
        """The embeddings and this lower `share` of each stack's layers stop learning, and need no backward pass."""
        self.requires_grad_(False)
        for stack in (self.encoder, self.decoder):
            for part in (*stack.layers[int(share * len(stack.layers)) :], stack.last_norm):
                part.requires_grad_(True)


class _Stack(nn.Module):
    def __init__(self, config: TransformerConfig, side: StackSize, is_decoder: bool) -> None:
        super().__init__()
        self.config, self.is_decoder = config, is_decoder
        self.embeddings = nn.Parameter(torch.empty(0))
        self.positions = nn.Parameter(torch.empty(0))  # [positions, D], or [buckets, heads] if relative
        self.first_norm = config.norm(config.norm_embeddings)
        self.layers = nn.ModuleList(Layer(config, side, is_decoder) for _ in range(side.layers))
        self.last_norm = config.norm(config.norm_first)
        self.dropout = Dropout(config.dropout)

    def embed(self, tokens: Tensor, output: Tensor) -> Tensor:
        rows = look_up(tokens, self.embeddings, self.embeddings is output, self.config.frozen_id)
        return rows * self.config.embedding_scale

    def add_positions(self, inputs: Tensor, positions: Tensor) -> Tensor:
        if self.config.relative_distance is None:
            inputs = inputs + F.embedding(positions + self.config.position_offset, self.positions)
        states: Tensor = self.dropout(self.first_norm(inputs.to(self.embeddings.dtype)))
        return states

    def finalize(self, states: Tensor) -> Tensor:
        states = self.last_norm(states)
        is_t5 = self.config.relative_distance is not None  # the only family with dropout here
        return self.dropout.forward(states) if is_t5 else states

    def position_bias(self, queries: Tensor, keys: Tensor) -> Tensor | float:
        """Positions [B, N] and [B, M] to [B, heads, N, M]."""
        if self.config.relative_distance is None:
            return 0.0
        return relative_bias(self.positions, queries, keys, self.config.relative_distance, self.is_decoder)


def relative_bias(table: Tensor, queries: Tensor, keys: Tensor, farthest: int, causal: bool) -> Tensor:
    """T5's biases: near distances have a bucket each, and far ones share buckets that widen."""
    offsets = keys[:, None, :] - queries[:, :, None]
    count = len(table) if causal else len(table) // 2
    distances = (-offsets).clamp(min=0) if causal else offsets.abs()
    exact = count // 2
    widening = (distances.clamp(min=1) / exact).log() / math.log(farthest / exact) * (count - exact)
    buckets = torch.where(distances < exact, distances, (exact + widening.long()).clamp(max=count - 1))
    if not causal:
        buckets = buckets + count * (offsets > 0)
    return F.embedding(buckets, table).permute(0, 3, 1, 2).contiguous()


class Layer(nn.Module):
    def __init__(self, config: TransformerConfig, side: StackSize, is_decoder: bool) -> None:
        super().__init__()
        self.norm_first, self.activation, self.is_decoder = config.norm_first, config.activation, is_decoder
        self.attention, self.attention_norm = config.attention(side), config.norm()
        if is_decoder:
            self.cross, self.cross_norm = config.attention(side), config.norm()
        self.up = Linear(config.width, side.feed_forward, config.biases)
        self.gate = Linear(config.width, side.feed_forward, config.biases) if config.gated else None
        self.down = Linear(side.feed_forward, config.width, config.biases)
        self.feed_norm = config.norm()
        self.dropout, self.activation_dropout = Dropout(config.dropout), Dropout(config.activation_dropout)

    def forward(
        self,
        states: Tensor,
        bias: Tensor,
        cache: KeyValueCache | None = None,
        source_bias: Tensor | None = None,
        chain: bool = True,
    ) -> Tensor:
        def attend(inputs: Tensor) -> Tensor:
            queries, new = self.attention.queries(inputs), self.attention.keys_and_values(inputs)
            return self.attention.forward(queries, *(new if cache is None else cache.add(new, chain)), bias)

        def attend_to_source(inputs: Tensor) -> Tensor:
            assert cache is not None and source_bias is not None
            return self.cross.forward(self.cross.queries(inputs), *cache.source, source_bias)

        states = self._residual(states, self.attention_norm, attend)
        if cache is not None:
            states = self._residual(states, self.cross_norm, attend_to_source)
        return self._residual(states, self.feed_norm, self._feed_forward)

    def _feed_forward(self, states: Tensor) -> Tensor:
        inner = self.up(states)
        inner = self.activation(inner) if self.gate is None else self.activation(self.gate(states)) * inner
        return self.down.forward(self.activation_dropout(inner))

    def _residual(self, states: Tensor, norm: nn.Module, branch: Callable[[Tensor], Tensor]) -> Tensor:
        states = states + self.dropout(branch(norm(states) if self.norm_first else states))
        normed: Tensor = states if self.norm_first else norm(states)
        return normed
