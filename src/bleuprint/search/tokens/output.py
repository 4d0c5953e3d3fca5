"""The output layer as a search reads it: at a temperature, and perhaps through a shortlist."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from bleuprint.losses.log_probs import top_k
from bleuprint.search.outcome import EMPTY
from bleuprint.search.tokens.shortlist import Shortlist, is_unsure
from bleuprint.search.tokens.top_k import top_log_probs

_MAX_ROWS = 240  # of logits at once: the allocator takes fresh pages from the system for larger tensors


@dataclass(frozen=True)
class Output:
    head: Callable[[Tensor], Tensor]
    temperature: float
    shortlist: Shortlist | None

    def log_probs(self, hidden: Tensor, extras: Tensor) -> Tensor:
        """The plain way: [B, N, D] to [B, N, V]. `extras` [B, E] are the shortlist's."""
        logits = self._tempered(self.head(hidden))
        if self.shortlist is not None:
            logits = self.shortlist.restrict(logits, extras)
        return logits.log_softmax(-1, dtype=torch.float32)

    def top(
        self, hidden: Tensor, extras: Tensor, count: int, proposals: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids of the `count` best after each of `hidden` [R, D], and then of its `proposals` [R, P]."""
        rows = hidden, extras, extras[:, :0] if proposals is None else proposals
        chunks = zip(
            *(values.tensor_split(1 + (len(hidden) - 1) // _MAX_ROWS) for values in rows), strict=True
        )
        log_probs, ids = map(torch.cat, zip(*(self._top(count, *chunk) for chunk in chunks), strict=True))
        return log_probs, ids

    def _top(self, count: int, hidden: Tensor, extras: Tensor, proposals: Tensor) -> tuple[Tensor, Tensor]:
        if (shortlist := self.shortlist) is None:
            return with_proposals(self._tempered(self.head(hidden)), proposals, count)
        places = proposals
        if proposals.shape[1]:
            extras = shortlist.distinct(torch.cat([extras, proposals], dim=1))
            places = shortlist.columns(proposals, extras)
        log_probs, columns = with_proposals(self._tempered(shortlist.logits(hidden, extras)), places, count)
        ids = shortlist.ids(columns, extras)
        if proposals.shape[1]:
            ids.masked_fill_((columns == EMPTY) | (log_probs == -torch.inf), EMPTY)
        if len(rows := is_unsure(log_probs[:, 0]).nonzero()[:, 0]):
            count = ids.shape[1] - proposals.shape[1]  # a short list gives fewer
            log_probs[rows], ids[rows] = with_proposals(
                self._tempered(self.head(hidden[rows])), proposals[rows], count
            )
        return log_probs, ids

    def _tempered(self, logits: Tensor) -> Tensor:
        return logits if self.temperature == 1 else logits / self.temperature


def with_proposals(
    scores: Tensor, proposals: Tensor, count: int, normalized: bool = False
) -> tuple[Tensor, Tensor]:
    """The `count` best of `scores` [R, V], then the `proposals`. Unless `normalized`, scores are logits."""
    best, tokens = (top_k if normalized else top_log_probs)(scores, count)
    if proposals.shape[1] == 0:
        return best, tokens
    normalizers = 0 if normalized else scores.gather(1, tokens[:, :1]) - best[:, :1]
    proposed = scores.gather(1, proposals.clamp(min=0)) - normalizers
    return torch.cat([best, proposed], 1), torch.cat([tokens, proposals], 1)
