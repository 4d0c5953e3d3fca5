"""Matrix products with their weights laid out once for MKL or oneDNN, in float32, bfloat16 or int8.

They hold a copy of the weights, give no gradients, and cannot be saved.
"""

from functools import cache
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.errors import BleuprintError

Precision = Literal["float32", "bfloat16", "int8"]

HAS_ONEDNN = torch.backends.cpu.get_cpu_capability().startswith("AVX") and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)

_USUAL_ROWS = 256  # a hint for the layout; any number works
_ZERO_POINT = 128
_ROUNDER = 2.0**23  # a float32 this large holds whole numbers only, in its lowest bits


def product(weight: Tensor, bias: Tensor | None, precision: Precision, relu: bool = False) -> nn.Module:
    """A module for `F.linear(inputs, weight, bias)`, perhaps with a ReLU after it. Float32 goes in and comes out."""
    weight, bias = weight.detach(), None if bias is None else bias.detach()
    if precision == "int8":
        if not (HAS_ONEDNN and weight.is_cpu):
            raise BleuprintError("int8 needs an x86 processor with AVX2; elsewhere, export to CTranslate2")
        return _Int8(weight, bias, relu)
    if precision == "float32" and weight.is_cpu and prefers_mkl():
        return _Mkl(weight, bias, relu)
    return _Floating(weight.to(getattr(torch, precision)), bias, relu)


@cache
def prefers_mkl() -> bool:
    """MKL is about a tenth faster than oneDNN on Intel's processors, and far slower on others."""
    name = torch.cpu.get_capabilities().get("cpu_name", "") if hasattr(torch.cpu, "get_capabilities") else ""
    if not (HAS_ONEDNN and name.startswith("Intel") and hasattr(torch.ops.mkl, "_mkl_linear")):
        return False
    # Packed weights serve any number of rows, but torch does not promise that.
    weight = torch.arange(64 * 48, dtype=torch.float32, device="cpu").view(64, 48) % 7
    return _Mkl(weight, None, False).forward(weight[:5]).equal((weight[:5, None] * weight).sum(-1))


class _Mkl(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__()
        self._weight = torch.ops.mkl._mkl_reorder_linear_weight(weight, _USUAL_ROWS)
        self._sizes = weight.new_empty(()).expand_as(weight)  # all that is read of the plain weights
        self._bias, self._relu = bias, relu

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.numel() // inputs.shape[-1]
        outputs: Tensor = torch.ops.mkl._mkl_linear.default(
            inputs, self._weight, self._sizes, self._bias, rows
        )
        return outputs.relu_() if self._relu else outputs


class _Floating(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__()
        usable = weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
        self._packed, self._relu = HAS_ONEDNN and weight.is_cpu and usable, relu
        self._weight = (
            torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS) if self._packed else weight
        )
        self._bias = None if bias is None else bias.to(weight.dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self._weight.dtype).contiguous()
        if self._packed:
            after = "relu" if self._relu else "none"
            outputs: Tensor = torch.ops.mkldnn._linear_pointwise.default(
                inputs, self._weight, self._bias, after, [], ""
            )
        else:
            outputs = F.linear(inputs, self._weight, self._bias)
            outputs = outputs.relu_() if self._relu else outputs
        return outputs.float()


class _Int8(nn.Module):
    """One scale for each row of the weights, and one for each row of the inputs, so that no sentence affects another."""

    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__()
        # Without VNNI, the processor adds pairs of products in 16 bits, which full-range weights would overflow.
        largest = 127 if getattr(torch.cpu, "_is_vnni_supported", bool)() else 63
        scales = weight.abs().amax(1).clamp(min=1e-12) / largest
        whole = (weight / scales[:, None]).round().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_ROWS, weight.shape[1]])
        self._operands = (1.0, _ZERO_POINT, packed, scales, torch.zeros(len(weight), dtype=torch.long))
        self._bias, self._relu = bias, relu

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(127)
        whole = (rows / scales).add_(_ROUNDER + _ZERO_POINT).view(torch.int32).to(torch.uint8)
        after = "relu" if self._relu and self._bias is None else "none"
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            whole, *self._operands, None, 1.0, 0, torch.float32, after, [], ""
        )
        outputs.mul_(scales)
        if self._bias is not None:
            outputs.add_(self._bias)
            outputs = outputs.relu_() if self._relu else outputs
        return outputs.view(*inputs.shape[:-1], -1)
