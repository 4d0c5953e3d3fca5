"""Greedy decoding: the likeliest token at each step. One node per step and source."""

from bleuprint.search.base import Search
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import Tree


class Greedy(Search):
    usual_batch_size = 256

    @property
    def width(self) -> int:
        return 1

    def explore(self, tree: Tree) -> list[Outcome]:
        node = tree.root()
        while tree.searching:
            node = tree.children(node, 1)
            tree.finish(node, tree.terms(node))
            node = tree.admit(node.select(tree.retire(tree.is_final(node)[:, 0])))
        return tree.outcomes()
