"""One encoder-decoder Transformer (Vaswani et al. 2017) for every checkpoint family.

A family is a `Shape` and a map of weight names; see `models/families`. The decoder keeps one key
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
from bleuprint.models.attention import Attention, Lineage, Memory, hiding
from bleuprint.models.cpu.products import Precision, product
from bleuprint.models.layers import Dropout, Linear, RmsNorm, ban_bias, linear, look_up, masked_mean


@dataclass(frozen=True)
class Side:
    layers: int
    heads: int
    feed_forward: int


@dataclass(frozen=True)
class Shape:
    width: int
    encoder: Side
    decoder: Side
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

    def attention(self, side: Side) -> Attention:
        head_width = self.head_width or self.width // side.heads
        scale = head_width**-0.5 if self.scale_attention else 1.0
        return Attention(self.width, side.heads, head_width, self.biases, scale, self.attention_dropout)


@dataclass
class TransformerState:
    lengths: Tensor
    summary: Tensor
    source_bias: Tensor  # [B, 1, 1, S]
    memories: list[Memory]
    lineage: Lineage

    def select(self, rows: Tensor) -> "TransformerState":
        lengths, summary, bias = (tensor[rows] for tensor in (self.lengths, self.summary, self.source_bias))
        memories = [memory.select(rows) for memory in self.memories]
        return TransformerState(lengths, summary, bias, memories, self.lineage.select(rows))


class Transformer(nn.Module):
    """Built without weights: a family gives it those of a checkpoint, in their sizes."""

    output_bias: Tensor

    def __init__(self, shape: Shape, tokens: Tokens, size: int, prefix_length: int) -> None:
        """`size` is V. The first `prefix_length` tokens of each source name the task."""
        super().__init__()
        self.shape, self.tokens, self.prefix_length = shape, tokens, prefix_length
        with torch.device("meta"):
            self.encoder = _Stack(shape, shape.encoder, is_decoder=False)
            self.decoder = _Stack(shape, shape.decoder, is_decoder=True)
            self.output = nn.Parameter(torch.empty(0))
        self.register_buffer("output_bias", ban_bias(size, tokens.banned), persistent=False)
        self.packed_head: nn.Module | None = None

    def pack(self, precision: Precision) -> None:
        self.packed_head = product(*self.output_layer, precision)

    def start(self, source: Source) -> TransformerState:
        positions = torch.arange(source.mask.shape[1], device=source.mask.device)[None]
        bias = hiding(source.mask[:, None, None])
        own_bias = bias + self.encoder.position_bias(positions, positions)
        states = self.encoder.enter(self.encoder.embed(source.values, self.output), positions)
        for layer in self.encoder.layers:
            states = layer(states, own_bias)
        states = self.encoder.leave(states)
        memories = [Memory(cast(Layer, layer).cross.keys_and_values(states)) for layer in self.decoder.layers]
        lengths = (source.mask.sum(1) - self.prefix_length).clamp(min=1)
        lineage = Lineage.empty(len(lengths), lengths.device)
        return TransformerState(lengths, masked_mean(states, source.mask), bias, memories, lineage)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.decoder.embed(tokens, self.output)

    def extend(self, state: TransformerState, inputs: Tensor, parents: Tensor | None = None) -> Tensor:
        depths, visible = state.lineage.add(inputs.shape[1], parents)
        rows = slice(1 if parents is None else None)  # a chain is the same for every source
        bias = hiding(visible[rows, None]) + self.decoder.position_bias(
            depths[rows], state.lineage.depths[rows]
        )
        states = self.decoder.enter(inputs, depths[rows])
        for layer, memory in zip(self.decoder.layers, state.memories, strict=True):
            states = layer(states, bias, memory, state.source_bias, chain=parents is None)
        return self.decoder.leave(states) * self.shape.output_scale

    def head(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.packed_head(hidden) if self.packed_head else linear(hidden, *self.output_layer)
        return logits

    @property
    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.output, self.output_bias


class _Stack(nn.Module):
    def __init__(self, shape: Shape, side: Side, is_decoder: bool) -> None:
        super().__init__()
        self.shape, self.is_decoder = shape, is_decoder
        self.embeddings = nn.Parameter(torch.empty(0))
        self.positions = nn.Parameter(torch.empty(0))  # [positions, D], or [buckets, heads] if relative
        self.first_norm = shape.norm(shape.norm_embeddings)
        self.layers = nn.ModuleList(Layer(shape, side, is_decoder) for _ in range(side.layers))
        self.last_norm = shape.norm(shape.norm_first)
        self.dropout = Dropout(shape.dropout)

    def embed(self, tokens: Tensor, output: Tensor) -> Tensor:
        rows = look_up(tokens, self.embeddings, self.embeddings is output, self.shape.frozen_id)
        return rows * self.shape.embedding_scale

    def enter(self, inputs: Tensor, positions: Tensor) -> Tensor:
        if self.shape.relative_distance is None:
            inputs = inputs + F.embedding(positions + self.shape.position_offset, self.positions)
        states: Tensor = self.dropout(self.first_norm(inputs.to(self.embeddings.dtype)))
        return states

    def leave(self, states: Tensor) -> Tensor:
        states = self.last_norm(states)
        return (
            states if self.shape.relative_distance is None else self.dropout.forward(states)
        )  # only T5 drops here

    def position_bias(self, queries: Tensor, keys: Tensor) -> Tensor | float:
        """Positions [B, N] and [B, M] to [B, heads, N, M]."""
        if self.shape.relative_distance is None:
            return 0.0
        return relative_bias(self.positions, queries, keys, self.shape.relative_distance, self.is_decoder)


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
    def __init__(self, shape: Shape, side: Side, is_decoder: bool) -> None:
        super().__init__()
        self.norm_first, self.activation = shape.norm_first, shape.activation
        self.attention, self.attention_norm = shape.attention(side), shape.norm()
        if is_decoder:
            self.cross, self.cross_norm = shape.attention(side), shape.norm()
        self.up = Linear(shape.width, side.feed_forward, shape.biases)
        self.gate = Linear(shape.width, side.feed_forward, shape.biases) if shape.gated else None
        self.down = Linear(side.feed_forward, shape.width, shape.biases)
        self.feed_norm = shape.norm()
        self.dropout, self.activation_dropout = Dropout(shape.dropout), Dropout(shape.activation_dropout)

    def forward(
        self,
        states: Tensor,
        bias: Tensor,
        memory: Memory | None = None,
        source_bias: Tensor | None = None,
        chain: bool = True,
    ) -> Tensor:
        def attend(inputs: Tensor) -> Tensor:
            queries, new = self.attention.queries(inputs), self.attention.keys_and_values(inputs)
            return self.attention.forward(queries, *(new if memory is None else memory.add(new, chain)), bias)

        states = self._residual(states, self.attention_norm, attend)
        if memory is not None:
            states = self._residual(
                states,
                self.cross_norm,
                lambda inputs: self.cross(self.cross.queries(inputs), *memory.source, source_bias),
            )
        return self._residual(states, self.feed_norm, self._feed_forward)

    def _feed_forward(self, states: Tensor) -> Tensor:
        inner = self.up(states)
        inner = self.activation(inner) if self.gate is None else self.activation(self.gate(states)) * inner
        return self.down.forward(self.activation_dropout(inner))

    def _residual(self, states: Tensor, norm: nn.Module, branch: Callable[[Tensor], Tensor]) -> Tensor:
        states = states + self.dropout(branch(norm(states) if self.norm_first else states))
        normed: Tensor = states if self.norm_first else norm(states)
        return normed
