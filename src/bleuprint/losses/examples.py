"""A real batch as one row for each example: without prompts and padding, and with packed examples apart."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.losses.log_probs import Span, log_probs_at


@dataclass(frozen=True)
class ExampleSoftmax:
    """A `Softmax` [examples, T', V] that reads only the R positions of `logits` [B, T, V] that have a label."""

    logits: Tensor
    spans: list[Span]
    places: tuple[Tensor, Tensor]
    """[R] each: the example and the place in it."""
    shape: torch.Size

    def at(self, columns: Tensor) -> Tensor:
        return self._spread(log_probs_at(self.logits, columns[self.places[0]], self.spans))

    def among(self, ids: Tensor) -> Tensor:
        return self._spread(log_probs_at(self.logits, ids[self.places], self.spans))

    def likeliest(self, count: int) -> Tensor:
        count = min(count, self.logits.shape[2])
        runs = [self.logits[row, first:end].detach().topk(count).indices for row, first, end in self.spans]
        return self._spread(torch.cat([*runs, self.places[0].new_empty(0, count)]))

    def _spread(self, rows: Tensor) -> Tensor:
        return rows.new_zeros(*self.shape, rows.shape[1]).index_put(self.places, rows)


def by_example(
    logits: Tensor, labels: Tensor, ignore_index: int, segments: Tensor | None = None
) -> tuple[ExampleSoftmax, Tensor]:
    """With the labels [examples, T']. A masked gap within an example stays, one place wide, so that no n-gram crosses it.

    Without `segments` each row is an example. With them, each id of a row that has a label is one, in order.
    """
    if logits.dim() != 3 or logits.shape[:2] != labels.shape:
        shapes = f"{list(logits.shape)} and {list(labels.shape)}"
        raise ValueError(f"logits and labels must be [B, T, V] and [B, T], not {shapes}")
    if segments is not None and segments.shape != labels.shape:
        raise ValueError(
            f"segments must be {list(labels.shape)}, as the labels are, not {list(segments.shape)}"
        )
    real = labels != ignore_index
    (rows, positions), count = real.nonzero(as_tuple=True), len(labels)
    examples = rows
    if segments is not None and len(rows):
        distinct, examples = torch.stack([rows, segments[real].long()], 1).unique(dim=0, return_inverse=True)
        count = len(distinct)
    ordered, order = examples.sort(stable=True)
    running = positions[order].diff(prepend=positions[:1]).clamp(1, 2).cumsum(0)
    places = torch.empty_like(order).scatter_(
        0, order, running - running[torch.searchsorted(ordered, ordered)]
    )
    compact = labels.new_full((count, 1 + int(F.pad(places, (0, 1)).max())), ignore_index)
    compact[examples, places] = labels[real]
    return ExampleSoftmax(logits, spans_of(real), (examples, places), compact.shape), compact


def spans_of(mask: Tensor) -> list[Span]:
    """Each run of true places in `mask` [B, T]."""
    edges = F.pad(mask, (1, 1)).int().diff()
    return list(
        map(tuple, torch.cat([(edges == 1).nonzero(), (edges == -1).nonzero()[:, 1:]], dim=1).tolist())
    )
