"""What a user gets back for one text or photo."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bleuprint.checks import Finding, damaged_words
from bleuprint.memory.retrieval import Match
from bleuprint.search.outcome import Outcome
from bleuprint.tokenization.tokenizer import Tokenizer

_PUBLIC_FIELDS = ("text", "score", "log_prob", "terms", "cut")


@dataclass(frozen=True)
class Candidate:
    """An output that may become the translation: a hypothesis of the search, or a target from the memory."""

    text: str
    score: float = 0.0
    """The sum of `terms`. For a text that was split, these three are sums over its parts."""
    log_prob: float = 0.0
    terms: Mapping[str, float] = field(default_factory=dict)
    flags: frozenset[str] = frozenset()
    """What happened on its way that its text cannot show. The checks turn some of them into findings."""
    damaged: tuple[str, ...] = ()
    """Words in which the model wrote its unknown token."""
    recovered: tuple[int, ...] = ()
    """For each hypothesis that its search passed over and came back to: how many steps later."""
    match: Match | None = None
    """The stored pair that it is, or that it was adapted from."""

    @property
    def cut(self) -> bool:
        """It reached the length limit without ending."""
        return "cut" in self.flags

    @classmethod
    def joined(cls, text: str, parts: Sequence["Candidate"], flags: frozenset[str]) -> "Candidate":
        names = dict.fromkeys(name for part in parts for name in part.terms)
        return cls(
            text,
            sum((part.score for part in parts), 0.0),
            sum((part.log_prob for part in parts), 0.0),
            {name: sum(part.terms.get(name, 0.0) for part in parts) for name in names},
            flags.union(*(part.flags for part in parts)),
            tuple(word for part in parts for word in part.damaged),
            tuple(steps for part in parts for steps in part.recovered),
        )


def candidates_of(outcome: Outcome, tokenizer: Tokenizer, unreadable: bool = False) -> list[Candidate]:
    """A search's hypotheses as text. An `unreadable` source has characters that the tokenizer lacks."""
    recovered, candidates = tuple(outcome.trace.recoveries().values()), []
    for found in outcome.hypotheses:
        damaged = damaged_words(tokenizer, found.tokens)
        raised = {"cut": found.cut, "lost_characters": bool(damaged), "unknown_characters": unreadable}
        flags = frozenset(flag for flag in raised if raised[flag])
        text = tokenizer.decode(found.tokens)
        candidates.append(
            Candidate(text, found.score, found.log_prob, found.terms, flags, damaged, recovered)
        )
    return candidates


@dataclass(frozen=True)
class TermUse:
    source: str
    targets: tuple[str, ...]
    used: bool


@dataclass(frozen=True)
class Translation:
    source: str
    hypotheses: Sequence[Candidate]
    """The chosen one, and then the others, best first."""
    findings: tuple[Finding, ...] = ()
    """What is wrong with the chosen one, as far as a program can tell."""
    match: Match | None = None
    """The memory's nearest pair."""
    glossary: tuple[TermUse, ...] = ()
    """The glossary's terms in the source."""

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    @property
    def recovered(self) -> list[int]:
        return list(self.hypotheses[0].recovered)

    @property
    def flags(self) -> frozenset[str]:
        chosen = self.hypotheses[0]
        if chosen.match is not None:
            return chosen.flags | {"match"}
        if chosen.terms and chosen.text.strip() == self.source.strip():  # only a search gives terms
            return chosen.flags | {"unchanged"}
        return chosen.flags

    def as_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "source": self.source,
            "hypotheses": [{name: getattr(one, name) for name in _PUBLIC_FIELDS} for one in self.hypotheses],
            "recovered": self.recovered,
            "flags": sorted(self.flags),
            "findings": [{"kind": finding.kind, "message": finding.message} for finding in self.findings],
            "match": self.match and asdict(self.match),
            "glossary": [asdict(term) | {"targets": list(term.targets)} for term in self.glossary],
        }
