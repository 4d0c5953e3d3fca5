"""What a user gets back for one line or photo."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bleuprint.interface import Hypothesis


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
    def of(cls, text: str, hypothesis: Hypothesis) -> "Candidate":
        return cls(text, hypothesis.score, hypothesis.log_prob, hypothesis.terms, hypothesis.cut)

    @classmethod
    def joined(cls, text: str, pieces: Sequence["Candidate"]) -> "Candidate":
        names = dict.fromkeys(name for piece in pieces for name in piece.terms)
        terms = {name: sum(piece.terms.get(name, 0.0) for piece in pieces) for name in names}
        score, log_prob = sum(piece.score for piece in pieces), sum(piece.log_prob for piece in pieces)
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
