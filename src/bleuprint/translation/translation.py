"""What a user gets back for one text or photo."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from bleuprint.checks import Finding, damaged_words
from bleuprint.glossary.verdict import TermUse
from bleuprint.memory.difference import difference
from bleuprint.memory.retrieval import Match
from bleuprint.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:  # it imports torch
    from bleuprint.search.outcome import Outcome

_PUBLIC_FIELDS = ("text", "score", "log_prob", "terms", "cut")
_MATCH_FIELDS = ("source", "target", "similarity", "kind")


@dataclass(frozen=True)
class PartOutput:
    """What the model wrote for one part, before the text steps put it back."""

    source: str
    text: str
    tokens: tuple[int, ...]
    """Without the end token."""
    log_prob: float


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
    parts: tuple[PartOutput, ...] = field(default=(), repr=False)
    """Those that were searched."""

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
            parts=tuple(output for part in parts for output in part.parts),
        )


def candidates_of(
    source: str, outcome: "Outcome", tokenizer: Tokenizer, unreadable: bool = False
) -> list[Candidate]:
    """A search's hypotheses as text. An `unreadable` source has characters that the tokenizer lacks."""
    recovered, candidates = tuple(outcome.trace.recoveries().values()), []
    for found in outcome.hypotheses:
        damaged = damaged_words(tokenizer, found.tokens)
        raised = {"cut": found.cut, "lost_characters": bool(damaged), "unknown_characters": unreadable}
        flags = frozenset(flag for flag in raised if raised[flag])
        text = tokenizer.decode(found.tokens)
        parts = (PartOutput(source, text, found.tokens, found.log_prob),)
        candidates.append(
            Candidate(text, found.score, found.log_prob, found.terms, flags, damaged, recovered, parts=parts)
        )
    return candidates


@dataclass(frozen=True)
class SentenceMatch:
    source: str
    """A sentence of a longer text."""
    match: Match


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
    sentences: tuple[SentenceMatch, ...] = ()
    """For a text of several sentences: the nearest pair of each that has one."""
    confidence: float = 0.0
    """The chance that it needs no edit."""
    calibrated: bool = False
    """Whether that was fitted on this model's held-out data, and does not rest on defaults."""
    evidence: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)
    """What it was computed from."""

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    @property
    def recovered(self) -> list[int]:
        return list(self.hypotheses[0].recovered)

    @property
    def origin(self) -> Literal["exact", "adapted", "close", "model"]:
        """The kind of its match, unless that is too far to matter."""
        match = self.match
        return match.kind if match and (match.kind != "close" or match.is_near) else "model"

    @property
    def differing(self) -> tuple[str, ...]:
        """The runs of words in the source that its match's source lacks."""
        return difference(self.source, self.match.source).new if self.match else ()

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
            "confidence": round(self.confidence, 3),
            "calibrated": self.calibrated,
            "origin": self.origin,
            "differing": list(self.differing),
            "recovered": self.recovered,
            "flags": sorted(self.flags),
            "findings": [{"kind": finding.kind, "message": finding.message} for finding in self.findings],
            "match": self.match and {name: getattr(self.match, name) for name in _MATCH_FIELDS},
            "glossary": [asdict(term) | {"targets": list(term.targets)} for term in self.glossary],
        }
