"""A tree whose next tokens are proposed and rescored by guides.

`Nodes.log_probs` holds the model's log-probability plus the guides' terms, so every search ranks by
the sum and needs to know nothing else. The terms are told apart again when a hypothesis finishes.

Hypotheses that have met different numbers of a guide's demands cannot be compared by score alone.
The best of each such bank is expanded first, as in Post and Vilar 2018.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.interface import ROOT, Model, Source, State
from bleuprint.losses.log_probs import top_k
from bleuprint.search.nodes import Nodes, ranks_among
from bleuprint.search.outcome import EMPTY, Outcome
from bleuprint.search.tokens.output import with_proposals
from bleuprint.search.tree import DecodingSettings, SearchContext, Tree

_MAX_CHILDREN = 32  # of one node, since a guide may do Python work for each
_MORE_STEPS = 8  # that room is made for at once
_PATIENCE = 0.2  # in units of the score, usually nats a token
_VISIBLE_REWARD = 0.5  # nats; a token that gained less is not marked in the trace


class GuidedTree(Tree):
    def __init__(
        self, model: Model, source: Source, state: State, settings: DecodingSettings, context: SearchContext
    ) -> None:
        super().__init__(model, source, state, settings, context)
        if self._constraints:  # they see the whole vocabulary, and the guides' proposals must stay in it
            self._output = replace(self._output, shortlist=None)
        self._guides = list(context.guides)
        # By a source's row and then by node: the guides' states, and the guide that favoured its token.
        self._states = defaultdict[int, dict[int, tuple[Any, ...]]](dict)
        self._favoured = defaultdict[int, dict[int, str]](dict)
        # For each source in the batch, node and child: its token; each guide's term so far, and then its bank.
        # In front stands the root's parent.
        self._child_tokens = self.rows.new_empty(len(self.rows), 1, 0)
        self._child_values = self._child_tokens.new_empty(len(self.rows), 1, 0, len(self._guides) + 1).float()

    def expand(self, nodes: Nodes) -> Tensor:
        """Only the likeliest few tokens and the guides' proposals can follow."""
        self._feed(nodes)
        log_probs, tokens = self._top_tokens(nodes, _MAX_CHILDREN)
        dense = log_probs.new_full((*tokens.shape[:2], int(tokens.max()) + 1), -torch.inf)
        return dense.scatter_reduce_(-1, tokens, log_probs, "amax")

    def terms(self, nodes: Nodes, length_exponent: float = 0) -> dict[str, Tensor]:
        rewards = self._values(nodes)[..., :-1]
        terms = {"likelihood": nodes.log_probs - rewards.sum(-1)}
        terms |= {guide.name: rewards[..., number] for number, guide in enumerate(self._guides)}
        return {name: term / nodes.lengths**length_exponent for name, term in terms.items()}

    def priorities(self, nodes: Nodes, scores: Tensor) -> Tensor:
        return _leaders_first(scores, self._values(nodes)[..., -1].long())

    def leading(self, nodes: Nodes, scores: Tensor) -> Tensor:
        banks = self._values(nodes)[..., -1].long()
        return _best_of_each_bank(scores, banks)

    def finish(self, nodes: Nodes, terms: Mapping[str, Tensor]) -> None:
        super().finish(nodes._replace(log_probs=self.terms(nodes)["likelihood"]), terms)

    def finished_score(self, rank: int) -> Tensor:
        """Where there are banks, the mark to beat is the best output, or a little less while there are few.

        Low banks take places in the beam and seldom end well, so waiting for more outputs finds only babble.
        """
        banked = self._child_values[..., -1].flatten(1).any(1)
        best = super().finished_score(1) - _PATIENCE * (self.finished_counts < rank)
        return torch.where(banked, best, super().finished_score(rank))

    def retire(self, done: Tensor) -> Tensor | slice:
        kept = super().retire(done)
        self._child_tokens, self._child_values = self._child_tokens[kept], self._child_values[kept]
        for row in self._states.keys() - self.rows.tolist():
            del self._states[row]
        return kept

    def admit(self, nodes: Nodes) -> Nodes:
        nodes = super().admit(nodes)
        if newcomers := len(self.rows) - len(self._child_tokens):
            self._child_tokens = F.pad(self._child_tokens, (0, 0, 0, 0, 0, newcomers), value=EMPTY)
            self._child_values = F.pad(self._child_values, (0, 0, 0, 0, 0, 0, 0, newcomers))
        return nodes

    def outcomes(self, ranked: bool = True) -> list[Outcome]:
        return [
            replace(outcome, trace=replace(outcome.trace, guided=self._favoured[row]))
            for row, outcome in enumerate(super().outcomes(ranked))
        ]

    def _top_tokens(self, nodes: Nodes, count: int) -> tuple[Tensor, Tensor]:
        count, live = min(count, _MAX_CHILDREN), self.live(nodes)
        states = self._advance(nodes, live)
        proposals = [guide.proposals(of_guide) for guide, of_guide in zip(self._guides, states, strict=True)]
        log_probs, tokens = self._candidates(nodes, live, torch.cat(proposals, 1), count + 1)
        values = torch.zeros(*tokens.shape, len(self._guides) + 1)
        for number, guide in enumerate(self._guides):
            if number:  # a later guide sees only its proposals and what is still in the running
                proposed = (tokens[..., None] == torch.cat(proposals[number:], 1)[:, None]).any(-1)
                kept = proposed.scatter_(1, top_k(log_probs, count + 1)[1], True)
                log_probs = log_probs.masked_fill(~kept, -torch.inf)
            values[..., number], banks = guide.advise(states[number], tokens, log_probs)
            log_probs = log_probs + values[..., number]
            values[..., -1] += banks

        best = _leaders_first(log_probs, values[..., -1].long()).topk(count).indices
        chosen = (
            log_probs.gather(1, best),
            tokens.gather(1, best),
            values[torch.arange(len(best))[:, None], best],
        )
        places = ranks_among(live)
        log_probs, tokens, values = (tensor.to(live.device)[places] for tensor in chosen)
        values[..., :-1] += self._values(nodes)[:, :, None, :-1]
        values[~live] = 0  # an empty place has borrowed another's, perhaps of another source
        self._remember(tokens.masked_fill(log_probs == -torch.inf, EMPTY), values)
        return log_probs, tokens.clamp(min=0)

    def _recombination_keys(self, nodes: Nodes) -> list[Tensor]:
        return [self._values(nodes)[..., -1].long(), *super()._recombination_keys(nodes)]

    def _advance(self, nodes: Nodes, live: Tensor) -> list[tuple[Any, ...]]:
        """For each guide, its state at each of the `live` ones among the nodes just fed."""
        rows, places = live.nonzero(as_tuple=True)
        numbers = places + self._batch.sizes[rows] - live.shape[1]
        parents = nodes._replace(
            parents=self._record.parents[self.rows[:, None], nodes.parents.clamp(min=0) * live],
            tokens=self._record.tokens[self.rows[:, None], nodes.parents.clamp(min=0) * live],
        )
        rewards, favouring = (self._values(nodes) - self._values(parents))[live][:, :-1].max(-1)
        favouring.masked_fill_(rewards <= _VISIBLE_REWARD, -1)
        fields = (self.rows[rows], numbers, nodes.parents[live], nodes.tokens[live], favouring)
        found = []
        for row, node, parent, token, guide in zip(*(values.tolist() for values in fields), strict=True):
            if parent == ROOT:
                states = tuple(first[row] for first in self.context.guides.values())
            else:
                pairs = zip(self._guides, self._states[row][parent], strict=True)
                states = tuple(own.advance(state, token) for own, state in pairs)
            if guide >= 0:
                self._favoured[row][node] = self._guides[guide].name
            self._states[row][node] = states
            found.append(states)
        return list(zip(*found, strict=True))

    def _candidates(self, nodes: Nodes, live: Tensor, proposals: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids [R, C] of the likeliest and the proposed tokens, on the CPU.

        Each row is sorted by id. Padding and repeats have a log-probability of minus infinity.
        """
        proposals = F.pad(
            proposals.to(live.device), (0, count), value=EMPTY
        )  # in case the vocabulary is small
        if self._constraints:
            found = with_proposals(self._next_log_probs(nodes)[live], proposals, count, normalized=True)
        else:
            found = self._output.top(*self._rows_of(live), count, proposals)
        log_probs, tokens = (part.cpu() for part in found)
        tokens, order = tokens.sort(stable=True)
        log_probs = log_probs.gather(1, order)
        too_short = self._may_not_end(log_probs, nodes.lengths[live].cpu()[:, None])
        dropped = (tokens == EMPTY) | ((tokens == self.model.tokens.end) & too_short)
        dropped[:, 1:] |= tokens[:, 1:] == tokens[:, :-1]
        return log_probs.masked_fill_(dropped, -torch.inf), tokens

    def _remember(self, tokens: Tensor, values: Tensor) -> None:
        """The children [B, N, K] of the nodes just fed."""
        if self.step == 1:
            self._child_tokens = torch.full_like(tokens[:, :1], EMPTY)
            self._child_values = torch.zeros_like(values[:, :1])
        width, sizes = tokens.shape[1], self._batch.sizes
        if (lacking := 1 + int(sizes.max()) - self._child_tokens.shape[1]) > 0:
            more = lacking + _MORE_STEPS * width
            self._child_tokens = F.pad(self._child_tokens, (0, 0, 0, more), value=EMPTY)
            self._child_values = F.pad(self._child_values, (0, 0, 0, 0, 0, more))
        rows = torch.arange(len(sizes), device=sizes.device)[:, None]
        places = sizes[:, None] + torch.arange(-width, 0, device=sizes.device) - ROOT
        self._child_tokens[rows, places], self._child_values[rows, places] = tokens, values

    def _values(self, nodes: Nodes) -> Tensor:
        """[B, N, G + 1]: each guide's term for the whole hypothesis, and its bank."""
        rows = torch.arange(len(self.rows), device=self.rows.device)[:, None]
        # An empty place may name any parent.
        places = rows, (nodes.parents - ROOT).clamp(max=self._child_tokens.shape[1] - 1)
        is_child = self._child_tokens[places] == nodes.tokens[..., None]
        return torch.where(is_child[..., None], self._child_values[places], 0).sum(2)


def _leaders_first(scores: Tensor, banks: Tensor) -> Tensor:
    """Priorities [B, N]: first the best of each bank, then the rest, both in the order of `scores`."""
    if not banks.any():
        return scores
    leads = scores == _best_of_each_bank(scores, banks)
    priorities = scores.argsort(stable=True).argsort() + scores.shape[1] * leads
    return torch.where(scores > -torch.inf, priorities, -torch.inf)


def _best_of_each_bank(scores: Tensor, banks: Tensor) -> Tensor:
    """[B, N]: the highest score in each one's bank."""
    best = scores.new_full((len(scores), int(banks.max()) + 1), -torch.inf)
    return best.scatter_reduce_(1, banks, scores, "amax").gather(1, banks)
