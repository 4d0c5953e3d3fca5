"""The Transformer as a search runs it on an x86 processor. `models/transformer.py` is its plain twin.

Tokens and nodes are rows of flat tensors, so no product sees padding or an empty place of a
beam. Keys and values go into one table for each layer; see `models/ragged.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.interface import Source
from bleuprint.models.attention import additive_mask
from bleuprint.models.cpu.attention import AncestorPaths, SparseAttention
from bleuprint.models.cpu.pages import release_pages
from bleuprint.models.cpu.products import Precision, packed_linear, packed_output_layer
from bleuprint.models.layers import merged_weight
from bleuprint.models.ragged import Forest, SlotTable, stacked
from bleuprint.models.transformer import Layer, Transformer

_ENCODED_AT_ONCE = 768  # tokens: enough for the products' best rate, and few enough for the cache

_Function = Callable[[Tensor], Tensor]


class _Trees(NamedTuple):
    forest: Forest
    ancestry: AncestorPaths
    tables: list[SlotTable]  # for each layer, keys beside their values


@dataclass
class PackedState:
    lengths: Tensor
    summary: Tensor
    tables: list[Tensor]  # for each layer, the keys and values of all source tokens
    source_slots: Tensor  # [B, S], in `tables`
    source_mask: Tensor  # [B, S]
    trees: _Trees | None = None  # from the first step on

    selects_cheaply = True

    def select(self, rows: Tensor) -> "PackedState":
        tensors: Any = {name: value[rows] for name, value in vars(self).items() if isinstance(value, Tensor)}
        trees = self.trees and self.trees._replace(forest=self.trees.forest.select(rows))
        return replace(self, trees=trees, **tensors)

    def join(self, newcomers: "PackedState") -> "PackedState":
        kept, mask = self.source_slots[self.source_mask], stacked(self.source_mask, newcomers.source_mask)
        for layer, new in enumerate(newcomers.tables):  # in place, so that only one is ever held twice
            joined = new.new_empty(len(kept) + len(new), new.shape[1])
            torch.index_select(self.tables[layer], 0, kept, out=joined[: len(kept)])
            joined[len(kept) :], self.tables[layer] = new, joined
        trees = self.trees and self.trees._replace(
            forest=self.trees.forest.with_roots(len(newcomers.lengths))
        )
        lengths, summary = (
            torch.cat([self.lengths, newcomers.lengths]),
            torch.cat([self.summary, newcomers.summary]),
        )
        mask = mask[:, : int(mask.sum(1).max())]
        return PackedState(lengths, summary, self.tables, _row_numbers(mask), mask, trees)


def _row_numbers(mask: Tensor) -> Tensor:
    """[B, S]: where each token stands among the real ones."""
    return mask.flatten().cumsum(0).view(mask.shape) - 1


class PackedTransformer:
    """It only grows trees, and gives no gradients."""

    output_layer = None

    def __init__(self, plain: Transformer, precision: Precision) -> None:
        self.tokens, self.embed, self._plain = plain.tokens, plain.embed, plain
        self._precision, self._banned = precision, plain.output_bias.isinf().nonzero()[:, 0]
        self._encoder = [_PackedLayer(cast(Layer, layer), precision) for layer in plain.encoder.layers]
        self._decoder = [_PackedLayer(cast(Layer, layer), precision) for layer in plain.decoder.layers]
        self._farthest, heads = plain.config.relative_distance or 0, plain.config.decoder.heads
        places = torch.arange(self._farthest + 1)[None]
        bias = torch.zeros(1, heads, places.shape[1], 1) + plain.decoder.position_bias(places, places[:, :1])
        self._bias_by_distance = F.pad(bias[0, :, :, 0].T, (0, 0, 0, 1), value=-torch.inf)  # -1 hides

    def start(self, source: Source) -> PackedState:
        mask, lengths = source.mask, source.mask.sum(1)
        rows = max(1, _ENCODED_AT_ONCE // mask.shape[1])
        encoded = torch.cat(list(map(self._encode, source.values.split(rows), mask.split(rows))))
        totals = encoded.new_zeros(len(mask), encoded.shape[1]).index_add_(0, mask.nonzero()[:, 0], encoded)
        return PackedState(
            lengths=(lengths - self._plain.prefix_length).clamp(min=1),
            summary=totals / lengths[:, None],
            tables=[layer.source_table(encoded) for layer in self._decoder],
            source_slots=_row_numbers(mask),
            source_mask=mask,
        )

    def extend(
        self, state: PackedState, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        assert parents is not None
        config, decoder = self._plain.config, self._plain.decoder
        if state.trees is None:
            tables = [SlotTable(table.shape[1], table.dtype, table.device) for table in state.tables]
            state.trees = _Trees(Forest.of_roots(len(inputs), inputs.device), AncestorPaths(), tables)
        forest, ancestry, tables = state.trees
        new = forest.add(parents, live)
        size = forest.pool.size
        depths, paths = ancestry.add(new.parents, new.slots, size)
        distances = (depths[:, None] - torch.arange(paths.shape[1])).clamp_(-1, self._farthest)
        ancestors = SparseAttention(paths, self._bias_by_distance[distances].mT, size)
        bias = additive_mask(state.source_mask[new.sources])[:, None].expand(-1, config.decoder.heads, -1)
        source = SparseAttention(state.source_slots[new.sources], bias, len(state.tables[0]))
        states = decoder.add_positions(new.pick(inputs), depths)
        for layer, nodes, table in zip(self._decoder, tables, state.tables, strict=True):
            states = layer.decode(
                states, ancestors, partial(nodes.write, new.slots, size=size), source, table
            )
        return new.spread(decoder.finalize(states) * config.output_scale)

    def head(self, hidden: Tensor) -> Tensor:
        return self._head(hidden).index_fill_(-1, self._banned, -torch.inf)

    @cached_property
    def _head(self) -> _Function:
        """Packed when it is first needed."""
        bias = self._plain.output_bias
        # Most families' bias only bans a few ids, which needs no pass over the vocabulary.
        head = packed_output_layer(
            self._plain.output, bias if bias[bias.isfinite()].any() else None, self._precision
        )
        release_pages(self._plain.output)
        return head.forward

    def _encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[B, S] to one row for each real token."""
        encoder, lengths = self._plain.encoder, mask.sum(1).tolist()
        places = torch.arange(max(lengths))[None]
        bias = encoder.position_bias(places, places)
        runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        states = encoder.add_positions(encoder.embed(ids[mask], self._plain.output), mask.nonzero()[:, 1])
        for layer in self._encoder:
            states = layer.encode(states, runs, bias if isinstance(bias, Tensor) else None)
        return encoder.finalize(states)


class _PackedLayer:
    """Its parts are plain functions: at one sentence a time, the calls of modules would show."""

    def __init__(self, plain: Layer, precision: Precision) -> None:
        def joined(*parts: nn.Linear, relu: bool = False) -> _Function:
            bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts])
            weight = torch.cat(list(map(merged_weight, parts)))
            for part in parts:
                release_pages(part.weight)
            return packed_linear(weight, bias, precision, relu).forward

        attention = plain.attention
        self._heads, self._scale, self._norm_first = attention.heads, attention.scale, plain.norm_first
        self._project = joined(attention.query, attention.key, attention.value)
        self._out = joined(attention.out)
        self._attention_norm, self._feed_norm = _norm(plain.attention_norm), _norm(plain.feed_norm)
        if plain.is_decoder:
            cross = plain.cross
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
            return self._out(torch.cat(list(map(partial(self._self_attention, bias), parts, runs))))

        states = self._residual(states, self._attention_norm, attend)
        return self._residual(states, self._feed_norm, self._feed_forward)

    def decode(
        self,
        states: Tensor,
        ancestors: SparseAttention,
        remember: _Function,
        source: SparseAttention,
        table: Tensor,
    ) -> Tensor:
        """`remember` stores the new keys and values, and returns those of all nodes."""

        def attend(inputs: Tensor) -> Tensor:
            projected = self._project(inputs)
            width = projected.shape[1] // 3
            nodes = remember(projected[:, width:])
            return self._out(ancestors.attend(projected[:, :width], nodes, self._scale))

        def cross(inputs: Tensor) -> Tensor:
            return self._cross_out(source.attend(self._cross_query(inputs), table, self._scale))

        states = self._residual(states, self._attention_norm, attend)
        states = self._residual(states, self._cross_norm, cross)
        return self._residual(states, self._feed_norm, self._feed_forward)

    def _self_attention(self, bias: Tensor | None, projected: Tensor, run: tuple[int, int]) -> Tensor:
        queries, keys, values = projected.view(*run, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        bias = None if bias is None else bias[..., : run[1], : run[1]]
        mixed = F.scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
        return mixed.transpose(1, 2).reshape(len(projected), -1)

    def _feed_forward(self, states: Tensor) -> Tensor:
        if self._gate is None:
            return self._down(self._activation(self._up(states)))
        return self._down(self._activation(self._gate(states)).mul_(self._up(states)))

    def _residual(self, states: Tensor, norm: _Function, branch: _Function) -> Tensor:
        return branch(norm(states)).add_(states) if self._norm_first else norm(branch(states).add_(states))


def _norm(plain: nn.Module) -> _Function:
    """Without a backward pass to prepare, an RMS norm is four operations."""
    if not isinstance(plain, nn.RMSNorm):
        return plain.forward
    root = len(plain.weight) ** 0.5
    weight, least = plain.weight * root, torch.tensor(root * (plain.eps or 0) ** 0.5)
    return lambda rows: (rows * weight).div_(torch.linalg.vector_norm(rows, 2, 1, True).hypot_(least))
