"""One weight in many small products, as in a loop over positions.

Autograd would make a gradient of the weight's size at every position, and add them up. Here each
position only leaves its two factors, and one large product makes the sum.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bleuprint.devices import as_autocast

_Factors = list[tuple[Tensor, Tensor]]
"""The inputs of each product, and the gradient of its outputs."""


def shared_product(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """`lambda inputs: inputs @ weight`, to be used within one forward pass."""
    factors: _Factors = []
    shared = _share(as_autocast(weight), factors)
    return lambda inputs: _multiply(inputs.to(shared.dtype), shared, factors)


class _Share(torch.autograd.Function):
    """Its backward pass comes after that of every product, since they all read its result."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, factors: _Factors) -> Tensor:
        ctx.factors = factors
        ctx.set_materialize_grads(False)
        return weight.view_as(weight)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, _: None) -> tuple[Tensor, None]:
        inputs, gradients = map(torch.cat, zip(*ctx.factors, strict=True))
        ctx.factors.clear()
        return inputs.T @ gradients, None


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, factors: _Factors) -> Tensor:
        ctx.factors = factors
        ctx.save_for_backward(inputs, weight)
        return inputs @ weight

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        inputs, weight = ctx.saved_tensors
        if ctx.needs_input_grad[1]:
            ctx.factors.append((inputs.flatten(0, -2), gradient.flatten(0, -2)))
        return gradient @ weight.T, None, None


_share: Callable[[Tensor, _Factors], Tensor] = _Share.apply
_multiply: Callable[[Tensor, Tensor, _Factors], Tensor] = _Multiply.apply
