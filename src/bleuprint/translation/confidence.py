"""The chance that an output needs no edit: logistic regression on what the search, the memory and the checks know."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from bleuprint.checks import UNUSABLE
from bleuprint.memory.retrieval import Match
from bleuprint.memory.similarity import words, words_and_marks
from bleuprint.translation.translation import Candidate, Translation

Weights = Mapping[str, float]

INTERCEPT = "searched"
DEFAULT_WEIGHTS = {
    "stored": 1.5,
    "stored_with_findings": -1.5,
    INTERCEPT: -0.38,
    "surprise": -0.61,  # the logarithm of minus its log-probability, with the memory's votes
    "length": -0.58,  # the logarithm of its tokens
    "findings": -0.09,
    "lead": 0.24,  # over the runner-up
    "odd_length": -1.05,  # for its source
    "votes": 0.8,  # what the memory added to a token's log-probability
    "known_words": 1.03,  # the share of its words that the matches have
    "known_pairs": 2.43,  # the same for pairs of words and marks
    "known_source": -1.07,  # the share of its source's words that the matches have
}
"""Those of searched outputs were fitted for t5-small on four projects' strings, with and without their memories."""

_LONGEST_LEAD = 4.0  # nats
_USUAL_LOG_RATIO = 0.15  # of an output's characters to its source's


def with_confidence(translation: Translation, matches: Sequence[Match], weights: Weights) -> Translation:
    """`translation` must still have its runners-up. Empty `weights` are the defaults."""
    known = _evidence(translation, matches)
    return replace(
        translation, confidence=confidence(known, weights), calibrated=bool(weights), evidence=known
    )


def confidence(known: Mapping[str, float], weights: Weights) -> float:
    if not known:
        return 0.0
    log_odds = sum(weights.get(name, DEFAULT_WEIGHTS[name]) * value for name, value in known.items())
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _evidence(translation: Translation, matches: Sequence[Match]) -> dict[str, float]:
    """By the names of the weights. There is none for an output that cannot be used as it is."""
    (chosen, *others), has_findings = translation.hypotheses, float(bool(translation.findings))
    if any(finding.kind in UNUSABLE for finding in translation.findings):
        return {}
    if not chosen.parts:
        return {"stored": 1.0, "stored_with_findings": has_findings}
    tokens, guided = sum(len(part.tokens) + 1 for part in chosen.parts), _guided_log_prob(chosen)
    leads = (guided - _guided_log_prob(other) for other in others if other.text != chosen.text)
    ratio = (len(chosen.text) + 3) / (sum(len(part.source) for part in chosen.parts) + 3)
    sources, targets = [match.source for match in matches], [match.target for match in matches]
    return {
        INTERCEPT: 1.0,
        "surprise": math.log(0.1 + max(0.0, -guided)),
        "length": math.log(tokens),
        "findings": has_findings,
        "lead": max(0.0, min([_LONGEST_LEAD, *leads])),
        "odd_length": min(1.0, abs(math.log(ratio) - _USUAL_LOG_RATIO)),
        "votes": (guided - chosen.log_prob) / tokens,
        "known_words": _share(words(chosen.text), set(words(" ".join(targets)))),
        "known_pairs": _share(_pairs(chosen.text), {pair for target in targets for pair in _pairs(target)}),
        "known_source": _share(words(translation.source), set(words(" ".join(sources)))),
    }


def _guided_log_prob(candidate: Candidate) -> float:
    return candidate.log_prob + candidate.terms.get("memory", 0.0)


def _pairs(text: str) -> list[tuple[str, str]]:
    return list(pairwise(["", *words_and_marks(text.lower()), ""]))


def _share(items: Sequence[object], known: Collection[object]) -> float:
    return sum(item in known for item in items) / max(1, len(items))
