"""Finding the least work that keeps the score of beam search: a margin with recombination, then a shortlist.

Margins are tried from narrow to wide, so the cheapest trials come first and the first that passes is the fastest.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from bleuprint.interface import Hypothesis
from bleuprint.search import Beam
from bleuprint.tuning.dev_set import DevSet, Result

_MARGINS: tuple[float, ...] = (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3)
_EXPONENTS = (0.6, 0.8, 1.0, 1.3, 1.7)
_TOLERANCE = 0.2  # in points of the metric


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
    """One of `searches`, narrowed. It must pass on the trials' sentences, and then on those and the others together.

    A later one must need fewer nodes and, if `seconds` can time it, less time: beside a small network, a queue's upkeep shows.
    """
    trial, check = (dev_set.result for dev_set in dev_sets)
    trial_share = len(dev_sets[0]) / sum(map(len, dev_sets))

    def loss(search: Beam) -> float:
        show(f"{type(search).__name__.lower()}, margin {search.margin}, shortlist {search.shortlist}")
        return trial(baseline).score - trial(search).score

    def overall_loss(search: Beam) -> float:
        return trial_share * loss(search) + (1 - trial_share) * (check(baseline).score - check(search).score)

    def holds(search: Beam) -> bool:
        return loss(search) <= _TOLERANCE and overall_loss(search) <= _TOLERANCE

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
    margins = _MARGINS[_MARGINS.index(best.margin or 0) :][:3]
    listed = (best.replace(margin=margin, shortlist=size) for margin in margins for size in shortlists)
    found = next(filter(holds, _in_time(listed, deadline)), None)
    if found and (found.margin == best.margin or is_faster(found, best)):
        best = found
    ours, theirs = check(best), check(baseline)
    return PrunedSearch(name, best, ours.score, theirs.score, ours.work / theirs.work, -overall_loss(best))


def _in_time(candidates: Iterable[Beam], until: float) -> Iterator[Beam]:
    return takewhile(lambda _: time.monotonic() < until, candidates)
