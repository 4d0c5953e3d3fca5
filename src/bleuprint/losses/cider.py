"""Differentiable expected CIDEr-D, over n-grams of tokens.

CIDEr-D (Vedantam et al. 2015) is a cosine of clipped n-gram counts, each weighted by its rarity. The clipped counts are
DEBLEU's Eq. 14, for one reference at a time. The output's norm is that of the likeliest tokens, corrected by the expected
rarity of each position's token. Cost: DEBLEU's, and one more pass over the vocabulary.
"""

import math
from collections.abc import Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bleuprint.losses.debleu import expected_ngrams
from bleuprint.losses.examples import by_example
from bleuprint.losses.hashing import NONE, ngram_keys
from bleuprint.losses.softmax import Distributions

_ORDERS, _LENGTH_DEVIATION = 4, 6
_CANDIDATES = 8  # for each position, in the output's norm


class Rarities:
    """How rare each n-gram of ids is among `documents`. A document is one source's references."""

    def __init__(self, documents: Iterable[Sequence[Sequence[int]]]) -> None:
        held = [torch.zeros(1, dtype=torch.long) + NONE]
        for references in filter(len, documents):
            ids = pad_sequence([torch.as_tensor(row, dtype=torch.long) for row in references], True, -1)
            held.append(ngram_keys(ids, _ORDERS).unique())
        self._keys, holders = torch.cat(held).unique(return_counts=True)
        self._unseen = math.log(max(1, len(held) - 1))
        self._weights = self._unseen - holders.double().log()

    def of(self, ids: Tensor, orders: int = _ORDERS) -> tuple[Tensor, Tensor]:
        """For each order and place of `ids` [..., T], padded with -1: the n-gram's weight or 0, and its key."""
        keys = ngram_keys(ids.cpu(), orders)
        places = torch.searchsorted(self._keys, keys).clamp_(max=len(self._keys) - 1)
        return torch.where(self._keys[places] == keys, self._weights[places], self._unseen) * (
            keys != NONE
        ), keys


def cider_loss(
    logits: Tensor,
    labels: Tensor,
    *,
    references: Tensor | None = None,
    rarities: Rarities | None = None,
    ignore_index: int = -100,
) -> Tensor:
    """Minus the logarithm of the mean expected CIDEr-D of `logits` [B, T, V], which are aligned with `labels` [B, T].

    Each output is as long as its labels, and is compared with them or with its `references` [B, R, T'], which are
    padded with `ignore_index`. `rarities` should be the training set's; by default they are the batch's own.
    """
    softmax, labels = by_example(logits, labels, ignore_index)
    scores = expected_cider(
        softmax, labels, labels[:, None] if references is None else references, rarities, ignore_index
    )
    return -(scores.sum() / (labels != ignore_index).any(1).sum().clamp(min=1)).clamp(min=1e-20).log()


def expected_cider(
    softmax: Distributions, labels: Tensor, references: Tensor, rarities: Rarities | None, ignore_index: int
) -> Tensor:
    """[B], from 0 to 10."""
    references = F.pad(references, (0, max(0, labels.shape[1] - references.shape[2])), value=ignore_index)
    real, in_use = labels != ignore_index, references != ignore_index
    if rarities is None:
        rarities = Rarities(
            [[row[row != ignore_index].tolist() for row in rows] for rows in references.cpu()]
        )
    weights, _ = rarities.of(references.masked_fill(~in_use, -1))
    output_norms, cosines = _output_norms(softmax, real, rarities), []
    for n, (log_m, in_output, counts, _) in enumerate(
        expected_ngrams(softmax, labels, _ORDERS, ignore_index, None, False, references)
    ):
        own = counts.diagonal(dim1=1, dim2=2).mT  # [B, r, j]
        squares = own * weights[n, ..., : own.shape[2]].to(own) ** 2
        clipped = (log_m.exp() / torch.maximum(own[:, None], in_output)).sum(1)
        norms = output_norms[n, :, None].to(own) * squares.sum(2).sqrt()
        cosines.append((clipped * squares).sum(2) / norms.masked_fill(norms == 0, 1))
    used = in_use.any(2)
    penalties = (
        -((real.sum(1)[:, None] - in_use.sum(2)).to(cosines[0]) ** 2) / (2 * _LENGTH_DEVIATION**2)
    ).exp()
    return 10 * (torch.stack(cosines).sum(0) * penalties * used).sum(1) / (_ORDERS * used.sum(1).clamp(min=1))


def _output_norms(softmax: Distributions, real: Tensor, rarities: Rarities) -> Tensor:
    """[orders, B]. If they were constant, a rare token would cost nothing when wrong, and training would lower CIDEr."""
    candidates = softmax.likeliest(_CANDIDATES)
    chances = softmax.among(candidates).masked_fill(~real[..., None], -torch.inf).exp()
    weights, keys = rarities.of(candidates[..., 0].masked_fill(~real, -1))
    squares = (weights**2 * (keys[..., None] == keys[..., None, :]).sum(-1)).sum(-1).to(chances)
    own = rarities.of(candidates, orders=1)[0][0].to(chances) ** 2
    others = own[..., own.shape[2] // 2 :].mean(2)  # the less likely half stands in for all other tokens
    expected = (chances * own).sum(2) + (1 - chances.sum(2)) * others
    corrected = squares + ((expected - own[..., 0]) * real).sum(1)
    return corrected.maximum(squares / 4).clamp(min=1e-12).sqrt()
