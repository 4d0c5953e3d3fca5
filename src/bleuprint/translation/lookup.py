"""Asking the memory about the texts of a request."""

from collections.abc import Sequence

from bleuprint.memory.guide import MATCHES
from bleuprint.memory.retrieval import Match, Memory
from bleuprint.memory.similarity import words
from bleuprint.translation.job import Job
from bleuprint.translation.preparation import Part
from bleuprint.translation.translation import Candidate

_MIN_WHOLE = 2 / 3  # of a text's words, for a part of it to share its matches


def look_up(memory: Memory, jobs: Sequence[Job]) -> None:
    """A stored translation becomes a candidate. A text without one gets its close matches."""
    with memory.open() as lookup:
        if lookup.is_empty:
            return
        for job in jobs:
            text, context = job.segment.text, job.segment.context
            if reuse := lookup.reuse(text, context, job.segment.count, any_form=job.segment.reusable):
                job.candidates = [Candidate(target, match=reuse.match) for target in reuse.texts]
            else:
                job.matches = lookup.close(text, MATCHES, context)


def matches_of_parts(memory: Memory, parts: Sequence[tuple[Job, Part]]) -> list[list[Match]]:
    """A sentence of a longer text is looked up by itself too, since memories hold sentences."""
    found = []
    with memory.open() as lookup:
        for job, part in parts:
            matches = job.matches
            if len(words(part.text)) < _MIN_WHOLE * len(words(job.segment.text)):
                own = lookup.close(part.text, MATCHES, job.segment.context)
                matches = list(dict.fromkeys(matches[:2] + own))
            found.append(matches)
    return found
