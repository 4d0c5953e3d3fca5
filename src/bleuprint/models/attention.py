"""Multi-head attention, and what a Transformer's decoder remembers of a chain or a tree of prefixes."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.interface import ROOT
from bleuprint.models.layers import Dropout, Linear, NodeStore

KeysAndValues = tuple[Tensor, Tensor]
"""[B, heads, nodes or S, head width] each."""


class Attention(nn.Module):
    def __init__(
        self, width: int, heads: int, head_width: int, bias: bool, scale: float, dropout: float
    ) -> None:
        super().__init__()
        self.heads, self.scale = heads, scale
        self.query, self.key, self.value = (Linear(width, heads * head_width, bias) for _ in range(3))
        self.out = Linear(heads * head_width, width, bias)
        self.dropout = Dropout(dropout)

    def queries(self, states: Tensor) -> Tensor:
        return self._split(self.query(states))

    def keys_and_values(self, states: Tensor) -> KeysAndValues:
        return self._split(self.key(states)), self._split(self.value(states))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        """`bias` broadcasts to [B, heads, N, keys]; it is minus infinity where a key is hidden."""
        if self.training and queries.is_cpu:  # there, the fused kernel's backward pass is the slower
            weights = ((queries * self.scale) @ keys.mT + bias).softmax(-1)
            mixed = self.dropout(weights.to(values.dtype)) @ values
        else:
            dropout = self.dropout.p * self.training
            mixed = F.scaled_dot_product_attention(queries, keys, values, bias, dropout, scale=self.scale)
        out: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return out

    def _split(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], self.heads, -1).transpose(1, 2)


def additive_mask(visible: Tensor) -> Tensor:
    """A mask as a bias for attention: 0 where `visible`, and minus infinity elsewhere."""
    return torch.where(visible, 0.0, -torch.inf)


@dataclass
class TreeMask:
    """Which nodes each node descends from. Row 0 stands for the root, and row n + 1 for node n."""

    ancestry: Tensor  # [B, capacity + 1, capacity]; a node counts among its own ancestors
    depths: Tensor  # [B, nodes]

    @classmethod
    def empty(cls, sources: int, device: torch.device) -> "TreeMask":
        ancestry = torch.zeros(sources, 1, 0, dtype=torch.bool, device=device)
        return cls(ancestry, torch.zeros(sources, 0, dtype=torch.long, device=device))

    def add(self, count: int, parents: Tensor | None) -> tuple[Tensor, Tensor]:
        """Add `count` nodes. Returns their depths [B, N], and what each may see [B, N, nodes]."""
        sources, size = self.depths.shape
        end = size + count
        numbers = torch.arange(end, device=self.depths.device)
        if parents is None:
            depths = numbers[size:].expand(sources, -1)
            visible = (numbers <= numbers[size:, None]).expand(sources, -1, -1)
        else:
            if (lacking := end - self.ancestry.shape[2]) > 0:
                self.ancestry = F.pad(self.ancestry, (0, lacking + end // 2) * 2)
            rows = torch.arange(sources, device=numbers.device)[:, None]
            visible = self.ancestry[rows, parents - ROOT, :end]
            depths = visible.sum(-1)
            visible |= numbers == numbers[size:, None]
            self.ancestry[:, size + 1 : end + 1, :end] = visible
        self.depths = torch.cat([self.depths, depths], dim=1)
        return depths, visible

    def select(self, rows: Tensor) -> "TreeMask":
        return TreeMask(self.ancestry[rows], self.depths[rows])


@dataclass
class KeyValueCache:
    """One decoder layer's keys and values: the source's, stored once, and one pair per node."""

    source: KeysAndValues
    nodes: list[NodeStore] = field(default_factory=list)

    def add(self, new: KeysAndValues, chain: bool) -> KeysAndValues:
        if not self.nodes:
            self.nodes = [NodeStore(part) for part in new]
        elif chain:  # autograd refuses writes in place
            pairs = zip(self.nodes, new, strict=True)
            self.nodes = [NodeStore(torch.cat([old.entries, part], dim=2)) for old, part in pairs]
        else:
            for store, part in zip(self.nodes, new, strict=True):
                store.append(part)
        return self.nodes[0].entries, self.nodes[1].entries

    def select(self, rows: Tensor) -> "KeyValueCache":
        keys, values = (part.index_select(0, rows) for part in self.source)
        return KeyValueCache((keys, values), [store.select(rows) for store in self.nodes])
