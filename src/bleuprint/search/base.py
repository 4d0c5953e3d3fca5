"""The base of every search: its fields are its settings, and calling it searches a batch."""

from typing import Annotated, ClassVar, Self

import torch
from pydantic import Field

from bleuprint.errors import BleuprintError
from bleuprint.interface import Model, Source, State
from bleuprint.search.guided import GuidedTree
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import DecodingSettings, SearchContext, Tree

Width = Annotated[int, Field(gt=0, le=1000)]
"""A number of hypotheses for one source."""

MAX_NODES = 300_000
"""Hypotheses times their length, in one batch. The model keeps keys and values for every node."""

_MAX_STEP_ROWS = 2048  # each may need a distribution over the vocabulary
_NO_CONTEXT = SearchContext()
_PRUNING = {"margin", "recombine", "shortlist"}


class Search(DecodingSettings):
    beam_size: Width = 5
    """Hypotheses expanded per step, in the searches that keep several."""
    n_best: Width = 1
    """Outputs wanted for each source. Asking for more never changes the first."""
    usual_batch_size: ClassVar[int] = 64

    @property
    def batch_size(self) -> int:
        """Sources that are usually searched together, so that a step has a few hundred rows."""
        return self.usual_batch_size

    @property
    def width(self) -> int:
        """Nodes expanded per step and source."""
        return self.beam_size

    def without_pruning(self) -> Self:
        """With no margin, recombination or shortlist."""
        return self.parse({name: getattr(self, name) for name in self.model_fields_set - _PRUNING})

    def max_batch_size(self, source_length: int) -> int:
        """The most sources of this length that may be searched together."""
        steps = int(self.length_limits(torch.tensor(source_length)))
        return max(1, min(_MAX_STEP_ROWS, MAX_NODES // steps) // self.width)

    def __call__(self, model: Model, source: Source, context: SearchContext = _NO_CONTEXT) -> list[Outcome]:
        with torch.no_grad():
            outcomes = self.explore(self.new_tree(model, source, model.start(source), context))
        return [Outcome(outcome.hypotheses[: self.n_best], outcome.trace) for outcome in outcomes]

    def new_tree(self, model: Model, source: Source, state: State, context: SearchContext) -> Tree:
        tree = (GuidedTree if context.guides else Tree)(model, source, state, self, context)
        if self.width * (steps := int(tree.limits.max())) > MAX_NODES:
            raise BleuprintError(
                f"{self.width:,} hypotheses of up to {steps:,} tokens pass the limit of {MAX_NODES:,} tokens"
                " for one source; lower max_length, or beam_size, n_best or samples"
            )
        return tree

    def explore(self, tree: Tree) -> list[Outcome]:
        """Search a fresh tree, and return all that finished."""
        raise NotImplementedError
