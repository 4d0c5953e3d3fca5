"""The base of every search: its fields are its settings, and calling it searches a batch."""

from typing import ClassVar

import torch
from pydantic import PositiveInt

from bleuprint.interface import Model, Source
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import DecodingSettings, SearchContext, Tree

_NO_CONTEXT = SearchContext()


class Search(DecodingSettings):
    beam_size: PositiveInt = 5
    """Hypotheses expanded per step, in the searches that keep several."""
    n_best: PositiveInt = 1
    """Outputs wanted for each source. Asking for more never changes the first."""
    batch_size: ClassVar[int] = 64
    """Sources that are usually searched together, so that a step has a few hundred rows."""

    def __call__(self, model: Model, source: Source, context: SearchContext = _NO_CONTEXT) -> list[Outcome]:
        with torch.no_grad():
            outcomes = self.explore(Tree(model, source, model.start(source), self, context))
        return [Outcome(outcome.hypotheses[: self.n_best], outcome.trace) for outcome in outcomes]

    def explore(self, tree: Tree) -> list[Outcome]:
        """Search a fresh tree, and return all that finished."""
        raise NotImplementedError
