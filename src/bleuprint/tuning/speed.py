"""Finding the least work that keeps the score of beam search: a margin with recombination, a shortlist, and a precision.

Margins are tried from narrow to wide, so the cheapest trials come first and the first that passes is the fastest.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean
from typing import NamedTuple

from bleuprint.interface import Hypothesis
from bleuprint.search import Beam
from bleuprint.tuning.dev_set import DevSet, Result

_MARGINS: tuple[float, ...] = (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3)
_EXPONENTS = (0.6, 0.8, 1.0, 1.3, 1.7)
_TOLERANCE = 0.2  # in points of the metric
_CLEARLY_FASTER = 1.1


@dataclass(frozen=True)
class PrunedSearch:
    name: str
    search: Beam
    score: float
    baseline_score: float
    """Both on the sentences that the trials did not see."""
    work: float
    """Its nodes over the baseline's, there."""
    gain: float
    """Its score less the baseline's, as the mean over all sentences."""
    precision: str = "float32"


class Variant(NamedTuple):
    """A model in one precision: its sentences, and how long it takes to search some."""

    dev_sets: tuple[DevSet, DevSet]
    seconds: Callable[[Beam], float] | None = None


@dataclass(frozen=True)
class _Comparison:
    """Of searches on `dev_sets` with the `baseline` on `exact`, which are the same sentences in float32."""

    baseline: Beam
    exact: tuple[DevSet, DevSet]
    dev_sets: tuple[DevSet, DevSet]
    show: Callable[[str], None]

    def holds(self, search: Beam) -> bool:
        """On the trials' sentences, and then on those and the others together."""
        self.show(f"{type(search).__name__.lower()}, margin {search.margin}, shortlist {search.shortlist}")
        return self._loss(search, 0) <= _TOLERANCE and self._overall_loss(search) <= _TOLERANCE

    def result(self, name: str, search: Beam) -> PrunedSearch:
        ours, theirs = self.dev_sets[1].result(search), self.exact[1].result(self.baseline)
        return PrunedSearch(
            name, search, ours.score, theirs.score, ours.work / theirs.work, -self._overall_loss(search)
        )

    def _loss(self, search: Beam, part: int) -> float:
        return self.exact[part].result(self.baseline).score - self.dev_sets[part].result(search).score

    def _overall_loss(self, search: Beam) -> float:
        return fmean([self._loss(search, 0), self._loss(search, 1)], list(map(len, self.exact)))


def with_best_exponent(beam: Beam, dev_sets: tuple[DevSet, DevSet]) -> Beam:
    """Tunes λ without another search, by ranking the outputs of one anew. The first set chooses, and the second checks."""
    found = [dev_set.outcomes(beam) for dev_set in dev_sets]

    def reranked(part: int, exponent: float) -> Result:
        def rank(output: Hypothesis) -> tuple[bool, float]:
            return not output.cut, output.log_prob / (len(output.tokens) + 1) ** exponent

        return dev_sets[part].result_of([max(outcome.hypotheses, key=rank) for outcome in found[part]])

    best = max((beam.length_exponent, *_EXPONENTS), key=lambda exponent: reranked(0, exponent).score)
    if dev_sets[1].beats(reranked(1, best), reranked(1, beam.length_exponent)):
        return beam.replace(length_exponent=best)
    return beam


def find_pruning(
    baseline: Beam,
    searches: dict[str, Beam],
    shortlists: Sequence[int],
    dev_sets: tuple[DevSet, DevSet],
    deadline: float,
    show: Callable[[str], None] = lambda _: None,
    seconds: Callable[[Beam], float] | None = None,
) -> PrunedSearch | None:
    """One of `searches`, narrowed.

    A later one must need fewer nodes and, if `seconds` can time it, less time: beside a small network, a queue's upkeep shows.
    """
    comparison = _Comparison(baseline, dev_sets, dev_sets, show)
    trial, holds = dev_sets[0].result, comparison.holds

    def is_faster(search: Beam, other: Beam) -> bool:
        return seconds is None or seconds(search) < seconds(other)

    def narrowest(search: Beam, most_work: float, until: float) -> Beam | None:
        widening = _in_time((search.replace(margin=margin, recombine=True) for margin in _MARGINS), until)
        return next(
            filter(holds, takewhile(lambda narrowed: trial(narrowed).work < most_work, widening)), None
        )

    name, best = "", baseline
    for other, search in searches.items():
        # Once one search has passed, half of the time left is kept for the shortlists.
        until = deadline if best is baseline else (time.monotonic() + deadline) / 2
        found = narrowest(search, trial(best).work, until)
        if found and (best is baseline or is_faster(found, best)):
            name, best = other, found
    if best is baseline:
        return None
    # A shortlist can spare more than a wider margin costs, so that may make up for it.
    listed = (wider.replace(shortlist=size) for wider in _widened(best) for size in shortlists)
    found = next(filter(holds, _in_time(listed, deadline)), None)
    if found and (found.margin == best.margin or is_faster(found, best)):
        best = found
    return comparison.result(name, best)


def find_precision(
    baseline: Beam,
    pruned: PrunedSearch,
    exact: Variant,
    variants: Iterable[tuple[str, Variant]],
    deadline: float,
    show: Callable[[str], None] = lambda _: None,
) -> tuple[PrunedSearch, Variant]:
    """The first of `variants` that keeps the score and saves time, if need be with a wider margin; or else `exact`."""
    assert exact.seconds is not None
    for precision, variant in takewhile(lambda _: time.monotonic() < deadline, variants):
        assert variant.seconds is not None
        comparison = _Comparison(baseline, exact.dev_sets, variant.dev_sets, show)
        found = next(filter(comparison.holds, _in_time(_widened(pruned.search), deadline)), None)
        if found and _CLEARLY_FASTER * variant.seconds(found) < exact.seconds(pruned.search):
            return replace(comparison.result(pruned.name, found), precision=precision), variant
    return pruned, exact


def _widened(search: Beam) -> list[Beam]:
    """Itself, and then with the next two margins."""
    return [search.replace(margin=margin) for margin in _MARGINS[_MARGINS.index(search.margin or 0) :][:3]]


def _in_time(candidates: Iterable[Beam], until: float) -> Iterator[Beam]:
    return takewhile(lambda _: time.monotonic() < until, candidates)
