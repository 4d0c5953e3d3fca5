"""Differentiable expected BLEU.

Source: "Differentiable Expected BLEU for Text Generation", Eqs. 14-17, on the T × T matrices of its
Appendix A (Eqs. 18-20). Cost for N orders: one pass over the vocabulary, O(T·V), then O(N·T²).

The matrices hold logarithms. A product of four small probabilities then neither underflows nor
needs an epsilon, which would silence the higher orders of an untrained model.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.losses.softmax import LogitSoftmax, Softmax

PAPER_WEIGHTS = (0.1, 0.3, 0.3, 0.3)

_LOG_ZERO = -1e9  # finite, so that a sentence without slots has a gradient of 0 and not NaN


class Counts(NamedTuple):
    """Per sentence and order, [B, N]: the numerator and the denominator of Eq. 15."""

    matches: Tensor
    slots: Tensor


def debleu_loss(
    logits: Tensor,
    labels: Tensor,
    *,
    weights: Sequence[float] = PAPER_WEIGHTS,
    ignore_index: int = -100,
    reduction: Literal["corpus", "sentence", "none"] = "corpus",
) -> Tensor:
    """Minus the logarithm of the expected BLEU of `logits` [B, T, V] against `labels` [B, T].

    The two are aligned: `logits[b, t]` predicts `labels[b, t]`. `weights` has one entry per n-gram
    order, and labels equal to `ignore_index` are padding. The `reduction` "corpus" pools the counts over
    the batch before the logarithm, as BLEU does; "none" gives each sentence's loss, [B]; "sentence" is
    the mean of those over the sentences with a label.
    """
    if reduction not in ("corpus", "sentence", "none"):
        raise ValueError(f"reduction must be 'corpus', 'sentence' or 'none', not {reduction!r}")
    if len(weights) == 0 or min(weights) < 0 or sum(weights) <= 0:
        raise ValueError(f"weights must be at least 0, and not all 0: {tuple(weights)}")
    log_matches, slots = log_counts(_checked(logits, labels), labels, len(weights), ignore_index)
    if reduction == "corpus":
        return loss_from_counts(log_matches.logsumexp(0), slots.sum(0), weights)
    losses = loss_from_counts(log_matches, slots, weights)
    return losses if reduction == "none" else losses.sum() / (slots[:, 0] > 0).sum().clamp(min=1)


def expected_matches(logits: Tensor, labels: Tensor, *, orders: int = 4, ignore_index: int = -100) -> Counts:
    """The counts behind `debleu_loss` of `logits`, `labels` and `ignore_index`, for n-grams of 1 to `orders`."""
    log_matches, slots = log_counts(_checked(logits, labels), labels, orders, ignore_index)
    return Counts(log_matches.exp(), slots)


def _checked(logits: Tensor, labels: Tensor) -> Softmax:
    if logits.dim() != 3 or logits.shape[:2] != labels.shape:
        shapes = f"{list(logits.shape)} and {list(labels.shape)}"
        raise ValueError(f"logits and labels must be [B, T, V] and [B, T], not {shapes}")
    return LogitSoftmax(logits)


def log_counts(
    softmax: Softmax,
    labels: Tensor,
    orders: int,
    ignore_index: int,
    given: Tensor | None = None,
    overhang: bool = False,
    references: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The logarithm of Eq. 14 summed over positions, and the number of positions: [B, N] each.

    `given` [T] is a teacher mask: where it is true, the label takes the place of the distribution.
    With `overhang`, n-grams may also run past a sentence's end, where all positions match. The end
    token then stands in n of the n-grams as other tokens do, and not in one alone.
    `references` [B, R, T'] are matched in place of the labels, each n-gram up to its largest count in any.
    """
    references = labels[:, None] if references is None else references
    references = F.pad(references, (0, max(0, labels.shape[1] - references.shape[2])), value=ignore_index)
    real, in_use = labels != ignore_index, references != ignore_index
    columns = references.long().masked_fill(~in_use, 0).flatten(1)

    # At [b, i, r, j]: log p(y_i = y*_rj). At [b, q, i, r, j]: whether y*_qi = y*_rj.
    log_m1 = softmax.at(columns).clamp(min=_LOG_ZERO).unflatten(2, references.shape[1:])
    same1 = (references[..., None, None] == references[:, None, None]) & in_use[:, None, None]
    if given is not None:
        differs = labels[..., None, None] != references[:, None]
        log_m1 = torch.where(given[:, None, None], differs * _LOG_ZERO, log_m1)
    log_m1 = log_m1.masked_fill(~(real[..., None, None] & in_use[:, None]), _LOG_ZERO)

    log_m, same, whole = log_m1, same1, real  # of the n-grams that start at i and at j
    if overhang:
        more = (0, orders - 1)
        beyond, past = _after_the_end(F.pad(real, more)), _after_the_end(F.pad(in_use, more))
        log_m1 = F.pad(log_m1, (*more, 0, 0, *more), value=_LOG_ZERO)
        log_m1 = log_m1.masked_fill(beyond[..., None, None] & past[:, None], 0)
        same1 = F.pad(same1, (*more, 0, 0, *more)) | (past[..., None, None] & past[:, None, None])
        real = F.pad(real, more) | beyond

    log_matches = log_m1.new_full((len(labels), orders), _LOG_ZERO)
    slots = torch.zeros_like(log_matches)
    for n in range(min(orders, log_m1.shape[1])):
        if n > 0:  # Eq. 20: the n-gram so far, times one more token
            i, j = min(log_m.shape[1], log_m1.shape[1] - n), min(log_m.shape[3], log_m1.shape[3] - n)
            log_m = log_m[:, :i, :, :j] + log_m1[:, n : n + i, :, n : n + j]
            same = same[:, :, :j, :, :j] & same1[:, :, n : n + j, :, n : n + j]
            whole = whole[:, :i] & real[:, n : n + i]
        m = log_m.exp()
        counts = same.sum(2).to(m.dtype)
        in_reference, in_all = counts.amax(1, keepdim=True), counts.sum(1, keepdim=True)
        in_output = 1 + (m.sum(1, keepdim=True) - m)  # Eq. 13
        # Eq. 14, as p / K · min(1, C / v) = p / (K / C · max(C, v)). Each of an n-gram's K copies among the
        # references takes its part; with one reference, K is the clipping count C.
        divisor = in_all.clamp(min=1) / in_reference.clamp(min=1) * torch.maximum(in_reference, in_output)
        log_matches[:, n] = (log_m - divisor.log()).logsumexp((1, 2, 3))
        slots[:, n] = whole.sum(1)
    return log_matches, slots


def _after_the_end(real: Tensor) -> Tensor:
    return real.flip(-1).cumsum(-1).flip(-1) == 0


def loss_from_counts(log_matches: Tensor, slots: Tensor, weights: Sequence[float]) -> Tensor:
    """Eqs. 15 and 17, [..., N] to [...]. An order without slots hands its weight to the others."""
    used = log_matches.new_tensor(weights) * (slots > 0)
    total = used.sum(-1, keepdim=True)
    used = used * sum(weights) / total.masked_fill(total == 0, 1)
    return (used * (slots.clamp(min=1).log() - log_matches)).sum(-1)
