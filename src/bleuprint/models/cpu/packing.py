"""A throwaway copy of a network for searching, with its matrix products packed. It is remade when a weight changes."""

import copy
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import nn

from bleuprint.models.cpu.products import HAS_ONEDNN, Precision, product
from bleuprint.models.cpu.transformer import PackedTransformer
from bleuprint.models.transformer import Transformer


@dataclass
class Packer:
    precision: Precision = "float32"
    _stamp: object = None
    _copy: object = None

    @torch.no_grad()
    def __call__(self, network: nn.Module) -> Any:
        """`network` in evaluation mode, or a faster twin of it."""
        tensors = list(chain(network.parameters(), network.buffers()))
        if network.training or any(tensor.grad is not None for tensor in tensors):
            self._stamp = None  # it has been learning, and fused optimizers do not count their writes
        network.eval()
        on_x86 = HAS_ONEDNN and tensors[0].is_cpu
        if self.precision == "float32" and not on_x86:
            return network
        stamp = (self.precision, [(tensor.data_ptr(), tensor._version) for tensor in tensors])
        if stamp != self._stamp:
            self.drop()  # never two copies at once
            if on_x86 and isinstance(network, Transformer):
                self._copy = PackedTransformer(network, self.precision)
            else:
                self._copy = _packed(
                    copy.deepcopy(network, {id(each): each for each in tensors}), self.precision
                )
            self._stamp = stamp
        return self._copy

    def drop(self) -> None:
        """Free the copy's memory."""
        self._stamp = self._copy = None

    def __reduce__(self) -> tuple[type["Packer"], tuple[Precision]]:
        return Packer, (self.precision,)


def _packed(module: nn.Module, precision: Precision) -> nn.Module:
    """A module with a method `pack` first joins or adds products of its own."""
    if isinstance(module, nn.Linear):
        return product(module.weight, module.bias, precision)
    if callable(pack := getattr(module, "pack", None)):
        pack(precision)
    for name, child in list(module.named_children()):
        setattr(module, name, _packed(child, precision))
    return module
