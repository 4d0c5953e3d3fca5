"""What a user gets back for one line or photo."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bleuprint.interface import Detokenize
from bleuprint.search.outcome import Outcome


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float = 0.0
    """The sum of `terms`. For a line that was split, these three are sums over its pieces."""
    log_prob: float = 0.0
    terms: Mapping[str, float] = field(default_factory=dict)
    cut: bool = False
    """It reached the length limit without ending."""

    @classmethod
    def joined(cls, text: str, pieces: Sequence["Candidate"]) -> "Candidate":
        names = dict.fromkeys(name for piece in pieces for name in piece.terms)
        terms = {name: sum(piece.terms.get(name, 0.0) for piece in pieces) for name in names}
        score = sum((piece.score for piece in pieces), 0.0)
        log_prob = sum((piece.log_prob for piece in pieces), 0.0)
        return cls(text, score, log_prob, terms, any(piece.cut for piece in pieces))


@dataclass(frozen=True)
class Translation:
    source: str
    hypotheses: Sequence[Candidate]
    """Best first."""
    recovered: Sequence[int] = ()
    """For each hypothesis that the search passed over and came back to: how many steps later."""
    flags: frozenset[str] = frozenset()
    """Keys of `FLAGS`."""

    @classmethod
    def of(cls, source: str, outcome: Outcome, detokenize: Detokenize, **flags: bool) -> "Translation":
        hypotheses = [
            Candidate(detokenize(found.tokens), found.score, found.log_prob, found.terms, found.cut)
            for found in outcome.hypotheses
        ]
        raised = frozenset(flag for flag in flags if flags[flag])
        return cls(source, hypotheses, list(outcome.trace.recoveries().values()), raised)

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    def as_dict(self) -> dict[str, Any]:
        return {"text": self.text, **asdict(self), "flags": sorted(self.flags)}


FLAGS = {
    "cut": "reached the length limit without ending",
    "split": "were split, translated in pieces and joined again",
    "unknown_characters": "hold characters that the tokenizer does not know",
    "lost_characters": "lost a character that the tokenizer cannot write",
    "unchanged": "came back unchanged",
    "pieced": "lost a placeholder, and were translated again between their placeholders",
}
