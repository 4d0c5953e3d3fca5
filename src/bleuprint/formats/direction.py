"""Which of a file's languages is the source, and which the target.

The report starts with the languages of the options. The first file to name them fills in the others, so
that all files of one corpus are read in one direction.
"""

from collections.abc import Sequence
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.examples import NoDirectionError, NotThereError, ReadOptions, ReadReport
from bleuprint.languages.tags import differ_in_region, language_of, matching


class OtherLanguageError(NotThereError):
    """A file lacks a language that is wanted."""


class OtherRegionError(OtherLanguageError):
    """A file's target is the wanted language as another region writes it."""


def fitting(wanted: str, tags: Sequence[str]) -> list[str]:
    """As `matching`; but people call a column or a file `zh` whichever its script is."""
    return matching(wanted, tags) or [
        tag for tag in tags if tag.isalpha() and language_of(tag) == (language_of(wanted) or "")
    ]


def choose_languages(
    path: Path, found: Sequence[str], options: ReadOptions, report: ReadReport, ordered: bool
) -> tuple[str, str]:
    """The source's and the target's tag among those `found`. With `ordered`, the file puts its source first."""
    listing = f"the languages found are {', '.join(found) or 'none'}"
    chosen: list[str | None] = []
    for wanted, option in ((report.source_lang, "--source-lang"), (report.target_lang, "--target-lang")):
        matches = fitting(wanted, [tag for tag in found if tag not in chosen]) if wanted else []
        if wanted and len(matches) != 1:
            fault = "is ambiguous" if matches else "is not there"
            raise (InputError if matches else OtherLanguageError)(
                path, f"{option} {wanted} {fault}; {listing}"
            )
        chosen.append(matches[0] if matches else None)
    source, target = chosen
    rest = [tag for tag in found if tag not in chosen]
    if source is None and rest and (ordered or (target and len(rest) == 1)):
        source = rest.pop(0)
    if target is None and source and len(rest) == 1:
        target = rest[0]
    if source is None or target is None:
        raise NoDirectionError(path, f"choose with --source-lang and --target-lang; {listing}")
    _check_target(path, target, options, report)
    report.source_lang, report.target_lang = report.source_lang or source, report.target_lang or target
    return source, target


def is_flipped(
    path: Path, source: str | None, target: str | None, options: ReadOptions, report: ReadReport
) -> bool:
    """Whether the user wants the other direction of a catalog, whose tags mean just what they say."""
    named = [tag for tag in (source, target) if tag]
    if target and report.target_lang and not matching(report.target_lang, named):
        cause = f"--target-lang {report.target_lang} is not there; this file translates into {target}"
        raise OtherLanguageError(path, cause)
    if len(set(named)) == 2:
        return choose_languages(path, named, options, report, ordered=True)[0] == target
    if target:
        _check_target(path, target, options, report)
    return False


def _check_target(path: Path, target: str, options: ReadOptions, report: ReadReport) -> None:
    """Regions are mixed only for a user who names the language without one, and scripts never are."""
    wanted = options.target_lang
    if wanted and differ_in_region(wanted, target):
        advice = f"to read it all the same, give --target-lang {language_of(wanted)}"
        raise OtherRegionError(path, f"this file translates into {target}, not {wanted}; {advice}")
    for earlier in report.target_tags:
        cause = f"this file translates into {target}, and another into {earlier}"
        if not (fitting(earlier, [target]) and fitting(target, [earlier])):
            raise InputError(path, f"{cause}; choose with --target-lang")
        if differ_in_region(earlier, target):
            if not wanted:
                raise InputError(
                    path, f"{cause}; choose with --target-lang, or give {language_of(target)} for both"
                )
            report.notice(f"targets in {earlier} and in {target} were both read as {wanted}")
    if target not in report.target_tags:
        report.target_tags.append(target)
