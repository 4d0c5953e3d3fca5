"""Attention on a CPU that gathers each query's keys from one table, where they stay for good.

A mask makes a node read every node of its tree, and torch's attention makes two small matrix
products for each source and head. Here a node reads its ancestors alone, and a whole batch takes
one sampled product and one weighted look-up.
"""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_NARROWEST_SOFTMAX = 16  # torch does not vectorize along a shorter last axis

with warnings.catch_warnings(action="ignore"):  # torch calls sparse tensors a beta, once in each process
    torch.zeros(1, 1, device="cpu").to_sparse_csr()


class SparseAttention:
    """Attention of R queries, each over keys of its own. One pattern serves every layer."""

    def __init__(self, slots: Tensor, bias: Tensor, size: int) -> None:
        """`slots` [R, L] are rows of a table that has `size`. `bias` [R, heads, L] hides those that only pad."""
        self._heads, self._length = bias.shape[1:]
        heads = torch.arange(self._heads, dtype=torch.int32)[:, None]
        self._columns = (2 * self._heads * slots.int()[:, None] + heads).flatten()
        self._starts = torch.arange(0, bias.numel() + 1, self._length, dtype=torch.int32)
        shape = (len(slots) * self._heads, 2 * self._heads * size)
        self._pattern = torch.sparse_csr_tensor(
            self._starts, self._columns, bias.flatten(), shape, check_invariants=False
        )

    def attend(self, queries: Tensor, table: Tensor, scale: float) -> Tensor:
        """`queries` [R, W] and a `table` [size, 2 W] of keys beside their values, to mixed values [R, W]."""
        table = table.view(-1, queries.shape[1] // self._heads)
        by_head = queries.reshape(-1, table.shape[1])
        scores = torch.sparse.sampled_addmm(self._pattern, by_head, table.T, alpha=scale)
        scores = scores.values().view(-1, self._length)
        weights = scores.softmax(1) if self._length >= _NARROWEST_SOFTMAX else scores.T.softmax(0).T
        mixed = F.embedding_bag(
            self._columns,
            table[self._heads :],
            self._starts,
            mode="sum",
            per_sample_weights=weights.flatten(),
            include_last_offset=True,
        )
        return mixed.view(queries.shape)


class KeyValueTable:
    """Keys beside their values, one row for each node. Slot 0 stands for every root, and holds zeros."""

    _FIRST_STEPS = 24

    def __init__(self, width: int) -> None:
        self._buffer = self.rows = torch.zeros(1, width)

    def append(self, new: Tensor) -> None:
        first, end = len(self.rows), len(self.rows) + len(new)
        if end > len(self._buffer):
            # Capacity costs nothing until it is written. numpy asks for huge pages, which spares most page faults.
            shape = (max(2 * end, self._FIRST_STEPS * len(new)), new.shape[1])
            self._buffer = torch.from_numpy(np.empty(shape, np.float32))
            self._buffer[:first] = self.rows
        self.rows = self._buffer[:end]
        self.rows[first:] = new


class AncestorPaths:
    """For each slot of a `KeyValueTable`, the slots from its tree's root down to it."""

    def __init__(self) -> None:
        self.size = 1
        self._paths, self._lengths = torch.zeros(1, 1, dtype=torch.int32), torch.zeros(1, dtype=torch.long)

    def add(self, parents: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Hang a node from each slot in `parents` [R]. Returns their slots [R], depths [R] and paths [R, L]."""
        depths, first = self._lengths[parents], self.size
        self.size, longest = first + len(parents), int(depths.max()) + 1
        rows, columns = self._paths.shape
        if self.size > rows or longest > columns:
            more = (0, longest * (longest > columns), 0, self.size * (self.size > rows))
            self._paths, self._lengths = F.pad(self._paths, more), F.pad(self._lengths, more[2:])
        slots = torch.arange(first, self.size)
        paths = self._paths[parents, :longest].scatter_(1, depths[:, None], slots.int()[:, None])
        self._paths[first : self.size, :longest], self._lengths[first : self.size] = paths, depths + 1
        return slots, depths, paths
