"""All that is known of one text between its request and its `Translation`."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from bleuprint.checks import Finding
from bleuprint.errors import BleuprintError
from bleuprint.memory.retrieval import Match
from bleuprint.search import Sample, Search
from bleuprint.steps import StepContext, TextStep
from bleuprint.translation.preparation import Part, Prepared, prepare
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Candidate, TermUse, Translation


@dataclass(frozen=True)
class Attempt:
    """One way to search a text."""

    pruned: bool = True
    """With the margin, the recombination and the shortlist that the request's search may have."""

    def search(self, asked: Search) -> Search:
        search = asked if self.pruned else asked.without_pruning()
        if isinstance(search, Sample):
            return search
        # The runners-up stand by, in case a text step or a check rejects the best.
        return search.replace(n_best=max(search.n_best, search.beam_size))


@dataclass(eq=False)
class Job:
    index: int
    """Its place in the request."""
    segment: Segment
    matches: list[Match] = field(default_factory=list)
    """The memory's close matches, the nearest first."""
    attempt: Attempt | None = None
    """The search that it waits for."""
    prepared: Part | Prepared | None = None
    candidates: list[Candidate] = field(default_factory=list)
    """Those that wait to be checked, best first."""
    translation: Translation | None = None
    """The best so far."""

    @classmethod
    def of(cls, index: int, segment: Segment) -> Self:
        return cls(index, replace(segment, text=unicodedata.normalize("NFC", segment.text)))

    def prepare(self, steps: Sequence[type[TextStep]], context: StepContext) -> None:
        """Unless it is prepared already, and waits for the parts of a fallback."""
        if self.prepared is None:
            with self.isolated():
                self.prepared = prepare(steps, self.segment.text, replace(context, count=self.segment.count))

    def restore(self) -> None:
        if self.prepared is not None:
            with self.isolated():
                self.candidates = self.prepared.restore() or []

    def result(self, n_best: int) -> Translation:
        assert self.translation is not None
        return replace(self.translation, hypotheses=self.translation.hypotheses[:n_best])

    def choose(
        self, chosen: Candidate, findings: tuple[Finding, ...] = (), terms: tuple[TermUse, ...] = ()
    ) -> None:
        others = [candidate for candidate in self.candidates if candidate is not chosen]
        match = chosen.match or next(iter(self.matches), None)
        self.translation = Translation(self.segment.text, [chosen, *others], findings, match, terms)

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Whatever fails in the block is this text's finding, and stops no other text."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit, BleuprintError):
            raise
        except BaseException as error:  # a panic in a library that is written in Rust is no `Exception`
            self.attempt, self.prepared, self.candidates = None, None, []
            if self.translation is None:
                cause = f"{type(error).__name__}: {error}"[:200]
                finding = Finding("error", f"left untranslated, because bleuprint failed on it ({cause})")
                self.choose(Candidate(self.segment.text), (finding,))
