"""A caller's logits processors, as a constraint on a search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import EMPTY
from bleuprint.search.tree import Tree


@dataclass(frozen=True)
class ProcessorConstraint:
    """Processors read a prefix's length from its shape, and its source from its row.

    So they are called once per depth, on unpadded prefixes, with `beams` rows for every source of
    the batch as it began. Rows that hold no node of that depth get a filler, and are ignored.
    """

    processors: Callable[[Tensor, Tensor], Tensor]
    prompts: Tensor  # [B, P]
    beams: int
    padding: int

    def __call__(self, log_probs: Tensor, nodes: Nodes, tree: Tree) -> Tensor:
        allowed = log_probs.clone()
        for here, rows, ids in self._by_depth(nodes, tree):
            scores = log_probs.new_zeros(len(ids), log_probs.shape[-1]).index_copy_(0, rows, log_probs[here])
            allowed[here] = self.processors(ids, scores)[rows]
        return allowed

    def _by_depth(self, nodes: Nodes, tree: Tree) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Which nodes [B, N] have the depth, their rows, and the ids [sources × beams, P + depth]."""
        prefixes, live = tree.prefixes(nodes), tree.live(nodes)
        longest = prefixes.shape[-1]
        places = torch.arange(longest, device=live.device)
        from_the_left = prefixes.gather(-1, (places - nodes.lengths[..., None]) % max(longest, 1))
        # The filler is the source's own longest prefix, as far as it goes, and then padding.
        deepest = nodes.lengths.masked_fill(~live, -1).argmax(1)
        fillers = prefixes.new_full((len(self.prompts), longest), EMPTY)
        fillers[tree.rows] = from_the_left[torch.arange(len(live), device=live.device), deepest]
        fillers.masked_fill_(fillers == EMPTY, self.padding)
        layout = tree.rows[:, None] * self.beams + torch.arange(live.shape[1], device=live.device)
        for depth in nodes.lengths[live].unique().tolist():
            here = live & (nodes.lengths == depth)
            ids = torch.cat([self.prompts, fillers[:, :depth]], dim=1).repeat_interleave(self.beams, dim=0)
            ids[layout[here], self.prompts.shape[1] :] = from_the_left[here][:, :depth]
            yield here, layout[here], ids
