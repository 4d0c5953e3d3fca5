"""How the commands show what became of the entries of translated files."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from bleuprint.console import Console
from bleuprint.errors import BleuprintError
from bleuprint.projects.project import Project
from bleuprint.projects.reports import FileReport, ProjectReport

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


def fail_if_left_empty(reports: Sequence[FileReport]) -> None:
    counts = sum((report.counts for report in reports), Counter[str]())
    if empty := counts["left empty"] + counts["not redone"]:
        total = empty + counts["filled"] + counts["redone"]
        raise BleuprintError(f"--strict left {empty:,} of {total:,} entries empty")
