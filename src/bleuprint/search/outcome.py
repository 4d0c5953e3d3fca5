"""What a search returns for one source: its hypotheses, and the trace of the search."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bleuprint.interface import ROOT, Hypothesis

EMPTY = -1
"""The token of a node that held no hypothesis."""


@dataclass(frozen=True)
class Trace:
    """Every node that was expanded, in order. Node 0 is the empty hypothesis."""

    parents: list[int]
    tokens: list[int]
    steps: list[int]
    guided: Mapping[int, str] = field(default_factory=dict)
    """The nodes whose token a guide favoured, each with that guide's name."""

    @property
    def work(self) -> int:
        """Nodes that held a hypothesis."""
        return len(self.tokens) - self.tokens.count(EMPTY)

    def path(self, node: int) -> list[int]:
        """The nodes from the first generated token down to `node`."""
        nodes = []
        while self.parents[node] != ROOT:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def recoveries(self) -> dict[int, int]:
        """The nodes that were passed over and expanded later, each with how many steps later."""
        waits = {
            node: self.steps[node] - self.steps[parent] - 1
            for node, parent in enumerate(self.parents)
            if parent != ROOT and self.tokens[node] != EMPTY
        }
        return {node: wait for node, wait in waits.items() if wait > 0}


@dataclass(frozen=True)
class Outcome:
    hypotheses: list[Hypothesis]
    """Best first; samples in the order drawn."""
    trace: Trace


def best_first(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Those that ended come before those that were cut, which may be loops with a fine score."""
    return sorted(hypotheses, key=lambda hypothesis: (hypothesis.cut, -hypothesis.score))
