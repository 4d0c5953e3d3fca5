"""The guide that brings a glossary's terms into an output, and keeps forbidden ones out.

A hypothesis owes a cost for each term that it has yet to use, and is repaid as it spells one. So
the model chooses where a term goes, and an output that uses all has the model's own score. Terms
are proposed as tokens and recognized as text, so any tokenization, ending or compound counts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from bleuprint.glossary.glossary import Occurrence, forbidden_in
from bleuprint.glossary.terms import Term
from bleuprint.interface import pad
from bleuprint.search.outcome import EMPTY
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.tokenization.tokenizer import Tokenizer

# Costs, in nats.
_UNUSED = 8.0
_UNUSED_AGAIN = 3.0  # for each further occurrence, where a pronoun may do
_BROKEN = 40.0  # ending without a term, or writing a forbidden one

_DEPTH_BANKS = 6  # tokens of a term that each open a bank, so that a term once begun can be finished


@dataclass
class _Spelling:
    """A node of the trie over the tokens of a term's targets."""

    depth: int = 0
    progress: float = 0.0
    children: dict[int, "_Spelling"] = field(default_factory=dict)


class TermConstraint(NamedTuple):
    term: Term
    costs: tuple[float, ...]
    """Of each occurrence."""
    spellings: _Spelling


class _Use(NamedTuple):
    times: int = 0
    spelling: _Spelling | None = None
    """How far the last tokens spell the term."""


class TermState(NamedTuple):
    constraints: tuple[TermConstraint, ...]
    uses: tuple[_Use, ...]
    forbidding: tuple[Term, ...]
    """The source's terms, if any of them forbids something."""
    text: str = ""
    unfinished: tuple[int, ...] = ()
    """Tokens that hold only some of a character's bytes."""
    score: float = 0.0
    bank: int = 0


class GlossaryGuide:
    name = "glossary"

    def __init__(self, tokenizer: Tokenizer, rewrite: Callable[[str], str] = str) -> None:
        """`rewrite` is what the model's training targets went through, such as lower-casing."""
        self._tokenizer, self._rewrite = tokenizer, rewrite
        texts = TokenTexts(tokenizer)
        self._text_of, self._encode, self._end = texts.of, texts.encode, texts.end
        self._constraint = lru_cache(1 << 13)(self._compile)

    def start(self, occurrences: Sequence[Occurrence]) -> TermState:
        wanted = (self._constraint(term, len(places)) for term, places, _ in occurrences if places)
        possible = tuple(constraint for constraint in wanted if constraint.spellings.children)
        terms = tuple(occurrence.term for occurrence in occurrences)
        forbidding = terms if any(term.forbidden for term in terms) else ()
        return TermState(possible, (_Use(),) * len(possible), forbidding)

    def advance(self, state: TermState, token: int) -> TermState:
        if not state.constraints and not state.forbidding:
            return state
        tokens = (*state.unfinished, token)
        added = self._text_of(tokens)
        unfinished = tokens if added.endswith("\ufffd") and len(tokens) < 4 else ()
        text = state.text if unfinished else state.text + added
        uses = tuple(
            _next_use(constraint, use, token, text)
            for constraint, use in zip(state.constraints, state.uses, strict=True)
        )
        score, bank = _standing(state.constraints, uses, ended=token == self._end)
        if state.forbidding:
            score -= _BROKEN * len(forbidden_in(text, state.forbidding))
        return TermState(state.constraints, uses, state.forbidding, text, unfinished, score, bank)

    def proposals(self, states: Sequence[TermState]) -> Tensor:
        def next_tokens(state: TermState) -> list[int]:
            tokens: list[int] = []
            for constraint, use in zip(state.constraints, state.uses, strict=True):
                if use.spelling:
                    tokens += use.spelling.children
                elif use.times < len(constraint.costs):
                    tokens += constraint.spellings.children
            return tokens

        return pad(map(next_tokens, states), EMPTY)

    def advise(self, states: Sequence[TermState], tokens: Tensor, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        guided = torch.tensor([bool(state.constraints or state.forbidding) for state in states])
        wanted = guided[:, None] & (log_probs > -torch.inf)
        parents = [states[row] for row in wanted.nonzero()[:, 0].tolist()]
        children = list(map(self.advance, parents, tokens[wanted].tolist()))
        rewards, banks = torch.zeros_like(log_probs), torch.zeros_like(tokens)
        gains = [child.score - parent.score for parent, child in zip(parents, children, strict=True)]
        rewards[wanted], banks[wanted] = (
            rewards.new_tensor(gains),
            banks.new_tensor([child.bank for child in children]),
        )
        self._stop_overruns(states, tokens, log_probs, rewards, banks)
        return rewards, banks

    def _stop_overruns(
        self, states: Sequence[TermState], tokens: Tensor, log_probs: Tensor, rewards: Tensor, banks: Tensor
    ) -> None:
        """A hypothesis that the model has completed without a term can only end, and leads no bank.

        If it went on, it would append the term, or say the sentence again to make room for it.
        """
        ending = tokens == self._end
        for row in ending.gather(1, log_probs.argmax(1, keepdim=True)).nonzero()[:, 0].tolist():
            if not all(use.times for use in states[row].uses):
                rewards[row].masked_fill_(~ending[row], -torch.inf)
                banks[row] = len(states[row].uses) * (_DEPTH_BANKS + 1)

    def _compile(self, term: Term, times: int) -> TermConstraint:
        if (targets := tuple(filter(None, map(self._rewrite, term.targets)))) != term.targets:
            term = replace(term, targets=targets)
        root = _Spelling()
        for text in (text for target in term.targets for text in term.spellings(target)):
            for tokens in (self._encode(text), self._encode(text, is_joined=True)):
                written = self._text_of(tuple(tokens))
                if self._tokenizer.unknown not in tokens and term.used.search(f"{written} word{written}"):
                    _insert(root, tokens)
        return TermConstraint(term, (_UNUSED, *[_UNUSED_AGAIN] * (times - 1)), root)


def _insert(node: _Spelling, tokens: Sequence[int]) -> None:
    for depth, token in enumerate(tokens, start=1):
        node = node.children.setdefault(token, _Spelling(depth))
        node.progress = max(node.progress, depth / len(tokens))


def _next_use(constraint: TermConstraint, use: _Use, token: int, text: str) -> _Use:
    times = len(constraint.term.used.findall(text))
    spelling = use.spelling and use.spelling.children.get(token)
    if not spelling and times < len(constraint.costs):
        spelling = constraint.spellings.children.get(token)
    return _Use(times, spelling if spelling and spelling.children and times <= use.times else None)


def _standing(constraints: Sequence[TermConstraint], uses: Sequence[_Use], ended: bool) -> tuple[float, int]:
    """The guide's term for a hypothesis, and its bank: the terms that it has used, and how far it spells one."""
    score, used, repaid, depth = 0.0, 0, 0.0, 0
    for constraint, (times, spelling) in zip(constraints, uses, strict=True):
        owed = constraint.costs[times:]
        score -= sum(owed)
        if spelling and owed:
            repaid = max(repaid, owed[0] * spelling.progress)
        if times:
            used += 1
        else:
            score -= _BROKEN * ended
            depth = max(depth, spelling.depth if spelling else 0)
    return score + repaid, used * (_DEPTH_BANKS + 1) + min(depth, _DEPTH_BANKS)
