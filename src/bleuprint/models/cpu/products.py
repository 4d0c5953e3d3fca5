"""Matrix products through MKL or oneDNN, in float32, bfloat16 or int8.

torch promises nothing about these operators, so each must pass a self-check before its first use.
"""

import warnings
from collections.abc import Callable
from functools import cache, cached_property
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.devices import has_fast_bfloat16
from bleuprint.errors import BleuprintError

Precision = Literal["float32", "bfloat16", "int8"]
_Product = Callable[[Tensor], Tensor]

_FEWEST_ONEDNN_ROWS = 32
_FEWEST_BLAS_ROWS = 16
_FEWEST_INT8_ONEDNN_ROWS = 12
_USUAL_ROWS = 256  # a hint for the layout; any number works
_ROUNDED_AT_ONCE = 1024  # rows, so that no second copy in float32 is held
_ZERO_POINT = 128
# A float32 this large holds whole numbers only, in its lowest bits.
_ROUNDER = torch.tensor(2.0**23 + _ZERO_POINT, device="cpu")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, but through oneDNN in a float32 search on a CPU, where that can be twice as fast as BLAS."""
    searching = not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    large = inputs.numel() >= _FEWEST_ONEDNN_ROWS * inputs.shape[-1]
    if searching and large and inputs.is_cpu and inputs.dtype == torch.float32 and has_onednn():
        return _onednn_linear(inputs, weight, bias, False)
    return F.linear(inputs, weight, bias)


def packed_linear(weight: Tensor, bias: Tensor | None, precision: Precision, relu: bool = False) -> nn.Module:
    """`F.linear`, perhaps with a ReLU, on a copy of the weights that is laid out once. Float32 in and out."""
    weight, bias = weight.detach(), None if bias is None else bias.detach()
    if precision == "int8":
        if not (weight.is_cpu and _works(_Int8, torch.float32)):
            raise BleuprintError("int8 needs an x86 processor with AVX2; elsewhere, export to CTranslate2")
        return _Int8(weight, bias, relu)
    if precision == "float32" and weight.is_cpu and _prefers_blas():
        return _BlasOrOneDnn(weight, bias, relu)
    return _packed(weight, bias, precision, relu)


def _packed(weight: Tensor, bias: Tensor | None, precision: Precision, relu: bool) -> nn.Module:
    dtype = getattr(torch, precision)
    kernels = [_Mkl, _OneDnn] if precision == "float32" and prefers_mkl() else [_OneDnn]
    kernel = next((kernel for kernel in kernels if weight.is_cpu and _works(kernel, dtype)), _Plain)
    return kernel(weight.to(dtype), None if bias is None else bias.to(dtype), relu)


def packed_output_layer(weight: Tensor, bias: Tensor | None, precision: Precision) -> nn.Module:
    """`packed_linear` for logits, which suffer most from rounding."""
    if precision == "float32":
        return _packed(weight.detach(), None if bias is None else bias.detach(), precision, False)
    return _Standardized(weight.detach(), bias, precision)


def dots(inputs: Tensor, weight: Tensor, bias: Tensor, columns: Tensor) -> Tensor:
    """`F.linear(inputs, weight, bias).gather(1, columns)`, with minus infinity where a column is negative."""
    real = columns >= 0
    chosen, starts = columns[real], F.pad(real.sum(1).cumsum(0), (1, 0))
    outputs = inputs.new_full(columns.shape, -torch.inf)
    if len(chosen) == 0:
        return outputs
    shape = (len(inputs), len(weight))
    pattern = torch.sparse_csr_tensor(starts, chosen, bias[chosen], shape, check_invariants=False)
    return outputs.masked_scatter_(real, torch.sparse.sampled_addmm(pattern, inputs, weight.T).values())


def fast_precisions(device: torch.device) -> list[Precision]:
    """Those that are faster than float32 on this device, the fastest first."""
    found: list[Precision] = []
    if device.type == "cpu" and _works(_Int8, torch.float32):
        found.append("int8")
    if has_fast_bfloat16(device):
        found.append("bfloat16")
    return found


def has_onednn() -> bool:
    return _works(_OneDnn, torch.float32)


def prefers_mkl() -> bool:
    """MKL is about a tenth faster than oneDNN on Intel's processors, and far slower on others that have AVX-512."""
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return str(capabilities.get("cpu_name")).startswith("Intel")


def _prefers_blas() -> bool:
    has_only_avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
    return has_only_avx2 and torch.backends.mkl.is_available() and has_onednn() and not prefers_mkl()


@cache
def _works(kernel: Callable[[Tensor, Tensor, bool], nn.Module], dtype: torch.dtype) -> bool:
    """Whether a kernel runs here and is right, on another number of rows than it was packed for."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    weight = _test_weight()
    inputs, bias = weight[:_FEWEST_ONEDNN_ROWS], 9 * weight[:, 0]
    expected = ((inputs[:, None] * weight).sum(-1) + bias).relu()
    try:
        with torch.autocast("cpu", enabled=False):
            error = kernel(weight.to(dtype), bias.to(dtype), True)(inputs) - expected
    except (AttributeError, RuntimeError, TypeError):  # it is absent, or takes other arguments
        return False
    return bool(error.norm() < 0.03 * expected.norm())


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
    """With few rows, every view that is not needed would show in the time."""
    if inputs.dim() != 2:
        rows = inputs.reshape(-1, inputs.shape[-1])
        return _onednn_linear(rows, weight, bias, relu).view(*inputs.shape[:-1], -1)
    operator: Callable[..., Tensor] = torch.ops.mkldnn._linear_pointwise.default
    outputs = operator(_rounded_up(inputs), weight, bias, "relu" if relu else "none", [], "")
    return outputs if outputs.shape[0] == inputs.shape[0] else outputs[: len(inputs)]


def _rounded_up(rows: Tensor) -> Tensor:
    """With spare rows. oneDNN compiles a kernel for each new shape, which takes a millisecond and keeps a megabyte."""
    count = rows.shape[0]
    spare = -count % (1 if count < 8 else 8 if count < 64 else 16 if count < 512 else 64)
    return torch.cat([rows, rows[-1:].expand(spare, -1)]) if spare else rows.contiguous()


class _Plain(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__()
        self._weight, self._bias, self._relu = weight, bias, relu

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = F.linear(inputs.to(self._weight.dtype), self._weight, self._bias).float()
        return outputs.relu_() if self._relu else outputs


class _OneDnn(_Plain):
    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__(torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS), bias, relu)

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dtype == self._weight.dtype == torch.float32:
            return _onednn_linear(inputs, self._weight, self._bias, self._relu)
        return _onednn_linear(inputs.to(self._weight.dtype), self._weight, self._bias, self._relu).float()


class _BlasOrOneDnn(_Plain):
    """On AMD's processors with AVX2, the plain product is a tenth faster on many rows, and oneDNN a third on a few."""

    def forward(self, inputs: Tensor) -> Tensor:
        is_large = inputs.numel() >= _FEWEST_BLAS_ROWS * inputs.shape[-1]
        return super().forward(inputs) if is_large else self._for_few(inputs)

    @cached_property
    def _for_few(self) -> _Product:
        return _OneDnn(self._weight, self._bias, self._relu).forward


class _Mkl(_Plain):
    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__(torch.ops.mkl._mkl_reorder_linear_weight(weight, _USUAL_ROWS), bias, relu)
        self._sizes = weight.new_empty(()).expand_as(weight)  # all that is read of the plain weights

    def forward(self, inputs: Tensor) -> Tensor:
        operator: Callable[..., Tensor] = torch.ops.mkl._mkl_linear.default
        outputs = operator(inputs, self._weight, self._sizes, self._bias, inputs.numel() // inputs.shape[-1])
        return outputs.relu_() if self._relu else outputs


class _Int8(nn.Module):
    """One scale for each row of the weights, and one for each row of the inputs, so that no sentence affects another.

    With VNNI, oneDNN is twice as fast as FBGEMM on many rows, but takes longer to get going than FBGEMM takes for a few.
    Both multiply the same integers. Where both are used, each gets its layout of the weights when it is first needed.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool) -> None:
        super().__init__()
        self._bias, self._relu, rounded = bias, relu, _Rounded.of(weight)
        self._product: _Product
        if _has_vnni() and _has_fbgemm():
            few, many = cache(rounded.by_fbgemm), cache(rounded.by_onednn)
            self._product = lambda units: (few if len(units) < _FEWEST_INT8_ONEDNN_ROWS else many)()(units)
        else:
            self._product = rounded.by_fbgemm() if _has_fbgemm() else rounded.by_onednn()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() != 2:
            return self.forward(inputs.reshape(-1, inputs.shape[-1])).view(*inputs.shape[:-1], -1)
        scales = inputs.abs().amax(1, keepdim=True).clamp_min_(1e-12)
        outputs = self._product(inputs / scales)
        outputs = (
            outputs.mul_(scales)
            if self._bias is None
            else torch.addcmul(self._bias, outputs, scales, out=outputs)
        )
        return outputs.relu_() if self._relu else outputs


class _Rounded(NamedTuple):
    """Weights in int8. Their products take inputs from -1 to 1, and may overwrite them."""

    integers: Tensor
    scales: Tensor

    @classmethod
    def of(cls, weight: Tensor) -> "_Rounded":
        # Without VNNI, the processor adds pairs of products in 16 bits, which full-range weights would overflow.
        largest = 127 if _has_vnni() else 63
        scales = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-12) / largest
        integers = torch.empty_like(weight, dtype=torch.int8)
        for first in range(0, len(weight), _ROUNDED_AT_ONCE):
            rows = slice(first, first + _ROUNDED_AT_ONCE)
            integers[rows] = (weight[rows] / scales[rows, None]).round_()
        return cls(integers, scales)

    def by_onednn(self) -> _Product:
        packed = torch.ops.onednn.qlinear_prepack(self.integers, [_USUAL_ROWS, self.integers.shape[1]])
        zeros = torch.zeros(len(self.integers), dtype=torch.long)
        operands = (1 / 127, _ZERO_POINT, packed, self.scales, zeros, None, 1.0, 0, torch.float32)
        operator: Callable[..., Tensor] = torch.ops.onednn.qlinear_pointwise.default

        def multiply(units: Tensor) -> Tensor:
            quantized = torch.add(_ROUNDER, units, alpha=127, out=units).view(torch.int32).to(torch.uint8)
            return operator(_rounded_up(quantized), *operands, "none", [], "")[: len(units)]

        return multiply

    def by_fbgemm(self) -> _Product:
        zeros = torch.zeros(len(self.integers), dtype=torch.long)
        # torch means to remove these; then oneDNN takes all rows.
        with warnings.catch_warnings(action="ignore"):
            weight = torch._make_per_channel_quantized_tensor(self.integers, self.scales.double(), zeros, 0)
        packed = torch.ops.quantized.linear_prepack(weight, None)
        operator = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default._op
        return lambda units: operator(units, 1 / 127, _ZERO_POINT, packed)


class _Standardized(nn.Module):
    """Rounds the weights only after each column has lost its mean and its scale, which the inputs take over.

    A few channels of a Transformer's last state are up to 90 times the size of the rest, and would use up the range of int8.
    Their weights are nearly the same for every token, so the mean carries them, in float32.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, precision: Precision) -> None:
        super().__init__()
        self._means = weight.mean(0)
        centered = weight - self._means
        self._scales = torch.linalg.vector_norm(centered, dim=0).clamp_(min=1e-12)
        self._product = packed_linear(centered.div_(self._scales), bias, precision)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self._product.forward(inputs * self._scales)
        return outputs.add_((inputs * self._means).sum(-1, keepdim=True))


@cache
def _has_vnni() -> bool:
    return bool(getattr(torch.cpu, "_is_vnni_supported", bool)())


@cache
def _has_fbgemm() -> bool:
    weight = _test_weight()
    rounded, units = _Rounded.of(weight), weight[:5] / 3
    try:
        return bool(rounded.by_fbgemm()(units.clone()).allclose(rounded.by_onednn()(units), atol=1e-3))
    except (AttributeError, RuntimeError, TypeError):
        return False


def _test_weight() -> Tensor:
    return torch.arange(64 * 48, dtype=torch.float32, device="cpu").view(64, 48) % 7 - 3
