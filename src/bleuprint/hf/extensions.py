"""A user's score terms and guides, which read text, in a call of `generate`, which has ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bleuprint.errors import BleuprintError
from bleuprint.hf.call import GenerateCall, local_tokenizer
from bleuprint.search.constraints import Guidance, SourceGuide
from bleuprint.search.outcome import Outcome
from bleuprint.search.terms import ScoreTerm, term_values

Terms = Mapping[str, ScoreTerm]


def start_guides(call: GenerateCall, guides: Sequence[SourceGuide[Any]]) -> Guidance:
    return {guide: list(map(guide.start, _sources(call))) for guide in guides}


def with_terms(call: GenerateCall, outcomes: list[Outcome], terms: Terms) -> list[Outcome]:
    if not terms:
        return outcomes
    found = [(row, hypothesis) for row, outcome in enumerate(outcomes) for hypothesis in outcome.hypotheses]
    by_row = _sources(call)
    sources = [by_row[row] for row, _ in found]
    outputs = [_decode(call, hypothesis.tokens) for _, hypothesis in found]
    scores = [hypothesis.score for _, hypothesis in found]
    for name, term in terms.items():
        scores = [
            score + value
            for score, value in zip(scores, term_values(name, term, sources, outputs), strict=True)
        ]
    totals = iter(scores)
    return [
        replace(
            outcome, hypotheses=[replace(hypothesis, score=next(totals)) for hypothesis in outcome.hypotheses]
        )
        for outcome in outcomes
    ]


def _sources(call: GenerateCall) -> list[str]:
    """Each whole input, with any prompt. One that is not text is empty."""
    return [
        _decode(call, ids[mask].tolist()) if ids.any() else ""
        for ids, mask in zip(call.source.values, call.source.mask, strict=True)
    ]


def _decode(call: GenerateCall, ids: Sequence[int]) -> str:
    tokenizer = call.tokenizer
    if tokenizer is None:
        tokenizer = local_tokenizer(call.replayed.model.config.name_or_path)
    if tokenizer is None:
        raise BleuprintError("terms and guides read text: pass tokenizer= to generate")
    return str(tokenizer.decode(list(ids), skip_special_tokens=True))
