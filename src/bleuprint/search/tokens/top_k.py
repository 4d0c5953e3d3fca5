"""The likeliest few tokens, without sorting the vocabulary or holding its log-probabilities."""

import torch
from torch import Tensor

from bleuprint.losses.log_probs import largest, top_k

_SMALL_VOCABULARY = 1024
_CACHED_ELEMENTS = 1 << 17
_SAFE_EXPONENT = 50  # float32 reaches e^88 and e^-87


def top_log_probs(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`logits.log_softmax(-1).topk(count)`, for [rows, V]."""
    if not logits.is_cpu or logits.shape[1] < _SMALL_VOCABULARY:
        return top_k(logits.log_softmax(-1, dtype=torch.float32), count)
    logits = logits.float()
    values, tokens = largest(logits, count)
    return values - _normalizers(logits, values[:, :1]), tokens


def _normalizers(logits: Tensor, tops: Tensor) -> Tensor:
    """`logits.logsumexp(1, keepdim=True)`, given each row's largest, a cacheful of rows at a time."""
    step = max(1, _CACHED_ELEMENTS // logits.shape[1])
    if tops.abs().max() < _SAFE_EXPONENT:  # as it mostly is, which saves a pass
        return torch.cat([chunk.exp().sum(1, keepdim=True) for chunk in logits.split(step)]).log_()
    chunks = zip(logits.split(step), tops.split(step), strict=True)
    return torch.cat([(chunk - top).exp_().sum(1, keepdim=True) for chunk, top in chunks]).log_().add_(tops)
