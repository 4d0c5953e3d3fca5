"""Which of a file's languages is the source, and which the target.

The report starts with the languages of the options. The first file to name them fills in the others, so
that all files of one corpus are read in one direction.
"""

from collections.abc import Sequence
from pathlib import Path

from bleuprint.data.examples import NoDirectionError, NotThereError, ReadReport
from bleuprint.errors import InputError
from bleuprint.text.languages import matching


def choose_languages(path: Path, found: Sequence[str], report: ReadReport, ordered: bool) -> tuple[str, str]:
    """The source's and the target's tag among those `found`. With `ordered`, the file puts its source first."""
    listing = f"the languages found are {', '.join(found) or 'none'}"
    chosen: list[str | None] = []
    for wanted, option in ((report.source_lang, "--source-lang"), (report.target_lang, "--target-lang")):
        matches = matching(wanted, [tag for tag in found if tag not in chosen]) if wanted else []
        if wanted and len(matches) != 1:
            fault = "is ambiguous" if matches else "is not there"
            raise (InputError if matches else NotThereError)(path, f"{option} {wanted} {fault}; {listing}")
        chosen.append(matches[0] if matches else None)
    source, target = chosen
    rest = [tag for tag in found if tag not in chosen]
    if source is None and rest and (ordered or (target and len(rest) == 1)):
        source = rest.pop(0)
    if target is None and source and len(rest) == 1:
        target = rest[0]
    if source is None or target is None:
        raise NoDirectionError(path, f"choose with --source-lang and --target-lang; {listing}")
    report.source_lang, report.target_lang = report.source_lang or source, report.target_lang or target
    return source, target


def is_flipped(path: Path, source: str | None, target: str | None, report: ReadReport) -> bool:
    """Whether the user wants the other direction of a file that may name its two languages."""
    if source and target and source != target:
        return choose_languages(path, [source, target], report, ordered=True)[0] == target
    if target and report.target_lang and not matching(report.target_lang, [target]):
        cause = f"--target-lang {report.target_lang} is not there; this file translates into {target}"
        raise NotThereError(path, cause)
    return False
