"""The Transformer as a search runs it on an x86 processor. `models/transformer.py` is its plain twin.

Tokens and nodes are rows of flat tensors, so no product sees padding. Keys and values go into one
table for each layer and never move: dropping a finished source only drops its indices.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.interface import ROOT, Source
from bleuprint.models.attention import Attention, hiding
from bleuprint.models.cpu.attention import Paths, Reach, Table
from bleuprint.models.cpu.products import Precision, product
from bleuprint.models.transformer import Layer, Transformer

_ENCODED_AT_ONCE = 768  # tokens: enough for the products' best rate, and few enough for the cache

_Function = Callable[[Tensor], Tensor]


@dataclass
class _Nodes:
    """Those of all the trees in a batch."""

    tables: list[Table]
    paths: Paths = field(default_factory=Paths)


@dataclass
class PackedState:
    lengths: Tensor
    summary: Tensor
    tables: list[Tensor]  # for each layer, the keys and values of all source tokens
    source_slots: Tensor  # [B, S], in `tables`
    source_bias: Tensor  # [B, S]
    slots: Tensor  # [B, 1 + nodes], in `nodes`: the root's, then each node's
    nodes: _Nodes | None = None
    _reaches: dict[int, Reach] = field(default_factory=dict)

    selects_cheaply = True

    def select(self, rows: Tensor) -> "PackedState":
        indices = (self.source_slots[rows], self.source_bias[rows], self.slots[rows])
        return PackedState(self.lengths[rows], self.summary[rows], self.tables, *indices, self.nodes)

    def source_reach(self, count: int, heads: int) -> Reach:
        """For `count` new nodes of each source."""
        if count not in self._reaches:
            slots, bias = (each.repeat_interleave(count, 0) for each in (self.source_slots, self.source_bias))
            self._reaches[count] = Reach(slots, bias[:, None].expand(-1, heads, -1), len(self.tables[0]))
        return self._reaches[count]


class PackedTransformer:
    """It only grows trees, and gives no gradients."""

    def __init__(self, plain: Transformer, precision: Precision) -> None:
        self.tokens, self.embed, self._plain = plain.tokens, plain.embed, plain
        # Most families' bias only bans a few ids, which needs no pass over the vocabulary.
        bias, banned = plain.output_bias, plain.output_bias.isinf()
        self._head = product(plain.output, bias if bias[~banned].any() else None, precision).forward
        self._banned = banned.nonzero()[:, 0]
        self._encoder, self._decoder = (
            [_PackedLayer(cast(Layer, layer), precision) for layer in stack.layers]
            for stack in (plain.encoder, plain.decoder)
        )
        self._farthest, heads = plain.shape.relative_distance or 0, plain.shape.decoder.heads
        places = torch.arange(self._farthest + 1)[None]
        bias = torch.zeros(1, heads, places.shape[1], 1) + plain.decoder.position_bias(places, places[:, :1])
        self._bias_by_distance = F.pad(bias[0, :, :, 0].T, (0, 0, 0, 1), value=-torch.inf)  # -1 hides

    def start(self, source: Source) -> PackedState:
        mask, lengths = source.mask, source.mask.sum(1)
        rows = max(1, _ENCODED_AT_ONCE // mask.shape[1])
        encoded = torch.cat(list(map(self._encode, source.values.split(rows), mask.split(rows))))
        owners = mask.nonzero()[:, 0]
        return PackedState(
            lengths=(lengths - self._plain.prefix_length).clamp(min=1),
            summary=encoded.new_zeros(len(mask), encoded.shape[1]).index_add_(0, owners, encoded)
            / lengths[:, None],
            tables=[layer.source_table(encoded) for layer in self._decoder],
            source_slots=mask.flatten().cumsum(0).view(mask.shape) - 1,
            source_bias=hiding(mask),
            slots=lengths.new_zeros(len(mask), 1),
        )

    def extend(self, state: PackedState, inputs: Tensor, parents: Tensor | None = None) -> Tensor:
        assert parents is not None
        shape, decoder = self._plain.shape, self._plain.decoder
        if state.nodes is None:
            state.nodes = _Nodes([Table(table.shape[1]) for table in state.tables])
        slots, depths, paths = state.nodes.paths.add(state.slots.gather(1, parents - ROOT).flatten())
        state.slots = torch.cat([state.slots, slots.view(parents.shape)], dim=1)
        distances = (depths[:, None] - torch.arange(paths.shape[1])).clamp_(-1, self._farthest)
        ancestors = Reach(paths, self._bias_by_distance[distances].mT, state.nodes.paths.size)
        source = state.source_reach(parents.shape[1], shape.decoder.heads)
        states = decoder.enter(inputs.flatten(0, 1), depths)
        for layer, nodes, table in zip(self._decoder, state.nodes.tables, state.tables, strict=True):
            states = layer.decode(states, ancestors, nodes, source, table)
        hidden: Tensor = decoder.leave(states) * shape.output_scale
        return hidden.view(inputs.shape)

    def head(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self._head(hidden)
        return logits.index_fill_(-1, self._banned, -torch.inf)

    def _encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[B, S] to one row for each real token."""
        encoder, lengths = self._plain.encoder, mask.sum(1).tolist()
        places = torch.arange(max(lengths))[None]
        bias = encoder.position_bias(places, places)
        runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        states = encoder.enter(encoder.embed(ids[mask], self._plain.output), mask.nonzero()[:, 1])
        for layer in self._encoder:
            states = layer.encode(states, runs, bias if isinstance(bias, Tensor) else None)
        return encoder.leave(states)


class _PackedLayer:
    """Its parts are plain functions: at one sentence a time, the calls of modules would show."""

    def __init__(self, plain: Layer, precision: Precision) -> None:
        def joined(*parts: nn.Linear, relu: bool = False) -> _Function:
            bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts])
            return product(torch.cat([part.weight for part in parts]), bias, precision, relu).forward

        own, cross = plain.attention, cast(Attention | None, getattr(plain, "cross", None))
        self._heads, self._scale, self._norm_first = own.heads, own.scale, plain.norm_first
        self._project, self._out = joined(own.query, own.key, own.value), joined(own.out)
        self._attention_norm, self._feed_norm = _norm(plain.attention_norm), _norm(plain.feed_norm)
        if cross is not None:
            self._cross_query, self._cross_out = joined(cross.query), joined(cross.out)
            self.source_table, self._cross_norm = joined(cross.key, cross.value), _norm(plain.cross_norm)
        relu = plain.gate is None and isinstance(plain.activation, nn.ReLU)
        self._up, self._down = joined(plain.up, relu=relu), joined(plain.down)
        self._gate = None if plain.gate is None else joined(plain.gate)
        self._activation: _Function = (lambda inner: inner) if relu else plain.activation

    def encode(self, states: Tensor, runs: list[tuple[int, int]], bias: Tensor | None) -> Tensor:
        """`runs` are the count and length of neighbouring sources of one length, which need no mask."""

        def attend(inputs: Tensor) -> Tensor:
            parts = self._project(inputs).split([count * length for count, length in runs])
            return self._out(torch.cat(list(map(partial(self._among, bias), parts, runs))))

        states = self._residual(states, self._attention_norm, attend)
        return self._residual(states, self._feed_norm, self._feed_forward)

    def decode(self, states: Tensor, ancestors: Reach, nodes: Table, source: Reach, table: Tensor) -> Tensor:
        def attend(inputs: Tensor) -> Tensor:
            projected = self._project(inputs)
            width = projected.shape[1] // 3
            nodes.append(projected[:, width:])
            return self._out(ancestors.attend(projected[:, :width], nodes.rows, self._scale))

        def cross(inputs: Tensor) -> Tensor:
            return self._cross_out(source.attend(self._cross_query(inputs), table, self._scale))

        states = self._residual(states, self._attention_norm, attend)
        states = self._residual(states, self._cross_norm, cross)
        return self._residual(states, self._feed_norm, self._feed_forward)

    def _among(self, bias: Tensor | None, projected: Tensor, run: tuple[int, int]) -> Tensor:
        queries, keys, values = projected.view(*run, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        bias = None if bias is None else bias[..., : run[1], : run[1]]
        mixed = F.scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
        return mixed.transpose(1, 2).reshape(len(projected), -1)

    def _feed_forward(self, states: Tensor) -> Tensor:
        inner = self._up(states)
        return self._down(
            self._activation(inner)
            if self._gate is None
            else self._activation(self._gate(states)).mul_(inner)
        )

    def _residual(self, states: Tensor, norm: _Function, branch: _Function) -> Tensor:
        return branch(norm(states)).add_(states) if self._norm_first else norm(branch(states).add_(states))


def _norm(plain: nn.Module) -> _Function:
    """Without a backward pass to prepare, an RMS norm is four operations."""
    if not isinstance(plain, nn.RMSNorm):
        return plain.forward
    root = len(plain.weight) ** 0.5
    weight, least = plain.weight * root, torch.tensor(root * (plain.eps or 0) ** 0.5)
    return lambda states: (states * weight).div_(
        torch.linalg.vector_norm(states, dim=1, keepdim=True).hypot_(least)
    )
