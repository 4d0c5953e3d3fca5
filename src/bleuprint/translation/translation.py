"""What a user gets back for one line or photo."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any

from bleuprint.checks import CUT, Finding
from bleuprint.errors import BleuprintError
from bleuprint.interface import Detokenize
from bleuprint.memory.retrieval import Match
from bleuprint.search.outcome import Outcome

ScoreTerm = Callable[[Sequence[str], Sequence[str]], Sequence[float]]
"""Takes sources and as many outputs, and returns what to add to each output's score."""


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float = 0.0
    """The sum of `terms`. For a line that was split, these three are sums over its pieces."""
    log_prob: float = 0.0
    terms: Mapping[str, float] = field(default_factory=dict)
    cut: bool = False
    """It reached the length limit without ending."""
    damaged: tuple[str, ...] = ()
    """Words in which the model wrote its unknown token. The findings report them."""

    @classmethod
    def joined(cls, text: str, pieces: Sequence["Candidate"]) -> "Candidate":
        names = dict.fromkeys(name for piece in pieces for name in piece.terms)
        terms = {name: sum(piece.terms.get(name, 0.0) for piece in pieces) for name in names}
        score = sum((piece.score for piece in pieces), 0.0)
        log_prob = sum((piece.log_prob for piece in pieces), 0.0)
        damaged = tuple(word for piece in pieces for word in piece.damaged)
        return cls(text, score, log_prob, terms, any(piece.cut for piece in pieces), damaged)


@dataclass(frozen=True)
class TermUse:
    source: str
    targets: tuple[str, ...]
    used: bool


@dataclass(frozen=True)
class Translation:
    source: str
    hypotheses: Sequence[Candidate]
    """Best first."""
    recovered: Sequence[int] = ()
    """For each hypothesis that the search passed over and came back to: how many steps later."""
    flags: frozenset[str] = frozenset()
    """Keys of `FLAGS`."""
    findings: tuple[Finding, ...] = ()
    """What is wrong with the best hypothesis, as far as a program can tell."""
    match: Match | None = None
    """The memory's nearest pair."""
    glossary: tuple[TermUse, ...] = ()
    """The glossary's terms in the source."""

    @classmethod
    def of(
        cls,
        source: str,
        outcome: Outcome,
        detokenize: Detokenize,
        damaged: Callable[[Sequence[int]], tuple[str, ...]] = lambda _: (),
        **flags: bool,
    ) -> "Translation":
        hypotheses = [
            Candidate(
                detokenize(found.tokens),
                found.score,
                found.log_prob,
                found.terms,
                found.cut,
                damaged(found.tokens),
            )
            for found in outcome.hypotheses
        ]
        raised = frozenset(flag for flag in flags if flags[flag])
        recovered = list(outcome.trace.recoveries().values())
        return cls(source, hypotheses, recovered, raised, (CUT,) if "cut" in raised else ())

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        for hypothesis in fields["hypotheses"]:
            del hypothesis["damaged"]
        return {
            "text": self.text,
            **fields,
            "flags": sorted(self.flags),
            "findings": list(fields["findings"]),
            "glossary": [term | {"targets": list(term["targets"])} for term in fields["glossary"]],
        }


def rescored(translations: Sequence[Translation], terms: Mapping[str, ScoreTerm]) -> list[Translation]:
    """With each term added to every hypothesis, and those ranked anew."""
    found = [
        (translation.source, output) for translation in translations for output in translation.hypotheses
    ]
    if not (terms and found):
        return list(translations)
    sources, texts, columns = [source for source, _ in found], [output.text for _, output in found], []
    for name, term in terms.items():
        columns.append(list(map(float, term(sources, texts))))
        if len(columns[-1]) != len(texts):
            raise BleuprintError(f"the term {name} gave {len(columns[-1])} scores for {len(texts)} outputs")
        if any(name in output.terms for _, output in found):
            raise BleuprintError(f"the search has a term {name} already; choose another name")
    outputs = (
        replace(
            output,
            score=output.score + sum(values),
            terms={**output.terms, **dict(zip(terms, values, strict=True))},
        )
        for (_, output), *values in zip(found, *columns, strict=True)
    )
    return [
        replace(
            translation,
            hypotheses=sorted(
                islice(outputs, len(translation.hypotheses)), key=lambda output: (output.cut, -output.score)
            ),
        )
        for translation in translations
    ]


FLAGS = {
    "match": "came from the memory, and needed no search",
    "cut": "reached the length limit without ending",
    "split": "were split, translated in pieces and joined again",
    "unknown_characters": "hold characters that the tokenizer does not know",
    "lost_characters": "lost a character that the tokenizer cannot write",
    "unchanged": "came back unchanged",
    "pieced": "lost a placeholder, and were translated again between their placeholders",
}
