"""The base class of the models that hold weights."""

from torch import Tensor, nn

from bleuprint.interface import Model, Tokens
from bleuprint.models.cpu.products import Precision, linear, packed_linear, packed_output_layer


class Network(nn.Module, Model):
    """A `Model` that is a torch module: it can be trained, stored, and packed for searching."""

    batch_share = 1.0
    """Of the sources that are usually searched together."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__()
        self.tokens = tokens
        self.packed_head: nn.Module | None = None

    def head(self, hidden: Tensor) -> Tensor:
        if self.packed_head is not None:
            return self.packed_head.forward(hidden)  # type: ignore[no-any-return]
        layer = self.output_layer
        assert layer is not None, "a network without an output layer has a head of its own"
        return linear(hidden, *layer)

    def pack(self, precision: Precision) -> None:
        """Replace the matrix products by packed ones. Only for a copy: they cannot be trained or saved."""
        for name, module in list(self.named_modules()):
            if isinstance(module, nn.Linear):
                self.set_submodule(name, packed_linear(module.weight, module.bias, precision))
        if layer := self.output_layer:
            self.packed_head = packed_output_layer(*layer, precision)
