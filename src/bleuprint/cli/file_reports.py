"""How the commands show what became of the entries of translated files."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from bleuprint.console import Console
from bleuprint.errors import BleuprintError
from bleuprint.projects.project import Project
from bleuprint.projects.reports import FileReport, ProjectReport, place_of

_WORDS = {
    "filled": "filled",
    "redone": "redone",
    "left empty": "left empty",
    "not redone": "not redone",
    "to fill": "to fill",
    "to redo": "to redo",
    "missing": "missing",
    "outdated draft": "drafts of an earlier source",
    "stale": "stale",
    "orphaned": "whose key is gone",
    "draft": "unreviewed drafts",
    "unreviewed": "marked for review",
    "approved": "approved",
    "untranslatable": "not to be translated",
}
_ORIGINS = {
    "exact": "exact matches",
    "adapted": "adapted matches",
    "close": "close matches",
    "model": "the model alone",
}
_READ_FIRST, _WORTH_READING = 5, 0.5  # entries, and the confidence that they are under


def counted(counts: Counter[str]) -> str:
    return (
        ", ".join(f"{counts[name]:,} {words}" for name, words in _WORDS.items() if counts[name])
        or "no entries"
    )


def show_layout(console: Console, project: Project) -> None:
    languages = defaultdict[Path, list[str]](list)
    for file in project.files:
        languages[file.source].append(file.languages[1] or "?")
    for source, names in languages.items():
        console.info(f"Found {source}: {', '.join(names)}")


def show_checked(console: Console, result: ProjectReport) -> None:
    for notice in result.notices:
        console.info(notice)
    if accepted := sum(file.accepted for file in result.files):
        console.info(f"Findings accepted: {accepted:,}.")
    kinds = Counter(problem.kind for problem in result.problems).most_common()
    console.info(f"Entries: {counted(result.counts)}.")
    console.info(f"Problems: {', '.join(f'{kind} {count:,}' for kind, count in kinds) or 'none'}.")


def print_json(result: ProjectReport) -> None:
    print(json.dumps(result.as_dict(), ensure_ascii=False, indent=2))


def show_file(console: Console, report: FileReport) -> None:
    for problem in report.problems:
        console.info(f"{'error' if problem.kind == 'error' else 'warning'}: {problem}")
    if any(problem.kind == "error" for problem in report.problems):
        return
    language = f" ({report.language})" if report.language else ""
    console.info(f"{report.file}{language}: {counted(report.counts)}.")


def show_filled(console: Console, reports: Sequence[FileReport]) -> None:
    """Where the new translations came from, and which of them to read first."""
    if not (filled := [entry for report in reports for entry in report.filled]):
        return
    origins = Counter(entry.origin for entry in filled)
    console.info(
        f"From {', '.join(f'{words}: {origins[name]:,}' for name, words in _ORIGINS.items() if origins[name])}."
    )
    doubted = {(problem.file, problem.key) for report in reports for problem in report.problems}
    ranked = sorted(filled, key=lambda entry: ((entry.file, entry.key) not in doubted, entry.confidence))
    first = [one for one in ranked if one.confidence < _WORTH_READING or (one.file, one.key) in doubted][
        :_READ_FIRST
    ]
    if first:
        console.info("Read these first:")
    for entry in first:
        source, target = (shorten(text, 60, placeholder="...") for text in (entry.source, entry.target))
        console.info(f"  {place_of(entry.file, entry.line)}: {entry.confidence:.0%}  {source} -> {target}")
    if not all(entry.calibrated for entry in filled):
        console.info("Confidence rests on default weights; `bleuprint tune` calibrates it on your data.")


def fail_if_left_empty(reports: Sequence[FileReport]) -> None:
    counts = sum((report.counts for report in reports), Counter[str]())
    if empty := counts["left empty"] + counts["not redone"]:
        total = empty + counts["filled"] + counts["redone"]
        raise BleuprintError(f"--strict left {empty:,} of {total:,} entries empty")
