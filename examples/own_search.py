"""A search of your own: greedy decoding from each of the likeliest first tokens.

python examples/own_search.py MODEL TEXT
"""

import sys

import bleuprint
from bleuprint.search import Search, Tree


class FirstTokens(Search):
    def explore(self, tree: Tree):
        nodes = tree.children(tree.root(), self.beam_size)  # [sources, beam_size]
        while True:
            tree.finish(nodes, tree.terms(nodes, length_exponent=1))  # keeps those that have ended
            nodes = nodes.without(tree.is_final(nodes))
            nodes = nodes.select(tree.retire(~nodes.alive.any(1)))
            if not tree.searching:
                return tree.outcomes()
            nodes = tree.children(nodes, 1)


(translation,) = bleuprint.load(sys.argv[1]).translations(
    [sys.argv[2]], search=FirstTokens(beam_size=3), n_best=3
)
for output in translation.hypotheses:
    print(output.text)
