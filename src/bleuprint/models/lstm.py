"""A bidirectional LSTM encoder and an LSTM decoder with attention.

Source: section 4.1 of the DEBLEU paper, after Bahdanau et al. 2014. The first decoder layer asks
the attention; later layers and the output layer read its answer. Without input feeding, no layer
depends on a later one, so teacher forcing runs each as one fused call.

Three options make it learn faster from little data: layer normalization (Ba et al. 2016), and the
embeddings of length 1 and the lexical shortcut of Nguyen and Chiang 2018.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, cast

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from bleuprint.devices import has_fast_bfloat16
from bleuprint.interface import Source, Tokens
from bleuprint.models.cpu.products import Precision, linear, packed_linear
from bleuprint.models.layers import Dropout, Linear, ban_bias, look_up, masked_mean, unit_rows
from bleuprint.models.network import Network
from bleuprint.models.ragged import Forest, SlotTable, stacked
from bleuprint.settings import Settings

_FIRST_LENGTH = 0.25  # of unit embeddings as they are stored: the shorter, the further a step turns them


class DecoderSettings(Settings):
    embedding: PositiveInt = 256
    hidden: PositiveInt = 256
    decoder_layers: PositiveInt = 2
    attention: Literal["dot", "additive", "none"] = "dot"
    """With "none", the source reaches the decoder through its first state alone."""
    input_feeding: bool = False
    dropout: float = Field(0.3, ge=0, lt=1)
    layer_norm: bool = False
    """Normalizes the output of each recurrent layer, which allows a higher learning rate."""
    unit_embeddings: bool = False
    """Every embedding has length 1, so that a rare token's is as strong as a common one's."""


class LstmSettings(DecoderSettings):
    kind: Literal["lstm"] = "lstm"
    encoder_layers: PositiveInt = 1
    lexical_shortcut: bool = False
    """The output layer also reads the embeddings of the source tokens in focus, if there is attention."""


@dataclass
class LstmState:
    keys: Tensor  # [B, S, H]
    values: Tensor  # [B, S, H], and then D more for the lexical shortcut
    mask: Tensor  # [B, S]
    lengths: Tensor  # [B]
    summary: Tensor  # [B, H]
    carry: Tensor  # [B, 1, W] at the chain's tip: each layer's h and c, then the context if it is fed
    trees: tuple[Forest, SlotTable] | None = None  # with each node's carry, from a tree's first step on
    selects_cheaply = False

    def select(self, rows: Tensor) -> "LstmState":
        tensors = {name: value[rows] for name, value in vars(self).items() if isinstance(value, Tensor)}
        return LstmState(**tensors, trees=self.trees and (self.trees[0].select(rows), self.trees[1]))

    def join(self, newcomers: "LstmState") -> "LstmState":
        longest = int(self.mask.any(0).sum())
        self.keys, self.values, self.mask = (
            part[:, :longest] for part in (self.keys, self.values, self.mask)
        )
        tensors = {
            name: stacked(value, getattr(newcomers, name))
            for name, value in vars(self).items()
            if isinstance(value, Tensor)
        }
        trees = self.trees and (self.trees[0].with_roots(len(newcomers.lengths)), self.trees[1])
        return LstmState(**tensors, trees=trees)


class LstmDecoder(Network):
    """All but `start`, which a subclass writes for its kind of source."""

    ban: Tensor

    def __init__(self, settings: DecoderSettings, tokens: Tokens, size: int) -> None:
        """`size` is V."""
        super().__init__(tokens)
        self.settings = settings
        width, hidden = settings.embedding, settings.hidden
        context = 0 if settings.attention == "none" else hidden
        self._scale, self._fed = math.sqrt(width), context * settings.input_feeding
        self.dropout = Dropout(settings.dropout)
        self.embeddings = self._new_embeddings(size)
        self.shortcut: Linear | None = None
        self._add_encoder()
        self.bridge = Linear(hidden, hidden)
        self.attention = _Attention(settings) if context else None
        self.decoder = nn.ModuleList(
            _Recurrence(hidden + context if layer else width + self._fed, hidden)
            for layer in range(settings.decoder_layers)
        )
        self.output = nn.Sequential(Linear(hidden + context, width), nn.LayerNorm(width))
        self.norms = nn.ModuleList(self._new_norm(hidden) for _ in self.decoder)
        self.bias = nn.Parameter(torch.zeros(size))
        self.register_buffer("ban", ban_bias(size, tokens.banned), persistent=False)

    def pack(self, precision: Precision) -> None:
        super().pack(precision)
        for layer in self.decoder:
            cast(_Recurrence, layer).pack(precision)

    def _add_encoder(self) -> None:
        """A training state of format 1 knows weights by their order, and the encoder's come first."""
        raise NotImplementedError

    def _new_embeddings(self, size: int) -> nn.Parameter:
        width, length = self.settings.embedding, _FIRST_LENGTH if self.settings.unit_embeddings else 1
        return nn.Parameter(torch.randn(size, width) * (length * width**-0.5))

    def _new_norm(self, width: int) -> nn.Module:
        return nn.LayerNorm(width) if self.settings.layer_norm else nn.Identity()

    def _look_up(self, tokens: Tensor, table: Tensor) -> Tensor:
        tied = table is self.embeddings
        if not self.settings.unit_embeddings:
            return look_up(tokens, table, tied) * self._scale
        if tokens.is_floating_point():
            return look_up(tokens, unit_rows(table), tied) * self._scale
        return unit_rows(look_up(tokens, table, tied)) * self._scale

    def _state(self, keys: Tensor, values: Tensor, mask: Tensor, lengths: Tensor) -> LstmState:
        summary = masked_mean(values[..., : self.settings.hidden], mask)
        first_h = self.bridge(summary).tanh()[:, None]
        carry = F.pad(first_h, (0, (2 * len(self.decoder) - 1) * self.settings.hidden + self._fed))
        return LstmState(keys, values, mask, lengths, summary, carry)

    def embed(self, tokens: Tensor) -> Tensor:
        return self._look_up(tokens, self.embeddings)

    def extend(
        self, state: LstmState, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        if parents is not None:
            return self._grow(state, inputs, parents, live)
        runs = []
        for run in inputs.split(1, dim=1) if self._fed else [inputs]:
            hidden, state.carry = self._decode(run, state.carry, partial(self._attend, state))
            runs.append(hidden)
        return torch.cat(runs, dim=1)

    def _grow(self, state: LstmState, inputs: Tensor, parents: Tensor, live: Tensor | None) -> Tensor:
        """The recurrent layers see the live nodes side by side, as [1, R, D]."""
        if state.trees is None:
            table = SlotTable(state.carry.shape[2], state.carry.dtype, inputs.device)
            state.trees = Forest.of_roots(len(inputs), inputs.device), table
        forest, table = state.trees
        new = forest.add(parents, live)
        carry, roots = table.rows.index_select(0, new.parents), (new.parents == 0).nonzero()[:, 0]
        carry[roots] = state.carry[new.sources[roots], 0].detach()
        hidden, carry = self._decode(
            new.pick(inputs)[None],
            carry[None],
            lambda outputs: new.pick(self._attend(state, new.spread(outputs[0])))[None],
        )
        table.write(new.slots, carry[0].detach(), forest.pool.size)
        return new.spread(hidden[0])

    def _attend(self, state: LstmState, outputs: Tensor) -> Tensor:
        return outputs[..., :0] if self.attention is None else self.attention.forward(outputs, state)

    @property
    def output_layer(self) -> tuple[Tensor, Tensor]:
        weight = unit_rows(self.embeddings) if self.settings.unit_embeddings else self.embeddings
        return weight, self.bias + self.ban

    def _decode(
        self, inputs: Tensor, carry: Tensor, attend: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Read `inputs` [B, N, D]: side by side from a `carry` [B, N, W], or in turn from [B, 1, W]."""
        old = carry.split(self.settings.hidden, dim=-1)
        inputs = self.dropout(inputs)
        if self._fed:
            inputs = torch.cat([inputs, old[-1]], dim=-1)
        outputs, *new = self.decoder[0](inputs, old[0], old[1])
        outputs = self.norms[0](outputs)
        attended = attend(outputs)
        context, words = attended[..., : self.settings.hidden], attended[..., self.settings.hidden :]
        for layer in range(1, len(self.decoder)):
            inputs = self.dropout(torch.cat([outputs, context], dim=-1))
            change, h, c = self.decoder[layer](inputs, old[2 * layer], old[2 * layer + 1])
            outputs = outputs + self.norms[layer](change)
            new += [h, c]
        if self._fed:
            new.append(context)
        hidden = self.output(torch.cat([outputs, context], dim=-1))
        if self.shortcut is not None:
            hidden = hidden + self.shortcut(words.tanh())
        return self.dropout(hidden), torch.cat(new, dim=-1)


class Lstm(LstmDecoder):
    def __init__(self, settings: LstmSettings, tokens: Tokens, size: int, source_size: int | None) -> None:
        """Without a `source_size`, both sides share one vocabulary and its embeddings."""
        self._layers, self._source_size = settings.encoder_layers, source_size
        self._lexical = settings.lexical_shortcut and settings.attention != "none"
        super().__init__(settings, tokens, size)

    def _add_encoder(self) -> None:
        width, hidden, size = self.settings.embedding, self.settings.hidden, self._source_size
        self.source_embeddings = None if size is None else self._new_embeddings(size)
        self.encoder = nn.ModuleList(
            _Bidirectional(2 * hidden if layer else width, hidden) for layer in range(self._layers)
        )
        self.to_values = Linear(2 * hidden, hidden)
        self.to_keys = Linear(2 * hidden, hidden)
        self.encoder_norm = self._new_norm(2 * hidden)
        if self._lexical:
            self.shortcut = Linear(width, width)

    def start(self, source: Source) -> LstmState:
        table = self.embeddings if self.source_embeddings is None else self.source_embeddings
        states = words = self.dropout(self._look_up(source.values, table))
        for layer in self.encoder[:-1]:
            states = self.dropout(layer(states, source.mask))
        states = self.dropout(self.encoder_norm(self.encoder[-1](states, source.mask)))
        keys, values = self.to_keys(states), self.to_values(states)
        if self._lexical:
            values = torch.cat([values, words.to(values.dtype)], dim=-1)
        return self._state(keys, values, source.mask, source.mask.sum(1))


def _fused(lstm: nn.LSTM, inputs: Tensor, *first: Tensor) -> Any:
    """Under autocast, cuDNN's LSTM takes float16, which needs loss scaling, and oneDNN's needs bfloat16 hardware."""
    kind = inputs.device.type
    if torch.is_autocast_enabled(kind) and not (inputs.is_cpu and has_fast_bfloat16(inputs.device)):
        with torch.autocast(kind, enabled=False):
            return _fused(lstm, inputs.float(), *(part.float() for part in first))
    return lstm(inputs, first or None)


class _Recurrence(nn.Module):
    """One LSTM layer that can take one step from many states, or many steps from one."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, hidden, batch_first=True)
        self.joined: nn.Module | None = None

    def pack(self, precision: Precision) -> None:
        by_input, by_state, input_bias, state_bias = self.lstm.parameters()
        self.joined = packed_linear(torch.cat([by_input, by_state], 1), input_bias + state_bias, precision)

    def forward(self, inputs: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if h.shape[1] < inputs.shape[1]:
            first = (h.transpose(0, 1).contiguous(), c.transpose(0, 1).contiguous())
            outputs, (h, c) = _fused(self.lstm, inputs, *first)
            return outputs, h.transpose(0, 1), c.transpose(0, 1)
        if self.joined is None:
            by_input, by_state, input_bias, state_bias = self.lstm.parameters()
            gates = linear(inputs, by_input, input_bias) + linear(h.contiguous(), by_state, state_bias)
        else:
            gates = self.joined(torch.cat([inputs, h], dim=-1))
        write, keep, candidate, read = gates.chunk(4, dim=-1)
        c = keep.sigmoid() * c + write.sigmoid() * candidate.tanh()
        h = read.sigmoid() * c.tanh()
        return h, h, c


class _Bidirectional(nn.Module):
    """Reverses each sentence within its padding: packed sequences would lose the CPU's fused LSTM."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden, batch_first=True)
        self.backwards = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        count, length = mask.shape
        positions = torch.arange(length, device=mask.device)
        mirrored = (mask.sum(1, keepdim=True) - 1 - positions) % length
        order = (mirrored + length * torch.arange(count, device=mask.device)[:, None]).flatten()

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).view(count, length, -1)

        forwards, backwards = _fused(self.forwards, inputs)[0], _fused(self.backwards, reverse(inputs))[0]
        return torch.cat([forwards, reverse(backwards)], dim=-1)


class _Attention(nn.Module):
    def __init__(self, settings: DecoderSettings) -> None:
        super().__init__()
        hidden, additive = settings.hidden, settings.attention == "additive"
        self._scale = hidden**-0.5 if settings.layer_norm else 1.0
        self.to_query = Linear(hidden, hidden, bias=False) if additive else nn.Identity()
        self.energy = Linear(hidden, 1, bias=False) if additive else None

    def forward(self, outputs: Tensor, state: LstmState) -> Tensor:
        """Decoder outputs [B, N, H] to contexts [B, N, H]."""
        queries = self.to_query(outputs)
        if self.energy is None:
            scores = queries @ state.keys.mT * self._scale
        else:
            scores = self.energy((queries[:, :, None] + state.keys[:, None]).tanh())[..., 0]
        context: Tensor = scores.masked_fill(~state.mask[:, None], -torch.inf).softmax(-1) @ state.values
        return context
