"""Rules that ban next tokens. They do not renormalize, so a score stays the model's own."""

import torch
from torch import Tensor

from bleuprint.search.outcome import EMPTY


def ban_repeated_ngrams(log_probs: Tensor, prefixes: Tensor, order: int) -> Tensor:
    """`log_probs` [B, N, V] without the tokens that would repeat an n-gram of `prefixes` [B, N, T]."""
    length = prefixes.shape[-1]
    if length < order:
        return log_probs
    ngrams = prefixes.unfold(-1, order, 1)  # [B, N, positions, order]
    latest = prefixes[:, :, None, length - order + 1 :]
    repeats = (ngrams[..., :-1] == latest).all(-1) & (ngrams[..., 0] != EMPTY)
    penalties = torch.where(repeats, -torch.inf, 0).to(log_probs.dtype)
    return log_probs.scatter_add(-1, ngrams[..., -1].clamp(min=0), penalties)
