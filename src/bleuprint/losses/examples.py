"""A real batch as one row for each example: without prompts and padding, and with packed examples apart."""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.losses.log_probs import Span, log_probs_at, smoothed_log_probs, top_k


@dataclass(frozen=True)
class Examples:
    """Where the R labels of a batch [B, T] stand, and where they go."""

    labels: Tensor
    """[examples, T']. A masked gap within an example stays, one place wide, so that no n-gram crosses it."""
    spans: list[Span]
    """Each run of labels in the batch."""
    places: tuple[Tensor, Tensor]
    """[R] each: the example and the place in it."""

    @classmethod
    def of(cls, labels: Tensor, ignore_index: int, segments: Tensor | None = None) -> Self:
        """Without `segments` each row is an example. With them, each id of a row that has a label is one, in order."""
        real = labels != ignore_index
        (rows, positions), count = real.nonzero(as_tuple=True), len(labels)
        examples = rows
        if segments is not None and len(rows):
            distinct, examples = torch.stack([rows, segments[real].long()], 1).unique(
                dim=0, return_inverse=True
            )
            count = len(distinct)
        ordered, order = examples.sort(stable=True)
        running = positions[order].diff(prepend=positions[:1]).clamp(1, 2).cumsum(0)
        places = torch.empty_like(order).scatter_(
            0, order, running - running[torch.searchsorted(ordered, ordered)]
        )
        compact = labels.new_full((count, 1 + int(F.pad(places, (0, 1)).max())), ignore_index)
        compact[examples, places] = labels[real]
        edges = F.pad(real, (1, 1)).int().diff()
        spans = torch.cat([(edges == 1).nonzero(), (edges == -1).nonzero()[:, 1:]], dim=1)
        return cls(compact, list(map(tuple, spans.tolist())), (examples, places))

    def spread(self, values: Tensor) -> Tensor:
        """[R, ...] to [examples, T', ...], with zeros where there is no label."""
        return values.new_zeros(*self.labels.shape, *values.shape[1:]).index_put(self.places, values)


@dataclass(frozen=True)
class ExampleSoftmax:
    """A `Softmax` [examples, T', V] that reads only the positions of `logits` [B, T, V] that have a label."""

    logits: Tensor
    examples: Examples

    @property
    def size(self) -> int:
        return self.logits.shape[2]

    def at(self, columns: Tensor) -> Tensor:
        examples = self.examples
        return examples.spread(log_probs_at(self.logits, columns[examples.places[0]], examples.spans))

    def among(self, ids: Tensor) -> Tensor:
        examples = self.examples
        return examples.spread(log_probs_at(self.logits, ids[examples.places], examples.spans))

    def of(self, labels: Tensor, smoothing: float = 0.0) -> Tensor:
        examples = self.examples
        return examples.spread(
            smoothed_log_probs(self.logits, labels[examples.places], smoothing, examples.spans)
        )

    def likeliest(self, count: int) -> Tensor:
        spans = self.examples.spans or [(0, 0, 0)]
        runs = [top_k(self.logits[row, first:end].detach(), count)[1] for row, first, end in spans]
        return self.examples.spread(torch.cat(runs))


def check_shapes(logits: Tensor, labels: Tensor, segments: Tensor | None) -> None:
    if logits.dim() != 3 or logits.shape[:2] != labels.shape:
        shapes = f"{list(logits.shape)} and {list(labels.shape)}"
        raise ValueError(f"logits and labels must be [B, T, V] and [B, T], not {shapes}")
    if segments is not None and segments.shape != labels.shape:
        raise ValueError(
            f"segments must be {list(labels.shape)}, as the labels are, not {list(segments.shape)}"
        )


def by_example(
    logits: Tensor, labels: Tensor, ignore_index: int, segments: Tensor | None = None
) -> tuple[ExampleSoftmax, Tensor]:
    """With the labels [examples, T']."""
    check_shapes(logits, labels, segments)
    examples = Examples.of(labels, ignore_index, segments)
    return ExampleSoftmax(logits, examples), examples.labels
