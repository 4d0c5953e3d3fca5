"""The trees of a batch as rows of flat tables, so that a model computes and stores only the nodes that are live.

A node's row is its slot. Rows never move: dropping a source drops its numbers, and its slots go to later nodes.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.interface import ROOT

_FIRST_STEPS = 24  # that a table has room for


class NewNodes(NamedTuple):
    """The R live ones among the [B, N] nodes of a step."""

    shape: torch.Size
    places: Tensor
    """[R], among B·N."""
    sources: Tensor
    parents: Tensor
    slots: Tensor
    """[R] each. Slot 0 stands for every root."""

    def pick(self, values: Tensor) -> Tensor:
        """[B, N, D] to [R, D]."""
        rows = values.flatten(0, 1)
        return rows if len(rows) == len(self.places) else rows.index_select(0, self.places)

    def spread(self, rows: Tensor) -> Tensor:
        """[R, D] to [B, N, D], with zeros in the empty places."""
        if len(rows) < self.shape.numel():
            rows = rows.new_zeros(self.shape.numel(), rows.shape[1]).index_copy_(0, self.places, rows)
        return rows.view(*self.shape, rows.shape[1])


@dataclass
class SlotPool:
    """Hands out slots, to all states that share one set of tables."""

    size: int = 1
    free: Tensor = field(default_factory=lambda: torch.zeros(0, dtype=torch.long, device="cpu"))

    def take(self, count: int, device: torch.device) -> Tensor:
        reused, self.free = self.free[:count].to(device), self.free[count:]
        first, self.size = self.size, self.size + count - len(reused)
        return torch.cat([reused, torch.arange(first, self.size, device=device)])

    def keep_only(self, slots: Tensor) -> None:
        unused = torch.ones(self.size, dtype=torch.bool, device=slots.device)
        self.free = unused.index_fill_(0, slots.flatten(), False).nonzero()[:, 0]


@dataclass
class Forest:
    """Each source's nodes, by their numbers in order of arrival."""

    slots: Tensor  # [B, 1 + capacity]: the root's, then each node's
    counts: Tensor  # [B]
    pool: SlotPool = field(default_factory=SlotPool)

    @classmethod
    def of_roots(cls, sources: int, device: torch.device) -> "Forest":
        zeros = torch.zeros(sources, dtype=torch.long, device=device)
        return cls(zeros[:, None], zeros)

    def add(self, parents: Tensor, live: Tensor | None) -> NewNodes:
        device, width = parents.device, parents.shape[1]
        if live is None:
            places = torch.arange(parents.numel(), device=device)
        else:
            places = live.flatten().nonzero()[:, 0]
        sources, slots = places // width, self.pool.take(len(places), device)
        if (lacking := 1 + int(self.counts.max()) + width - self.slots.shape[1]) > 0:
            self.slots = F.pad(self.slots, (0, lacking + _FIRST_STEPS * width))
        parent_slots = self.slots[sources, parents.take(places) - ROOT]
        self.slots[sources, self.counts[sources] + places % width + 1] = slots
        self.counts = self.counts + width
        return NewNodes(parents.shape, places, sources, parent_slots, slots)

    def select(self, rows: Tensor) -> "Forest":
        return Forest(self.slots[rows], self.counts[rows], self.pool)

    def with_roots(self, count: int) -> "Forest":
        """With `count` more sources. The slots of every source that has left are free again."""
        self.pool.keep_only(self.slots)
        return Forest(F.pad(self.slots, (0, 0, 0, count)), F.pad(self.counts, (0, count)), self.pool)


class SlotTable:
    """A row of numbers for each slot. Slot 0 holds zeros."""

    def __init__(self, width: int, dtype: torch.dtype, device: torch.device) -> None:
        self._buffer = self.rows = torch.zeros(1, width, dtype=dtype, device=device)

    def write(self, slots: Tensor, values: Tensor, size: int) -> Tensor:
        """Returns all rows, which are then `size`."""
        if size > len(self._buffer):
            self._buffer = _reserve(max(2 * size, _FIRST_STEPS * len(values)), self.rows)
            self._buffer[: len(self.rows)] = self.rows
        self.rows = self._buffer[:size].index_copy_(0, slots, values.to(self.rows.dtype))
        return self.rows


def _reserve(count: int, like: Tensor) -> Tensor:
    if not like.is_cpu:
        return like.new_empty(count, like.shape[1])
    # Capacity costs nothing until it is written. numpy asks for huge pages, which spares most page faults.
    return torch.from_numpy(np.empty((count, like.shape[1] * like.itemsize), np.uint8)).view(like.dtype)


def stacked(upper: Tensor, lower: Tensor) -> Tensor:
    """The rows [B] or [B, S, ...] of both, with zeros after the shorter along S."""
    if upper.shape[1:] == lower.shape[1:]:
        return torch.cat([upper, lower])
    rows = upper.new_zeros(len(upper) + len(lower), max(upper.shape[1], lower.shape[1]), *upper.shape[2:])
    rows[: len(upper), : upper.shape[1]], rows[len(upper) :, : lower.shape[1]] = upper, lower
    return rows
