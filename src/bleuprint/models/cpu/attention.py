"""Attention on a CPU that gathers each query's keys from one table, where they stay for good.

A mask makes a node read every node of its tree, and torch's attention makes two small matrix
products for each source and head. Here a node reads its ancestors alone, and a whole batch takes
one sampled product and one weighted look-up.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_NARROWEST_SOFTMAX = 16  # torch does not vectorize along a shorter last axis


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


class AncestorPaths:
    """For each slot of a table of nodes, the slots from its tree's root down to it."""

    _MORE_COLUMNS = 32

    def __init__(self) -> None:
        self._paths, self._lengths = torch.zeros(1, 1, dtype=torch.int32), torch.zeros(1, dtype=torch.long)

    def add(self, parents: Tensor, slots: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """Hang `slots` [R] of a table of this `size` from `parents` [R]. Returns their depths [R] and paths [R, L]."""
        depths, (rows, columns) = self._lengths[parents], self._paths.shape
        longest = int(depths.max()) + 1
        if size > rows or longest > columns:
            more = (0, self._MORE_COLUMNS * (longest > columns), 0, (size - rows + size // 4) * (size > rows))
            self._paths, self._lengths = F.pad(self._paths, more), F.pad(self._lengths, more[2:])
        paths = self._paths[parents].scatter_(1, depths[:, None], slots.int()[:, None])
        self._paths[slots], self._lengths[slots] = paths, depths + 1
        return depths, paths[:, :longest]
