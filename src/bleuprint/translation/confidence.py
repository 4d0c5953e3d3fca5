"""The chance that an output needs no edit: logistic regression on what the search, the memory and the checks know."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bleuprint.checks import Finding
from bleuprint.memory.retrieval import Match
from bleuprint.translation.translation import Candidate, Translation

Weights = Mapping[str, float]

INTERCEPT = "searched"
DEFAULT_WEIGHTS = {
    "searched": 0.0,
    "surprise": -1.0,
}


def evidence(
    chosen: Candidate, others: Sequence[Candidate], match: Match | None, findings: Sequence[Finding]
) -> dict[str, float]:
    """By the names of the weights."""
    if not chosen.parts:
        return {
            "stored": 1.0,
            "adapted": float(bool(match and match.kind == "adapted")),
            "findings": float(bool(findings)),
        }
    tokens = sum(len(part.tokens) + 1 for part in chosen.parts)
    guided = chosen.log_prob + chosen.terms.get("memory", 0.0)
    rivals = [
        other.log_prob + other.terms.get("memory", 0.0) for other in others if other.text != chosen.text
    ]
    return {
        "lp": chosen.log_prob,
        "guided": guided,
        "tokens": tokens,
        "words": len(chosen.text.split()),
        "lead": min(guided - max(rivals, default=-math.inf), 99),
        "similarity": match.similarity if match else 0.0,
        "findings": float(bool(findings)),
        "doubt": float(any(f.kind == "match" for f in findings)),
        "ratio": math.log((len(chosen.text) + 3) / (sum(len(p.source) for p in chosen.parts) + 3)),
    }


def confidence(known: Mapping[str, float], weights: Weights) -> float:
    """Empty `weights` are the defaults."""
    weights = {**DEFAULT_WEIGHTS, **weights}
    odds = sum(weights.get(name, 0) * value for name, value in known.items())
    return 0.5 + 0.5 * math.tanh(odds / 2)


def with_confidence(translation: Translation, weights: Weights) -> Translation:
    """`translation` must still have its runners-up."""
    chosen, *others = translation.hypotheses
    known = evidence(chosen, others, translation.match, translation.findings)
    return replace(
        translation, confidence=confidence(known, weights), calibrated=bool(weights), evidence=known
    )
