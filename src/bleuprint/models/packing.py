"""A throwaway copy of a network for searching, with its matrix products packed. It is remade when a weight changes."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from threading import Lock
from typing import cast

import torch
from torch import Tensor

from bleuprint.interface import Model
from bleuprint.models.cpu.products import Precision, has_onednn, packed_output_layer
from bleuprint.models.network import Network
from bleuprint.models.packed_transformer import PackedTransformer
from bleuprint.models.transformer import Transformer


@dataclass
class Packer:
    precision: Precision = "float32"
    _fingerprint: object = None
    _copy: Model | None = None
    _head: tuple[Tensor, Callable[[Tensor], Tensor]] | None = None
    _lock: Lock = field(default_factory=Lock, compare=False)

    def __call__(self, network: Network) -> Model:
        """`network` in evaluation mode, or a faster twin of it. Threads share the twin, which no search changes."""
        with self._lock, torch.no_grad():
            return self._packed(network)

    def head(self, network: Network, ids: Tensor) -> Callable[[Tensor], Tensor]:
        """The output layer's rows for these `ids`. The latest is kept as long as the twin is."""
        with self._lock, torch.no_grad():
            if self._copy is None or self._head is None or not self._head[0].equal(ids):
                weight, bias = cast(tuple[Tensor, Tensor], network.output_layer)
                self._head = ids, packed_output_layer(weight[ids], bias[ids], self.precision).forward
            return self._head[1]

    def _packed(self, network: Network) -> Model:
        tensors = list(chain(network.parameters(), network.buffers()))
        if network.training or any(tensor.grad is not None for tensor in tensors):
            self.drop()  # it has been learning, and fused optimizers do not count their writes
        network.eval()
        on_x86 = tensors[0].is_cpu and has_onednn()
        if self.precision == "float32" and not on_x86:
            return network
        fingerprint = (self.precision, [(tensor.data_ptr(), tensor._version) for tensor in tensors])
        if self._copy is None or fingerprint != self._fingerprint:
            self.drop()  # never two copies at once
            if on_x86 and isinstance(network, Transformer):
                self._copy = PackedTransformer(network, self.precision)
            else:
                twin = copy.deepcopy(network, {id(tensor): tensor for tensor in tensors})
                twin.pack(self.precision)
                self._copy = twin
            self._fingerprint = fingerprint
        return self._copy

    def drop(self) -> None:
        """Free the copy's memory."""
        self._copy = self._head = None

    def __reduce__(self) -> tuple[type["Packer"], tuple[Precision]]:
        return Packer, (self.precision,)
