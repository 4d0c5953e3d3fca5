"""A few thousand tokens in place of the whole vocabulary, where the output layer is much of a step.

Source: Jean et al. 2015; Mi et al. 2016. Every source gets the commonest tokens of the training targets, in one
matrix product, and extras of its own, as one dot product each. So no output depends on the rest of its batch.

Where the right token is missing, the model is mostly unsure among the rest, and there it gets the whole vocabulary. On t5-small
that is about a tenth of the nodes, and holds seven in ten of the tokens that a list lacks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from bleuprint.interface import Source
from bleuprint.models.cpu.products import dots
from bleuprint.search.outcome import EMPTY
from bleuprint.search.tokens.lexicon import Lexicon

_UNSURE = math.log(0.5)  # of the likeliest token in the list


def is_unsure(best_log_probs: Tensor) -> Tensor:
    return best_log_probs < _UNSURE


@dataclass(frozen=True)
class Shortlist:
    lexicon: Lexicon
    common: Tensor
    """[K] ids."""
    head: Callable[[Tensor], Tensor]
    """From hidden states to the logits of `common`."""
    weight: Tensor
    bias: Tensor
    """Of the whole output layer."""

    def extras(self, source: Source) -> Tensor:
        """[B, E]: what each source's tokens are often translated by, and their own spellings. A photo has none."""
        if source.values.is_floating_point():
            return self.common.new_empty(len(source.values), 0)
        candidates = self.lexicon.translations[source.values.cpu()].to(self.common)
        return self.distinct(candidates.masked_fill_(~source.mask[..., None], EMPTY).flatten(1))

    def distinct(self, candidates: Tensor) -> Tensor:
        """Each row of ids without repeats and common ones, padded with `EMPTY`."""
        ids = candidates.sort(descending=True).values
        dropped = torch.isin(ids, self.common)
        dropped[:, 1:] |= ids[:, 1:] == ids[:, :-1]
        ids = ids.masked_fill_(dropped, EMPTY).sort(descending=True).values
        return ids[:, : int((ids != EMPTY).sum(1).max())]

    def logits(self, hidden: Tensor, extras: Tensor) -> Tensor:
        """[R, D] and [R, E] to [R, K + E]."""
        return torch.cat([self.head(hidden), dots(hidden, self.weight, self.bias, extras)], dim=1)

    def ids(self, columns: Tensor, extras: Tensor) -> Tensor:
        """Of `columns` [R, C] of `logits`. Padding, whose logit is minus infinity, gets any valid id."""
        size = len(self.common)
        ids = self.common[columns.clamp(max=size - 1)]
        if extras.shape[1] == 0:
            return ids
        return torch.where(
            columns < size, ids, extras.gather(1, (columns - size).clamp_(min=0)).clamp_(min=0)
        )

    def columns(self, ids: Tensor, extras: Tensor) -> Tensor:
        """The inverse of `ids`, for those that are in the list. `EMPTY` stays."""
        columns = torch.searchsorted(self.common, ids).clamp_(max=len(self.common) - 1)
        if extras.shape[1]:
            among_extras = len(self.common) + (ids[..., None] == extras[:, None]).byte().argmax(-1)
            columns = torch.where(self.common[columns] == ids, columns, among_extras)
        return columns.masked_fill_(ids == EMPTY, EMPTY)

    def restrict(self, logits: Tensor, extras: Tensor) -> Tensor:
        """The plain way: whole `logits` [B, N, V], with minus infinity outside each source's list, where the model is sure."""
        allowed = torch.zeros(len(logits), logits.shape[2] + 1, dtype=torch.bool, device=logits.device)
        allowed.index_fill_(1, self.common, True).scatter_(1, extras % allowed.shape[1], True)
        restricted = logits.masked_fill(~allowed[:, None, :-1], -torch.inf)
        return torch.where(is_unsure(restricted.log_softmax(-1).amax(-1, keepdim=True)), logits, restricted)
