"""Parts that the networks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.models.cpu.products import linear


class Dropout(nn.Dropout):
    """Dropout that draws 16 random bits per element on a CPU, several times faster than torch's."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0 or input.device.type != "cpu":
            return super().forward(input)
        count = input.numel()
        bits = torch.empty((count + 3) // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        last_dropped = min(max(round(self.p * 2**16) - 1, 0), 2**16 - 2) - 2**15
        # 0 or 1. Comparisons, and casts from their booleans, are not vectorized.
        kept = bits[:count].clamp_(last_dropped, last_dropped + 1).sub_(last_dropped).view(input.shape)
        return input * kept.to(input.dtype).mul_(1 / (1 - self.p))


@contextmanager
def dropout_rate(network: nn.Module, rate: float | None) -> Iterator[None]:
    """Within the block, every dropout that the network uses has this rate. transformers keeps some as plain numbers."""
    if rate is None:
        yield
        return
    original = {
        (module, name): value
        for module in network.modules()
        for name, value in vars(module).items()
        if (name.endswith("dropout") or (name == "p" and isinstance(module, nn.Dropout)))
        and isinstance(value, float)
        and value > 0
    }
    for module, name in original:
        setattr(module, name, rate)
    try:
        yield
    finally:
        for (module, name), value in original.items():
            setattr(module, name, value)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def merged_weight(layer: Any) -> Tensor:
    """Of a linear layer, with its adapter added if peft has given it one."""
    weight: Tensor = layer.weight
    return weight + layer.get_delta_weight("default") if hasattr(layer, "get_delta_weight") else weight


class RmsNorm(nn.RMSNorm):
    """On a CPU, torch's is a chain of small operations, and its backward pass a longer one."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return super().forward(x)
        return _rms_norm(x.to(self.weight.dtype), self.weight, self.eps)


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        norms = torch.linalg.vector_norm(states, dim=-1, keepdim=True)
        factors: Tensor = norms.square_().div_(len(weight)).add_(epsilon).rsqrt_()
        units = states * factors
        ctx.save_for_backward(units, factors, weight)
        return units * weight

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        units, factors, weight = ctx.saved_tensors
        along = gradient * units
        by_weight, overlaps = along.flatten(0, -2).sum(0), along @ weight[:, None]
        by_units = torch.mul(gradient, weight, out=along)
        return by_units.addcmul_(units, overlaps, value=-1 / len(weight)).mul_(factors), by_weight, None


_rms_norm: Callable[[Tensor, Tensor, float | None], Tensor] = _RmsNorm.apply


def look_up(tokens: Tensor, table: Tensor, tied: bool, frozen: int | None = None) -> Tensor:
    """Rows of `table` [V, D] for ids [...], or their weighted means for distributions [..., V].

    A table that is `tied` to the output layer gets a dense gradient there, and a sparse one is cheaper to add to it.
    """
    if tokens.is_floating_point():
        return tokens @ table
    return F.embedding(tokens, table, frozen, sparse=tied and table.is_cpu)


class _UnitRows(torch.autograd.Function):
    """`F.normalize` in fewer passes, and for a sparse gradient too."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        factors = torch.linalg.vector_norm(rows, dim=-1, keepdim=True).clamp_(min=1e-12).reciprocal_()
        units: Tensor = rows * factors
        ctx.save_for_backward(units, factors)
        return units

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        units, factors = ctx.saved_tensors
        gradient = gradient.to_dense()
        along = gradient * units
        return torch.addcmul(gradient, units, along.sum(-1, keepdim=True), value=-1, out=along).mul_(factors)


unit_rows: Callable[[Tensor], Tensor] = _UnitRows.apply


def ban_bias(size: int, banned: tuple[int, ...]) -> Tensor:
    """[V]: minus infinity at the banned ids and 0 elsewhere, to add to an output layer's bias."""
    bias = torch.zeros(size, device="cpu")
    bias[list(banned)] = -torch.inf
    return bias


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """[B, S, D] and [B, S] to [B, D]."""
    return (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class NodeStore:
    """One entry per node of each source's tree, written once and never moved by a search step.

    Entries are [B, ..., N, W]. Capacity doubles when it runs out, so appending costs O(N).
    """

    _FIRST_CAPACITY = 16

    def __init__(self, entries: Tensor) -> None:
        self._buffer, self.size = entries, entries.shape[-2]

    @property
    def entries(self) -> Tensor:
        return self._buffer[..., : self.size, :]

    def append(self, new: Tensor) -> None:
        end = self.size + new.shape[-2]
        if end > self._buffer.shape[-2]:
            old, capacity = self.entries, max(2 * end, self._FIRST_CAPACITY * new.shape[-2])
            self._buffer = new.new_empty(*new.shape[:-2], capacity, new.shape[-1])
            self._buffer[..., : self.size, :] = old
        self._buffer[..., self.size : end, :] = new
        self.size = end

    def select(self, rows: Tensor) -> "NodeStore":
        return NodeStore(self.entries[rows])
