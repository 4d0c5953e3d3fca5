"""The one place that checks candidates, takes the best that passes, and decides on a retry."""

from collections.abc import Sequence
from dataclasses import dataclass

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import Finding, check
from bleuprint.checks.base import Side, listed
from bleuprint.glossary.glossary import Glossary, Verdict, judge
from bleuprint.search import Sample
from bleuprint.translation.job import Attempt, Job
from bleuprint.translation.request import TranslationRequest
from bleuprint.translation.reranking import rerank
from bleuprint.translation.translation import Candidate, TermUse

UNUSABLE = {"placeholders", "tags", "icu", "cut", "error"}
"""Kinds of finding with which an output could crash the program that shows it, or is no translation."""


@dataclass(frozen=True)
class Chooser:
    config: ModelConfig
    request: TranslationRequest

    def choose(self, jobs: Sequence[Job]) -> None:
        """Gives each job the best translation so far, and its next attempt if that is not good enough."""
        rerank([job for job in jobs if job.attempt], self.request.terms)
        for job in jobs:
            with job.isolated():
                self._check_candidates(job)
                job.attempt, job.prepared, job.candidates = self._retry(job), None, []

    def _check_candidates(self, job: Job) -> None:
        """In their order, until one passes. Of equally faulty ones, the first of the latest attempt is kept."""
        best = None
        for candidate in job.candidates[:1] if isinstance(self.request.search, Sample) else job.candidates:
            findings, terms = self._check(job.segment.text, candidate)
            if best is None or _faults(findings) < _faults(best[1]):
                best = candidate, findings, terms
            if not findings or candidate.match:
                break
        if best and (job.translation is None or _faults(best[1]) <= _faults(job.translation.findings)):
            job.choose(*best)

    def _check(self, source: str, candidate: Candidate) -> tuple[tuple[Finding, ...], tuple[TermUse, ...]]:
        config, glossary = self.config, self.request.glossary
        if config.translates is not False:
            languages = config.source_lang, config.target_lang
            findings = check(
                source, candidate.text, *languages, flags=candidate.flags, damaged=candidate.damaged
            )
        else:  # a summary owes its source nothing
            findings = check("", "", flags=candidate.flags & {"cut"}, damaged=candidate.damaged)
        if glossary is None:
            return tuple(findings), ()
        verdict = judge_terms(glossary, source, candidate.text)
        for term in verdict.missed:
            either = " or ".join(f"`{target}`" for target in term.targets)
            findings.append(Finding("terms", f"the glossary wants {either} for `{term.source}`"))
        if verdict.forbidden:
            findings.append(Finding("terms", f"the glossary forbids {listed(verdict.forbidden)}"))
        terms = verdict.used + verdict.missed
        return tuple(findings), tuple(TermUse(one.source, one.targets, one in verdict.used) for one in terms)

    def _retry(self, job: Job) -> Attempt | None:
        if job.translation is None:
            return Attempt()
        search = self.request.search
        if job.attempt and job.attempt.pruned and job.translation.findings:
            # A pruned search has few runners-up, so what it could not get right is searched again in full.
            return Attempt(pruned=False) if dict(search.without_pruning()) != dict(search) else None
        return None


def judge_terms(glossary: Glossary, source: str, output: str) -> Verdict:
    """A term inside a placeholder, a tag or an address is not one."""
    return judge(glossary.find(Side(source, None).language), output)


def _faults(findings: Sequence[Finding]) -> tuple[int, int]:
    return sum(finding.kind in UNUSABLE for finding in findings), len(findings)
