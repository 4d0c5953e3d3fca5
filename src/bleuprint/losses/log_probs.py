"""A few columns of a log-softmax, without ever holding the whole of it.

Losses need the log-probabilities of a handful of tokens. Here the vocabulary is visited a few
rows at a time, in float32 or better and within the processor's cache; the only tensor of the
logits' size that is ever made is their gradient.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_CHUNK_ELEMENTS = {"cpu": 1 << 17}
_ACCELERATOR_CHUNK_ELEMENTS = 1 << 25
_BLOCK = 64

Span = tuple[int, int, int]
"""A row, and the first position and the end of a run in it."""


def log_probs_at(logits: Tensor, columns: Tensor, spans: Sequence[Span] | None = None) -> Tensor:
    """`logits.log_softmax(-1).gather(-1, columns)`: [..., V] and [..., K] to [..., K].

    With `spans` of `logits` [B, T, V], no other position is read, and `columns` are [R, K] for their R positions.
    """
    return _log_probs(logits, columns, False, spans)[0]


def smoothed_log_probs(
    logits: Tensor, labels: Tensor, smoothing: float, spans: Sequence[Span] | None = None
) -> Tensor:
    """Log-probabilities [...] of `labels` [...], mixed with the mean over all tokens not banned.

    A banned token has a logit of minus infinity, in every row.
    """
    picked, mean = _log_probs(logits, labels[..., None], smoothing > 0, spans)
    return (1 - smoothing) * picked[..., 0] + smoothing * mean


def top_k(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The plain way, along the last axis. A small vocabulary gives fewer than `count`."""
    best = scores.topk(min(count, scores.shape[-1]))
    return best.values, best.indices


def largest(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`top_k`, for [rows, V].

    The best k lie within the k blocks whose maxima are largest. Finding a block's maximum is vectorized, and a top-k is not.
    """
    rows, size = logits.shape
    whole = size - size % _BLOCK
    if not logits.is_cpu or whole < 4 * count * _BLOCK:
        return top_k(logits, count)
    firsts = logits[:, :whole].unflatten(1, (-1, _BLOCK)).amax(2).topk(count, sorted=False).indices * _BLOCK
    tail = torch.arange(whole, size).expand(rows, -1)
    columns = torch.cat([(firsts[..., None] + torch.arange(_BLOCK)).flatten(1), tail], dim=1)
    best = logits.gather(1, columns).topk(count)
    return best.values, columns.gather(1, best.indices)


def chunks(logits: Tensor) -> list[slice]:
    rows, vocabulary = logits.shape
    size = max(1, _CHUNK_ELEMENTS.get(logits.device.type, _ACCELERATOR_CHUNK_ELEMENTS) // vocabulary)
    return [slice(first, first + size) for first in range(0, rows, size)]


def _pieces(logits: Tensor, spans: Sequence[Span] | None) -> Iterator[tuple[slice, Tensor]]:
    """Views [rows, V], each with its place among all rows that are read."""
    runs = [logits.flatten(0, -2)] if spans is None else [logits[row, start:end] for row, start, end in spans]
    first = 0
    for run in runs:
        for piece in (run[rows] for rows in chunks(run)):
            yield slice(first, first + len(piece)), piece
            first += len(piece)


class _LogProbs(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, columns: Tensor, with_mean: bool, spans: Sequence[Span] | None
    ) -> tuple[Tensor, Tensor]:
        ctx.spans, shape, columns = spans, columns.shape, columns.flatten(0, -2)
        dtype = torch.promote_types(logits.dtype, torch.float32)
        picked = logits.new_empty(columns.shape, dtype=dtype)
        mean = logits.new_zeros(len(columns), dtype=dtype)
        uniform = None
        for rows, piece in _pieces(logits, spans):
            log_probs = piece.log_softmax(-1, dtype=dtype)
            picked[rows] = log_probs.gather(-1, columns[rows])
            if with_mean:
                uniform = F.normalize(piece[0].isfinite().to(dtype), 1, 0) if uniform is None else uniform
                mean[rows] = log_probs.clamp_(min=torch.finfo(dtype).min).mul_(uniform).sum(-1)
        ctx.save_for_backward(logits, columns, uniform)
        return picked.view(shape), mean.view(shape[:-1])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_picked: Tensor, by_mean: Tensor) -> tuple[Tensor, None, None, None]:
        logits, columns, uniform = ctx.saved_tensors
        by_picked, by_mean = by_picked.flatten(0, -2), by_mean.reshape(-1, 1)
        by_normalizer = -by_picked.sum(-1, keepdim=True) - (0 if uniform is None else by_mean)
        gradient = (logits.new_empty if ctx.spans is None else logits.new_zeros)(logits.shape)
        for (rows, piece), (_, into) in zip(
            _pieces(logits, ctx.spans), _pieces(gradient, ctx.spans), strict=True
        ):
            chunk = piece.softmax(-1, dtype=by_picked.dtype).mul_(by_normalizer[rows])
            if uniform is not None:
                chunk.addcmul_(by_mean[rows], uniform)
            into.copy_(chunk.scatter_add_(-1, columns[rows], by_picked[rows]))
        return gradient, None, None, None


_in_chunks: Callable[..., tuple[Tensor, Tensor]] = _LogProbs.apply


def _log_probs(
    logits: Tensor, columns: Tensor, with_mean: bool, spans: Sequence[Span] | None
) -> tuple[Tensor, Tensor]:
    if spans is not None or not torch.compiler.is_compiling():
        return _in_chunks(logits, columns, with_mean, spans)
    # The compiler fuses the plain way, and would unroll the loop over chunks.
    log_probs = logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))
    allowed = logits.isfinite()
    return log_probs.gather(-1, columns), log_probs.masked_fill(~allowed, 0).sum(-1) / allowed.sum(-1)
