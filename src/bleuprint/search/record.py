"""What a tree remembers of every source that it has searched, also after that has left the batch."""

from typing import NamedTuple

import torch
from torch import Tensor

from bleuprint.interface import ROOT, Hypothesis
from bleuprint.search.outcome import EMPTY, Outcome, Trace, best_first

_FIRST_STEPS = 24  # that there is room for


class Finished(NamedTuple):
    parent: int
    token: int
    log_prob: float
    terms: dict[str, float]

    def score(self) -> float:
        return sum(self.terms.values())


class Record:
    def __init__(self, device: torch.device) -> None:
        self.finished: list[list[Finished]] = []
        self._blank = torch.tensor([ROOT, EMPTY, -1], device=device)
        self._nodes = self._blank.expand(0, 0, -1)  # [sources, capacity, 3]: parent, token and step
        self._most_nodes = 0  # a bound, which spares asking the device

    @property
    def parents(self) -> Tensor:
        return self._nodes[..., 0]

    @property
    def tokens(self) -> Tensor:
        return self._nodes[..., 1]

    def add_sources(self, count: int) -> Tensor:
        """Returns their rows."""
        first = len(self.finished)
        self.finished += [[] for _ in range(count)]
        self._nodes = torch.cat([self._nodes, self._blank.expand(count, self._nodes.shape[1], -1)])
        return torch.arange(first, first + count, device=self._blank.device)

    def add_nodes(self, rows: Tensor, firsts: Tensor, parents: Tensor, tokens: Tensor, steps: Tensor) -> None:
        """`parents` and `tokens` [B, N] are numbered from `firsts` [B], and were expanded at `steps` [B]."""
        width = parents.shape[1]
        if self._most_nodes + width > self._nodes.shape[1]:
            self._most_nodes = int(firsts.max())
        self._most_nodes += width
        if self._most_nodes > self._nodes.shape[1]:
            more = self._blank.expand(len(self._nodes), max(self._most_nodes, _FIRST_STEPS * width), -1)
            self._nodes = torch.cat([self._nodes, more], dim=1)
        numbers = firsts[:, None] + torch.arange(width, device=rows.device)
        self._nodes[rows[:, None], numbers] = torch.stack(
            [parents, tokens, steps[:, None].expand_as(tokens)], -1
        )

    def outcomes(self, end: int, ranked: bool) -> list[Outcome]:
        outcomes, nodes = [], self._nodes.cpu().numpy()
        for row, size, finished in zip(nodes, (nodes[..., 2] >= 0).sum(1), self.finished, strict=True):
            trace = Trace(*row[:size].T.tolist())
            hypotheses = [_hypothesis(entry, trace, end) for entry in finished]
            outcomes.append(Outcome(best_first(hypotheses) if ranked else hypotheses, trace))
        return outcomes


def _hypothesis(entry: Finished, trace: Trace, end: int) -> Hypothesis:
    cut = entry.token != end
    tokens = [trace.tokens[node] for node in trace.path(entry.parent)]
    if cut:
        tokens.append(entry.token)
    return Hypothesis(tuple(tokens), entry.score(), entry.log_prob, entry.terms, cut)
