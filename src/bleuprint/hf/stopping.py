"""When a hypothesis ends, and when the search does, by the rules of transformers' beam search."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import StoppingCriteriaList

from bleuprint.search import Sqd
from bleuprint.search.nodes import Nodes
from bleuprint.search.tree import Tree


@dataclass(frozen=True)
class StoppingRule:
    """Finishes a hypothesis at any of the `ends`, or where the `criteria` say so."""

    criteria: StoppingCriteriaList
    ends: Tensor
    prompts: Tensor  # [B, P]

    def __call__(self, nodes: Nodes, tree: Tree) -> Tensor:
        stopped = torch.isin(nodes.tokens, self.ends)
        if self.criteria:
            prefixes, live = tree.prefixes(nodes), tree.live(nodes)
            for length in nodes.lengths[live].unique().tolist():
                here = live & (nodes.lengths == length)
                prompts = self.prompts[tree.rows[here.nonzero()[:, 0]]]
                stopped[here] |= self.criteria(torch.cat([prompts, prefixes[here][:, -length:]], dim=1), None)
        return stopped


class NeverEarly(Sqd):
    """`early_stopping="never"`: go on while an open hypothesis could win by growing to the limit at no cost."""

    def is_done(self, tree: Tree, open_nodes: Nodes) -> Tensor:
        if self.length_exponent > 0:
            open_nodes = open_nodes._replace(lengths=tree.limits[:, None].expand_as(open_nodes.lengths))
        return super().is_done(tree, open_nodes)


class GenerateTree(Tree):
    """A source is done when a step's best all end, as at the length limit. The queue would still have older ones."""

    def finish(self, nodes: Nodes, terms: Mapping[str, Tensor]) -> None:
        before = self.finished_counts.clone()
        super().finish(nodes, terms)
        self._all_ended = self.finished_counts - before == nodes.tokens.shape[1]
        if isinstance(self.settings, NeverEarly):
            self._all_ended &= self.steps >= self.limits

    def retire(self, done: Tensor) -> Tensor | slice:
        return super().retire(done | self._all_ended)
