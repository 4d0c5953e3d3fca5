"""Differentiable expected BLEU.

Source: "Differentiable Expected BLEU for Text Generation", Eqs. 14-17, on the T × T matrices of its
Appendix A (Eqs. 18-20). Cost for N orders: one pass over the vocabulary, O(T·V), then O(N·T²).

The matrices hold logarithms. A product of four small probabilities then neither underflows nor
needs an epsilon, which would silence the higher orders of an untrained model.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.losses.softmax import Distributions

PAPER_WEIGHTS = (0.1, 0.3, 0.3, 0.3)

_LOG_ZERO = -1e9  # finite, so that a sentence without slots has a gradient of 0 and not NaN


def log_counts(
    softmax: Distributions,
    labels: Tensor,
    orders: int,
    ignore_index: int,
    given: Tensor | None = None,
    overhang: bool = False,
    references: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The logarithm of Eq. 14 summed over positions, and the number of positions: [B, N] each.

    `given` [T] or [B, T] is a teacher mask: where it is true, the label takes the place of the distribution.
    With `overhang`, n-grams may also run past a sentence's end, where all positions match. The end
    token then stands in n of the n-grams as other tokens do, and not in one alone.
    `references` [B, R, T'] are matched in place of the labels, each n-gram up to its largest count in any.
    """
    log_matches, slots = [], []
    for log_m, in_output, counts, whole in expected_ngrams(
        softmax, labels, orders, ignore_index, given, overhang, references
    ):
        in_reference, in_all = counts.amax(1, keepdim=True), counts.sum(1, keepdim=True)
        # Eq. 14, as p / K · min(1, C / v) = p / (K / C · max(C, v)). Each of an n-gram's K copies among the
        # references takes its part; with one reference, K is the clipping count C.
        divisor = in_all.clamp(min=1) / in_reference.clamp(min=1) * torch.maximum(in_reference, in_output)
        log_matches.append((log_m - divisor.log()).logsumexp((1, 2, 3)))
        slots.append(whole.sum(1).to(log_m.dtype))
    missing = (0, orders - len(slots))
    return F.pad(torch.stack(log_matches, 1), missing, value=_LOG_ZERO), F.pad(torch.stack(slots, 1), missing)


class Ngrams(NamedTuple):
    """One order's, between position i of an output and position j of its reference r."""

    log_m: Tensor
    """[B, i, r, j]: the log-probability that the n-grams there are the same."""
    in_output: Tensor
    """[B, i, r, j]: how often the output is expected to hold that n-gram, given that it does at i (Eq. 13)."""
    counts: Tensor
    """[B, q, r, j]: how often reference q holds it."""
    whole: Tensor
    """[B, i]: whether an n-gram starts there."""


def expected_ngrams(
    softmax: Distributions,
    labels: Tensor,
    orders: int,
    ignore_index: int,
    given: Tensor | None,
    overhang: bool,
    references: Tensor | None,
) -> Iterator[Ngrams]:
    """For each order that fits into the longest sentence. The arguments are those of `log_counts`."""
    references = labels[:, None] if references is None else references
    references = F.pad(references, (0, max(0, labels.shape[1] - references.shape[2])), value=ignore_index)
    real, in_use = labels != ignore_index, references != ignore_index
    columns = references.long().masked_fill(~in_use, 0).flatten(1)

    # At [b, i, r, j]: log p(y_i = y*_rj). At [b, q, i, r, j]: whether y*_qi = y*_rj.
    log_m1 = softmax.at(columns).clamp(min=_LOG_ZERO).unflatten(2, references.shape[1:])
    same1 = (references[..., None, None] == references[:, None, None]) & in_use[:, None, None]
    if given is not None:
        differs = labels[..., None, None] != references[:, None]
        log_m1 = torch.where(given[..., None, None], differs * _LOG_ZERO, log_m1)
    log_m1 = log_m1.masked_fill(~(real[..., None, None] & in_use[:, None]), _LOG_ZERO)

    log_m, same, whole = log_m1, same1, real  # of the n-grams that start at i and at j
    if overhang:
        more = (0, orders - 1)
        beyond, past = _after_the_end(F.pad(real, more)), _after_the_end(F.pad(in_use, more))
        log_m1 = F.pad(log_m1, (*more, 0, 0, *more), value=_LOG_ZERO)
        log_m1 = log_m1.masked_fill(beyond[..., None, None] & past[:, None], 0)
        same1 = F.pad(same1, (*more, 0, 0, *more)) | (past[..., None, None] & past[:, None, None])
        real = F.pad(real, more) | beyond

    for n in range(min(orders, log_m1.shape[1])):
        if n > 0:  # Eq. 20: the n-gram so far, times one more token
            i, j = min(log_m.shape[1], log_m1.shape[1] - n), min(log_m.shape[3], log_m1.shape[3] - n)
            log_m = log_m[:, :i, :, :j] + log_m1[:, n : n + i, :, n : n + j]
            same = same[:, :, :j, :, :j] & same1[:, :, n : n + j, :, n : n + j]
            whole = whole[:, :i] & real[:, n : n + i]
        m = log_m.exp()
        yield Ngrams(log_m, 1 + (m.sum(1, keepdim=True) - m), same.sum(2).to(m.dtype), whole)


def _after_the_end(real: Tensor) -> Tensor:
    return real.flip(-1).cumsum(-1).flip(-1) == 0


def loss_from_counts(log_matches: Tensor, slots: Tensor, weights: Sequence[float]) -> Tensor:
    """Eqs. 15 and 17, [..., N] to [...]. An order without slots hands its weight to the others."""
    used = log_matches.new_tensor(weights) * (slots > 0)
    total = used.sum(-1, keepdim=True)
    used = used * sum(weights) / total.masked_fill(total == 0, 1)
    return (used * (slots.clamp(min=1).log() - log_matches)).sum(-1)
