"""Beam search with length normalization. B nodes per step and source.

An output scores log p(y|X) / |y|^λ. One that ends counts only if it ranks among its step's best B,
and takes no place in the beam. The search stops when B have ended.

With a margin (Freitag and Al-Onaizan 2017), the beam holds only the children within that many nats of
the step's best, and of the best output's score at their length. Where the model is sure, that is one.

Much of what is left goes to hypotheses that differ in an early word and then say the same. Recombination
(Zhang et al. 2018) drops a child if a likelier one has the same last two tokens.
"""

from typing import Self

from pydantic import NonNegativeFloat, model_validator
from torch import Tensor

from bleuprint.search.base import Search
from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import Tree


class Beam(Search):
    length_exponent: float = 1.0
    """λ. Higher values favour longer outputs."""
    early_stopping: bool = True
    """If false, go on while an open hypothesis scores above the B-th output, as transformers does by default."""
    margin: NonNegativeFloat | None = None
    """In nats. Hypotheses that are further behind the best are not expanded."""
    recombine: bool = False
    """Of a step's hypotheses that have the same last two tokens, expand only the likeliest."""

    @property
    def batch_size(self) -> int:
        return self.usual_batch_size * (1 if self.margin is None else 2)

    @model_validator(mode="after")
    def _has_room_for_outputs(self) -> Self:
        if self.n_best > self.beam_size:
            raise ValueError(
                f"{self.n_best} best outputs need a beam size of {self.n_best}, not {self.beam_size}"
            )
        return self

    def likelihood(self, nodes: Nodes) -> Tensor:
        return nodes.log_probs / nodes.lengths**self.length_exponent

    def is_done(self, tree: Tree, open_nodes: Nodes) -> Tensor:
        """[B], given the hypotheses to expand next, best first."""
        if self.early_stopping:
            enough = tree.finished_counts >= self.beam_size
            if tree.context.guides and enough.any():  # they lead poor hypotheses to their end early
                enough &= self.likelihood(open_nodes).amax(1) <= tree.finished_score(1)
        else:
            enough = self.likelihood(open_nodes).amax(1) <= tree.finished_score(self.beam_size)
        return enough | ~open_nodes.alive[:, 0]

    def narrowed(self, nodes: Nodes) -> Nodes:
        """For the models that compute empty places too."""
        return nodes if self.margin is None else nodes.trimmed()

    def explore(self, tree: Tree) -> list[Outcome]:
        size = self.beam_size
        beam = tree.root()
        while tree.searching:
            children = tree.children(beam, size + tree.context.end_tokens)
            if self.margin is not None:
                finished = tree.finished_score(1)[:, None] * children.lengths**self.length_exponent
                leading = tree.leading(children, children.log_probs).maximum(finished)
                children = children.without(children.log_probs < leading - self.margin)
            top = children.best(size, tree.priorities(children, children.log_probs))
            tree.finish(top, tree.terms(top, self.length_exponent))
            children = children.without(tree.is_final(children))
            if self.recombine:
                children = tree.recombined(children)
            beam = children.best(size, tree.priorities(children, children.log_probs))
            beam = self.narrowed(tree.admit(beam.select(tree.retire(self.is_done(tree, beam)))))
        return tree.outcomes()
