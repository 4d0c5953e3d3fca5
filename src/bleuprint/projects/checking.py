"""The checks of the translation path, on what a project's files hold. No model is loaded."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bleuprint.checks import Finding, check
from bleuprint.errors import InputError
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import Entry, State
from bleuprint.glossary.glossary import Glossary
from bleuprint.glossary.verdict import judge
from bleuprint.projects.project import Project
from bleuprint.projects.reports import FileReport, problem_at, stale_entries, unreadable
from bleuprint.projects.translated_file import Languages, TranslatedFile

_CHECKED = (State.APPROVED, State.DRAFT, State.UNREVIEWED, State.MISSING)


def check_files(
    project: Project, glossaries: Sequence[str], is_chosen: Callable[[Entry], bool], accept: bool = False
) -> Iterator[FileReport]:
    """With `accept`, the findings are recorded, and stay quiet until their entries change."""
    for file in project.files:
        try:
            tracked = file.open(project.states, project.report)
        except InputError as error:
            yield unreadable(file, error)
            continue
        languages = file.languages[0] or tracked.catalog.languages[0], tracked.language
        glossary = _glossary(project, glossaries, languages) if glossaries else None
        entries = list(filter(is_chosen, tracked.entries))
        report = FileReport(str(tracked.path), tracked.language, Counter(one.state.value for one in entries))
        for entry in entries:
            findings = _new_findings(tracked, entry, languages, glossary)
            if findings and accept:
                tracked.accept(entry, {finding.kind for finding in findings})
                report.accepted += len(findings)
            else:
                report.problems += (problem_at(tracked, entry, one.kind, one.message) for one in findings)
            if entry.state is State.MISSING:
                report.problems.append(problem_at(tracked, entry, "missing", _missing(file, tracked)))
        report.problems += stale_entries(tracked, entries)
        if report.accepted:
            tracked.remember()
        yield report
    project.states.save()


def _new_findings(
    tracked: TrackedCatalog, entry: Entry, languages: Languages, glossary: Glossary | None
) -> list[Finding]:
    if entry.state not in _CHECKED or not any(entry.targets):
        return []
    findings: list[Finding] = []
    for form in entry.forms:
        if form.target:
            verdict = judge(glossary, form.source, form.target)
            findings += check(form.source, form.target, *languages, kept=verdict.kept, count=form.count)
            findings += verdict.findings
        if fault := entry.length_fault(form.target):
            findings.append(Finding("length", fault))
    is_explained = any(finding.kind in ("placeholders", "tags") for finding in findings)
    if not is_explained and all(entry.targets) and (fault := tracked.catalog.fault(entry, entry.targets)):
        findings.append(Finding("format", fault))
    accepted = tracked.records[entry.key].accepted
    return [finding for finding in dict.fromkeys(findings) if finding.kind not in accepted]


def _glossary(project: Project, names: Sequence[str], languages: Languages) -> Glossary:
    # Their readers take a tenth of a second to import.
    from bleuprint.glossary.files import load_glossary
    from bleuprint.projects.resources import glossaries_for

    return load_glossary(glossaries_for(names, languages, project.report), languages)


def _missing(file: TranslatedFile, tracked: TrackedCatalog) -> str:
    if file.target != file.source:
        return f"missing in {file.target}"
    return f"missing in {tracked.language}" if tracked.language else "missing"
