"""The likeliest few tokens, without sorting the vocabulary or holding its log-probabilities.

The best k tokens lie within the k blocks of the vocabulary whose maxima are largest. Finding a
block's maximum is vectorized, and a top-k is not.
"""

import torch
from torch import Tensor

_BLOCK = 64
_CACHED_ELEMENTS = 1 << 17
_SAFE_EXPONENT = 50  # float32 reaches e^88 and e^-87


def top_k(log_probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The plain way, along the last axis. A small vocabulary gives fewer than `count`."""
    best = log_probs.topk(min(count, log_probs.shape[-1]))
    return best.values, best.indices


def top_log_probs(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`logits.log_softmax(-1).topk(count)`, for [rows, V]."""
    if not logits.is_cpu or logits.shape[1] < 16 * _BLOCK:
        return top_k(logits.log_softmax(-1, dtype=torch.float32), count)
    logits = logits.float()
    values, tokens = largest(logits, count)
    return values - _normalizers(logits, values[:, :1]), tokens


def largest(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`top_k`, for [rows, V]."""
    rows, size = logits.shape
    whole = size - size % _BLOCK
    if not logits.is_cpu or whole < 4 * count * _BLOCK:
        return top_k(logits, count)
    firsts = logits[:, :whole].unflatten(1, (-1, _BLOCK)).amax(2).topk(count, sorted=False).indices * _BLOCK
    tail = torch.arange(whole, size).expand(rows, -1)
    columns = torch.cat([(firsts[..., None] + torch.arange(_BLOCK)).flatten(1), tail], dim=1)
    best = logits.gather(1, columns).topk(count)
    return best.values, columns.gather(1, best.indices)


def _normalizers(logits: Tensor, tops: Tensor) -> Tensor:
    """`logits.logsumexp(1, keepdim=True)`, given each row's largest, a cacheful of rows at a time."""
    step = max(1, _CACHED_ELEMENTS // logits.shape[1])
    if tops.abs().max() < _SAFE_EXPONENT:  # as it mostly is, which saves a pass
        return torch.cat([chunk.exp().sum(1, keepdim=True) for chunk in logits.split(step)]).log_()
    chunks = zip(logits.split(step), tops.split(step), strict=True)
    return torch.cat([(chunk - top).exp_().sum(1, keepdim=True) for chunk, top in chunks]).log_().add_(tops)
