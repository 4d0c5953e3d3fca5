"""A throwaway copy of a network for searching, with its matrix products packed. It is remade when a weight changes."""

import copy
from dataclasses import dataclass
from itertools import chain
from typing import Any

from torch import nn

from bleuprint.models.products import HAS_ONEDNN, Precision, product


@dataclass
class Packer:
    precision: Precision = "float32"
    _stamp: object = None
    _copy: nn.Module | None = None

    def __call__(self, network: nn.Module) -> Any:
        """`network` in evaluation mode, or a faster twin of it."""
        if any(weight.grad is not None for weight in network.parameters()) or network.training:
            self._stamp = None  # it has been learning, and fused optimizers do not count their writes
        network.eval()
        tensors = list(chain(network.parameters(), network.buffers()))
        if self.precision == "float32" and not (HAS_ONEDNN and tensors[0].is_cpu):
            return network
        stamp = (self.precision, [(tensor.data_ptr(), tensor._version) for tensor in tensors])
        if stamp != self._stamp:
            self._copy = None  # never two copies at once
            self._copy = copy.deepcopy(network, {id(tensor): tensor for tensor in tensors})
            _pack(self._copy, self.precision)
            self._stamp = stamp
        return self._copy

    def __reduce__(self) -> tuple[type["Packer"], tuple[Precision]]:
        return Packer, (self.precision,)


def _pack(module: nn.Module, precision: Precision) -> None:
    """A module with a method `pack` first joins or adds products of its own."""
    if callable(pack := getattr(module, "pack", None)):
        pack(precision)
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Linear):
            setattr(module, name, product(child.weight, child.bias, precision))
        else:
            _pack(child, precision)
