"""Choosing a device, and what it can do."""

import torch

from bleuprint.errors import BleuprintError


def choose_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise BleuprintError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from None
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    probes = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    return device.type == "cpu" and any(getattr(torch.cpu, name, bool)() for name in probes)


def as_autocast(tensor: torch.Tensor) -> torch.Tensor:
    """In the precision that autocast would multiply it in, for products that autocast does not see."""
    kind = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else tensor
