"""Asking the memory about the texts of a request."""

from collections.abc import Sequence

from bleuprint.memory.retrieval import Lookup, Memory
from bleuprint.translation.job import Job
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Candidate

MATCHES = 12
"""That guide one source."""


def look_up(memory: Memory | None, jobs: Sequence[Job]) -> None:
    """A stored translation becomes a candidate. A text without one gets its close matches."""
    if memory is not None:
        with memory.open() as lookup:
            for job in jobs:
                if job.prepared is None:
                    with job.isolated():
                        job.candidates = _stored(memory, lookup, job, job.segment)


def look_up_sentence(memory: Memory | None, job: Job, sentence: str) -> list[Candidate]:
    """A sentence of a longer text is looked up by itself too, since memories hold sentences."""
    if memory is None:
        return []
    with memory.open() as lookup:
        return _stored(memory, lookup, job, Segment(sentence, job.segment.context))


def _stored(memory: Memory, lookup: Lookup, job: Job, segment: Segment) -> list[Candidate]:
    assert job.attempt is not None
    text, context = segment.text, segment.context
    if job.attempt.reuses and (reuse := lookup.reuse(text, context, segment.count, segment.reusable)):
        job.matches[text] = [reuse.match]
        return [Candidate(target, match=reuse.match) for target in reuse.texts]
    if text not in job.matches or not job.attempt.reuses:
        matches = lookup.close(text, MATCHES, context) if memory.has_close_matches else []
        # A stored translation that was set aside is no guide either.
        job.matches[text] = [match for match in matches if job.attempt.reuses or match.similarity < 1]
    return []
