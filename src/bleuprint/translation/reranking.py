"""Ranking a text's candidates anew, by a user's own score terms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from bleuprint.errors import BleuprintError
from bleuprint.search.terms import ScoreTerm, term_values
from bleuprint.translation.job import Job


def rerank(jobs: Sequence[Job], terms: Mapping[str, ScoreTerm]) -> None:
    """Adds each term to the scores of the jobs' candidates, and ranks those anew."""
    outputs = [output for job in jobs for output in job.candidates]
    if not (terms and outputs):
        return
    sources = [job.segment.text for job in jobs for _ in job.candidates]
    for name, term in terms.items():
        values = term_values(name, term, sources, [output.text for output in outputs])
        if any(name in output.terms for output in outputs):
            raise BleuprintError(f"the search has a term {name} already; choose another name")
        outputs = [
            replace(output, score=output.score + value, terms={**output.terms, name: value})
            for output, value in zip(outputs, values, strict=True)
        ]
    rest = iter(outputs)
    for job in jobs:
        job.candidates = sorted(islice(rest, len(job.candidates)), key=lambda one: (one.cut, -one.score))
