"""All that is known of one text between its request and its `Translation`."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from bleuprint.checks import Finding
from bleuprint.errors import BleuprintError
from bleuprint.glossary.verdict import TermUse
from bleuprint.memory.retrieval import Match
from bleuprint.memory.vetting import Loan
from bleuprint.steps import StepContext, TextStep
from bleuprint.translation.confidence import Weights, with_confidence
from bleuprint.translation.preparation import Part, Prepared, Reuse, prepare
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Candidate, PartOutput, SentenceMatch, Translation


@dataclass(frozen=True)
class Attempt:
    """One way to translate a text. The first has the defaults."""

    reuses: bool = True
    """Stored translations stand in for a search."""
    pruned: bool = True
    """With the margin, the recombination and the shortlist that its search may have."""
    matches: Literal["followed", "heeded", "ignored"] = "followed"
    """How far close matches guide it."""
    terms: Literal["fed", "constrained"] | None = None
    """How the glossary's terms are put into the best translation so far; see `placing.py`."""


class Checked(NamedTuple):
    candidate: Candidate
    findings: tuple[Finding, ...] = ()
    terms: tuple[TermUse, ...] = ()
    doubts: tuple[Finding, ...] = ()
    remarks: tuple[Finding, ...] = ()
    """These two are among the findings. No other candidate is better for lacking a remark."""

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding not in self.remarks]


@dataclass(eq=False)
class Job:
    index: int
    """Its place in the request."""
    segment: Segment
    attempt: Attempt | None = field(default_factory=Attempt)
    """The one that it waits for."""
    matches: dict[str, list[Match]] = field(default_factory=dict)
    """Of the text, and of each of its sentences: the memory's pairs, the nearest first."""
    prepared: Part | Prepared | None = None
    loans: dict[str, list[Loan]] = field(default_factory=dict)
    """By the text of a part: what its close matches lend it."""
    searched: dict[str, list[Candidate]] = field(default_factory=dict)
    """By the text of a part: what it needs no further search for."""
    drafts: dict[str, Candidate] = field(default_factory=dict)
    """By the text of a part: the output that terms are to be put into."""
    candidates: list[Candidate] = field(default_factory=list)
    """Those that wait to be checked, best first."""
    best: Checked | None = None
    """So far."""
    best_parts: dict[PartOutput, Candidate] = field(default_factory=dict)
    others: Sequence[Candidate] = ()
    """The candidates that were found with the best."""

    @classmethod
    def of(cls, index: int, segment: Segment) -> Self:
        return cls(index, replace(segment, text=unicodedata.normalize("NFC", segment.text)))

    def prepare(self, steps: Sequence[type[TextStep]], context: StepContext, reuse: Reuse) -> None:
        """Unless it has candidates already, or waits for the parts of a fallback."""
        if self.attempt and self.prepared is None and not self.candidates:
            with self.isolated():
                self.prepared = prepare(
                    steps, self.segment.text, replace(context, count=self.segment.count), reuse
                )

    def unsearched(self) -> list[Part]:
        parts = self.prepared.waiting() if self.prepared else ()
        return list({part.text: part for part in parts if part.text not in self.searched}.values())

    def restore(self) -> None:
        """It has no candidates afterwards if a step fell back on parts that have not been searched."""
        with self.isolated():
            while self.prepared and not self.candidates and not self.unsearched():
                for part in self.prepared.waiting():
                    part.candidates = self.searched[part.text]
                self.candidates = self.prepared.restore() or []

    def try_again(self, attempt: Attempt, parts: Collection[str]) -> None:
        """These `parts` are searched anew, and the others stay as the best translation has them."""
        assert self.best is not None
        self.attempt, self.drafts = attempt, {}
        for output in self.best.candidate.parts:
            self.searched[output.source] = [self.best_parts[output]]
        for part in parts:
            draft = self.searched.pop(part, None)
            if draft and attempt.terms:
                self.drafts[part] = draft[0]

    def keep(self, checked: Checked) -> None:
        """As the best so far."""
        self.best, self.others = checked, [one for one in self.candidates if one is not checked.candidate]
        self.best_parts = {one.parts[0]: one for found in self.searched.values() for one in found}

    def result(self, n_best: int, weights: Weights) -> Translation:
        assert self.best is not None
        chosen, text = self.best.candidate, self.segment.text
        nearest = {source: matches[0] for source, matches in self.matches.items() if matches}
        match = nearest.pop(text, None)
        sentences = tuple(SentenceMatch(*pair) for pair in nearest.items())
        hypotheses = [chosen, *self.others]
        found = Translation(
            text, hypotheses, self.best.findings, chosen.match or match, self.best.terms, sentences
        )
        shown = [replace(candidate, parts=()) for candidate in hypotheses[:n_best]]
        return replace(
            with_confidence(found, [one for some in self.matches.values() for one in some], weights),
            hypotheses=shown,
        )

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Whatever fails in the block is this text's finding, and stops no other text."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit, BleuprintError):
            raise
        except BaseException as error:  # a panic in a library that is written in Rust is no `Exception`
            self.attempt, self.prepared, self.candidates = None, None, []
            if self.best is None:
                cause = f"{type(error).__name__}: {error}"[:200]
                finding = Finding("error", f"left untranslated, because bleuprint failed on it ({cause})")
                self.best = Checked(Candidate(self.segment.text), (finding,))
