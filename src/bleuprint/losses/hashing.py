"""N-grams as numbers, so that tensors can count them."""

import torch
import torch.nn.functional as F
from torch import Tensor

NONE = 0
"""The key where no n-gram starts."""

MULTIPLIER = 0x5851F42D4C957F2D  # products wrap round at 64 bits, where two n-grams all but never meet


def ngram_keys(symbols: Tensor, orders: int) -> Tensor:
    """[..., T] to [orders, ..., T]: a key for the n-gram that starts at each place. Negative symbols are padding."""
    length, padded = symbols.shape[-1], F.pad(symbols, (0, orders - 1), value=-1)
    key, whole, keys = torch.ones_like(symbols), symbols >= 0, []
    for n in range(orders):
        later = padded[..., n : n + length]
        key, whole = key * MULTIPLIER + later, whole & (later >= 0)
        keys.append(key * whole)
    return torch.stack(keys)
