"""The likeliest few tokens, without sorting the vocabulary or holding its log-probabilities.

The best k tokens lie within the k blocks of the vocabulary whose maxima are largest. Finding a
block's maximum is vectorized, and a top-k is not.
"""

import torch
from torch import Tensor

_BLOCK = 64
_CACHED_ELEMENTS = 1 << 17


def top_k(log_probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The plain way, along the last axis. A small vocabulary gives fewer than `count`."""
    best = log_probs.topk(min(count, log_probs.shape[-1]))
    return best.values, best.indices


def likeliest(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`logits.log_softmax(-1).topk(count)`, for [rows, V]."""
    rows, size = logits.shape
    whole = size - size % _BLOCK
    if not logits.is_cpu or whole < 4 * count * _BLOCK:
        return top_k(logits.log_softmax(-1, dtype=torch.float32), count)
    maxima, normalizers = [], []
    for chunk in logits.float().split(max(1, _CACHED_ELEMENTS // size)):
        maxima.append(chunk[:, :whole].unflatten(1, (-1, _BLOCK)).amax(2))
        top = torch.cat([maxima[-1], chunk[:, whole:]], dim=1).amax(1, keepdim=True)
        normalizers.append((chunk - top).exp_().sum(1, keepdim=True).log_().add_(top))
    firsts = torch.cat(maxima).topk(count, sorted=False).indices * _BLOCK
    tail = torch.arange(whole, size).expand(rows, -1)
    columns = torch.cat([(firsts[..., None] + torch.arange(_BLOCK)).flatten(1), tail], dim=1)
    best = logits.gather(1, columns).topk(count)
    return best.values.float() - torch.cat(normalizers), columns.gather(1, best.indices)
