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
from bleuprint.tokenization.tokenizer import Tokenizer

# Costs, in nats.
_UNUSED = 8.0
_UNUSED_OPTIONAL = 3.0  # a term's second occurrence, or a term inside a longer word
_OTHER_ENDING = 4.0
_BROKEN = 40.0  # ending without a term, or writing a forbidden one

_DEPTH_BANKS = 6  # tokens of a term that each open a bank, so that a term once begun can be finished
_TAIL = 16  # characters, beyond a term's own, in which a new token can change whether it counts as used


@dataclass
class _Spelling:
    """A node of the trie over the tokens of a term's targets."""

    depth: int = 0
    progress: float = 0.0
    children: dict[int, "_Spelling"] = field(default_factory=dict)


class _Demand(NamedTuple):
    term: Term
    costs: tuple[float, ...]
    """Of each occurrence."""
    required: bool
    spellings: _Spelling
    reach: int
    """How many characters at the end of a text may belong to a use of the term."""


class _Use(NamedTuple):
    whole: int = 0
    inflected: int = 0
    """The `whole` ones included."""
    spelling: _Spelling | None = None
    """How far the last tokens spell the term."""


class TermState(NamedTuple):
    demands: tuple[_Demand, ...]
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
        *probe, self._end = tokenizer.encode_targets(["a e 1 x)."])[0]
        # Any token that is text will do, and best one with no space before it.
        self._anchor = [token for token in probe if token != tokenizer.unknown][-1:] or [self._end + 2]
        self._text_of = lru_cache(1 << 17)(self._decode)
        self._demand = lru_cache(1 << 13)(self._compile)

    def start(self, occurrences: Sequence[Occurrence]) -> TermState:
        demands = (self._demand(occurrence) for occurrence in occurrences if occurrence.term.targets)
        possible = tuple(demand for demand in demands if demand.spellings.children)
        terms = tuple(occurrence.term for occurrence in occurrences if occurrence.required)
        return TermState(possible, (_Use(),) * len(possible), terms * any(term.forbidden for term in terms))

    def advance(self, state: TermState, token: int) -> TermState:
        if not state.demands and not state.forbidding:
            return state
        tokens = (*state.unfinished, token)
        added = self._text_of(tokens)
        unfinished = tokens if added.endswith("\ufffd") and len(tokens) < 4 else ()
        text = state.text if unfinished else state.text + added
        uses = tuple(
            _next_use(demand, use, token, text) for demand, use in zip(state.demands, state.uses, strict=True)
        )
        score, bank = _standing(state.demands, uses, ended=token == self._end)
        if state.forbidding:
            score -= _BROKEN * len(forbidden_in(text, state.forbidding))
        return TermState(state.demands, uses, state.forbidding, text, unfinished, score, bank)

    def proposals(self, states: Sequence[TermState]) -> Tensor:
        def next_tokens(state: TermState) -> list[int]:
            tokens: list[int] = []
            for demand, use in zip(state.demands, state.uses, strict=True):
                if use.spelling:
                    tokens += use.spelling.children
                elif use.inflected < len(demand.costs):
                    tokens += demand.spellings.children
            return tokens

        return pad(map(next_tokens, states), EMPTY)

    def advise(self, states: Sequence[TermState], tokens: Tensor, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        guided = torch.tensor([bool(state.demands or state.forbidding) for state in states])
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
            required = [use for demand, use in zip(*states[row][:2], strict=True) if demand.required]
            if not all(use.inflected for use in required):
                rewards[row].masked_fill_(~ending[row], -torch.inf)
                banks[row] = len(required) * (_DEPTH_BANKS + 1)

    def _compile(self, occurrence: Occurrence) -> _Demand:
        term = occurrence.term
        if (targets := tuple(filter(None, map(self._rewrite, term.targets)))) != term.targets:
            term = replace(term, targets=targets)
        root, hyphen = _Spelling(), self._encode("x-")
        for text in (text for target in term.targets for text in term.spellings(target)):
            after_hyphen = self._encode(f"x-{text}")  # the way to spell it with no space before it
            joined = after_hyphen[len(hyphen) :] if after_hyphen[: len(hyphen)] == hyphen else []
            for tokens in (self._encode(text), joined):
                written = self._text_of(tuple(tokens))
                if self._tokenizer.unknown not in tokens and term.whole.search(f"{written} word{written}"):
                    _insert(root, tokens)
        costs = (
            _UNUSED if occurrence.required else _UNUSED_OPTIONAL,
            *[_UNUSED_OPTIONAL] * (occurrence.times - 1),
        )
        return _Demand(term, costs, occurrence.required, root, max(map(len, targets), default=0) + _TAIL)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode_targets([text])[0][:-1]

    def _decode(self, tokens: tuple[int, ...]) -> str:
        """With the spaces around them, which decoding drops at the edges of a text."""
        if tokens == (self._end,):
            return ""
        decode, anchor = self._tokenizer.decode, self._anchor
        before = decode(anchor)
        after = decode(anchor * 2).removeprefix(before)
        return decode([*anchor, *tokens, *anchor]).removeprefix(before).removesuffix(after)


def _insert(node: _Spelling, tokens: Sequence[int]) -> None:
    for depth, token in enumerate(tokens, start=1):
        node = node.children.setdefault(token, _Spelling(depth))
        node.progress = max(node.progress, depth / len(tokens))


def _next_use(demand: _Demand, use: _Use, token: int, text: str) -> _Use:
    whole, inflected, spelling = use
    tail = text[-demand.reach :].casefold()
    if any(stem in tail for stem in demand.term.stems):
        whole, inflected = len(demand.term.whole.findall(text)), len(demand.term.inflected.findall(text))
    spelling = (spelling and spelling.children.get(token)) or (
        demand.spellings.children.get(token) if inflected < len(demand.costs) else None
    )
    return _Use(whole, inflected, spelling if spelling and spelling.children and whole <= use.whole else None)


def _standing(demands: Sequence[_Demand], uses: Sequence[_Use], ended: bool) -> tuple[float, int]:
    """The guide's term for a hypothesis, and its bank: the terms that it has used, and how far it spells one."""
    score, used, repaid, depth = 0.0, 0, 0.0, 0
    for demand, (whole, inflected, spelling) in zip(demands, uses, strict=True):
        owed = demand.costs[inflected:]
        score -= sum(owed) + _OTHER_ENDING * (inflected > 0 and not whole and demand.required)
        if spelling and owed:
            repaid = max(repaid, owed[0] * spelling.progress)
        if demand.required and inflected:
            used += 1
        elif demand.required:
            score -= _BROKEN * ended
            depth = max(depth, spelling.depth if spelling else 0)
    return score + repaid, used * (_DEPTH_BANKS + 1) + min(depth, _DEPTH_BANKS)
