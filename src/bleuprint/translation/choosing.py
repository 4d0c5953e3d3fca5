"""The one place that checks candidates, takes the best that passes, and decides on a retry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import UNUSABLE, Finding
from bleuprint.search import Sample
from bleuprint.translation.checking import check_output, is_set_aside
from bleuprint.translation.doubting import Doubter
from bleuprint.translation.job import Attempt, Checked, Job
from bleuprint.translation.placing import needs_placing
from bleuprint.translation.request import TranslationRequest
from bleuprint.translation.reranking import rerank

_NOT_THE_MEMORYS = {"terms", "characters", "untranslated"}  # it may well hold names that stay as they are


@dataclass(frozen=True)
class Chooser:
    config: ModelConfig
    request: TranslationRequest
    doubter: Doubter

    def choose(self, jobs: Sequence[Job]) -> None:
        """Gives each job the best translation so far, and its next attempt if that is not good enough."""
        rerank([job for job in jobs if job.prepared], self.request.terms)
        unsettled = list(jobs)
        for rank in count():  # a rank at a time, so that the model weighs the candidates of many jobs at once
            promising = [(job, checked) for job in unsettled if (checked := self._check(job, rank))]
            for job, checked in self._with_doubts(promising):
                if _is_better(checked, job):
                    job.keep(checked)
            if not (unsettled := [job for job in unsettled if self._has_more(job, rank)]):
                break
        for job in jobs:
            with job.isolated():
                attempt, job.attempt = job.attempt, None
                if attempt:
                    self._retry(job, attempt)
                job.prepared, job.candidates = None, []

    def _check(self, job: Job, rank: int) -> Checked | None:
        """None if the candidate is no better than the best so far."""
        with job.isolated():
            checked = check_output(self.config, self.request.glossary, job.segment, job.candidates[rank])
            # Placing terms changes nothing that was in doubt.
            if job.attempt and job.attempt.terms and job.best:
                checked = _doubted(checked, job.best.doubts)
            return checked if not is_set_aside(checked) and _is_better(checked, job) else None
        return None

    def _with_doubts(self, promising: Sequence[tuple[Job, Checked]]) -> list[tuple[Job, Checked]]:
        outputs = [
            (job, output)
            for job, checked in promising
            if job.attempt and not job.attempt.terms
            for output in checked.candidate.parts
        ]
        doubts = {job: list[Finding]() for job, _ in promising}
        lent = [(output, job.loans.get(output.source, ())) for job, output in outputs]
        for (job, _), doubt in zip(outputs, self.doubter.doubts(lent), strict=True):
            if doubt:
                doubts[job].append(doubt)
        return [(job, _doubted(checked, doubts[job])) for job, checked in promising]

    def _has_more(self, job: Job, rank: int) -> bool:
        if rank + 1 >= len(job.candidates) or (job.prepared and isinstance(self.request.search, Sample)):
            return False
        best = job.best
        # A person's text is returned with its findings.
        return best is None or (bool(best.faults) and best.candidate.match is None)

    def _retry(self, job: Job, last: Attempt) -> None:
        if job.best is None:  # all its stored translations were set aside
            job.attempt = replace(last, reuses=False)
            return
        outputs, kinds = job.best.candidate.parts, {finding.kind for finding in job.best.findings}
        if not last.terms and (attempt := self._after(job, last, kinds)):
            job.attempt, job.searched = attempt, {}
        elif (glossary := self.request.glossary) is not None and last.terms != "constrained":
            parts = [output.source for output in outputs if needs_placing(glossary, output)]
            if parts and last.terms:
                job.try_again(replace(last, pruned=False, terms="constrained"), parts)
            elif parts:
                job.try_again(replace(last, pruned=True, terms="fed"), parts)

    def _after(self, job: Job, last: Attempt, kinds: set[str]) -> Attempt | None:
        """The next attempt at a text whose best translation has findings of these `kinds`."""
        if job.best is None or job.best.candidate.match or not kinds - {"terms"}:
            return None
        reuses = last.reuses and not kinds & UNUSABLE
        if any(job.loans.values()) and kinds - _NOT_THE_MEMORYS and last.matches != "ignored":
            return Attempt(
                reuses, pruned=False, matches="heeded" if last.matches == "followed" else "ignored"
            )
        search = self.request.search
        # A pruned search has few runners-up, so what it could not get right is searched again in full.
        was_pruned = last.pruned and dict(search.without_pruning()) != dict(search)
        if was_pruned or (reuses != last.reuses and len(job.matches) > 1):
            return replace(last, reuses=reuses, pruned=False)
        return None


def _doubted(checked: Checked, doubts: Sequence[Finding]) -> Checked:
    return checked._replace(findings=(*checked.findings, *doubts), doubts=(*checked.doubts, *doubts))


def _is_better(checked: Checked, job: Job) -> bool:
    """Of equally faulty ones the earlier is kept, unless the later has a term in more places."""
    if job.best is None:
        return True
    ours, theirs = _gravity(checked.faults), _gravity(job.best.faults)
    is_first_placed = bool(job.attempt and job.attempt.terms) and checked.candidate is job.candidates[0]
    return ours <= theirs if is_first_placed else ours < theirs


def _gravity(findings: Sequence[Finding]) -> tuple[int, int, int]:
    """The worst kinds first."""
    kinds = [finding.kind for finding in findings]
    return sum(kind in UNUSABLE for kind in kinds), len(kinds) - kinds.count("terms"), len(kinds)
