"""A few columns of a log-softmax, without ever holding the whole of it.

Losses need the log-probabilities of a handful of tokens. Here the vocabulary is visited a few
rows at a time, in float32 or better and within the processor's cache; the only tensor of the
logits' size that is ever made is their gradient.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_CHUNK_ELEMENTS = {"cpu": 1 << 17}
_ACCELERATOR_CHUNK_ELEMENTS = 1 << 25


def log_probs_at(logits: Tensor, columns: Tensor) -> Tensor:
    """`logits.log_softmax(-1).gather(-1, columns)`: [..., V] and [..., K] to [..., K]."""
    return _log_probs(logits, columns, False)[0]


def smoothed_log_probs(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Log-probabilities [...] of `labels` [...], mixed with the mean over all tokens not banned.

    A banned token has a logit of minus infinity, in every row.
    """
    picked, mean = _log_probs(logits, labels[..., None], smoothing > 0)
    return (1 - smoothing) * picked[..., 0] + smoothing * mean


def chunks(logits: Tensor) -> list[slice]:
    rows, vocabulary = logits.shape
    size = max(1, _CHUNK_ELEMENTS.get(logits.device.type, _ACCELERATOR_CHUNK_ELEMENTS) // vocabulary)
    return [slice(first, first + size) for first in range(0, rows, size)]


class _LogProbs(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, columns: Tensor, with_mean: bool) -> tuple[Tensor, Tensor]:
        ctx.shape, shape = logits.shape, columns.shape
        logits, columns = logits.flatten(0, -2), columns.flatten(0, -2)
        dtype = torch.promote_types(logits.dtype, torch.float32)
        picked = logits.new_empty(columns.shape, dtype=dtype)
        mean = logits.new_zeros(len(logits), dtype=dtype)
        uniform = None
        if with_mean:
            allowed = logits[0].isfinite().to(dtype)
            uniform = allowed / allowed.sum()
        for rows in chunks(logits):
            log_probs = logits[rows].log_softmax(-1, dtype=dtype)
            picked[rows] = log_probs.gather(-1, columns[rows])
            if uniform is not None:
                mean[rows] = log_probs.clamp_(min=torch.finfo(dtype).min).mul_(uniform).sum(-1)
        ctx.save_for_backward(logits, columns, uniform)
        return picked.view(shape), mean.view(shape[:-1])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_picked: Tensor, by_mean: Tensor) -> tuple[Tensor, None, None]:
        logits, columns, uniform = ctx.saved_tensors
        by_picked, by_mean = by_picked.flatten(0, -2), by_mean.reshape(-1, 1)
        by_normalizer = -by_picked.sum(-1, keepdim=True) - (0 if uniform is None else by_mean)
        gradient = logits.new_empty(logits.shape)
        for rows in chunks(logits):
            chunk = logits[rows].softmax(-1, dtype=by_picked.dtype).mul_(by_normalizer[rows])
            if uniform is not None:
                chunk.addcmul_(by_mean[rows], uniform)
            gradient[rows] = chunk.scatter_add_(-1, columns[rows], by_picked[rows])
        return gradient.view(ctx.shape), None, None


_log_probs: Callable[[Tensor, Tensor, bool], tuple[Tensor, Tensor]] = _LogProbs.apply
