"""How the commands show what became of the entries of translated files."""

from collections import Counter
from collections.abc import Sequence

from bleuprint.console import Console
from bleuprint.errors import BleuprintError
from bleuprint.projects.reports import FileReport

_WORDS = {
    "filled": "filled",
    "redone": "redone",
    "left empty": "left empty",
    "not redone": "not redone",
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


def show_file(console: Console, report: FileReport) -> None:
    console.warn(*map(str, report.problems))
    language = f" ({report.language})" if report.language else ""
    console.info(f"{report.file}{language}: {counted(report.counts)}.")


def fail_if_left_empty(reports: Sequence[FileReport]) -> None:
    counts = sum((report.counts for report in reports), Counter[str]())
    if empty := counts["left empty"] + counts["not redone"]:
        total = empty + counts["filled"] + counts["redone"]
        raise BleuprintError(f"--strict left {empty:,} of {total:,} entries empty")
