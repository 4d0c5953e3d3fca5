"""Which of the glossaries and memories that were named for a whole project serve one of its languages."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.examples import NotThereError, ReadOptions, ReadReport
from bleuprint.formats.reading import open_data
from bleuprint.formats.side_files import reading_side_file
from bleuprint.glossary.files import load_glossary
from bleuprint.languages.tags import language_of, matching
from bleuprint.memory.store import Store
from bleuprint.projects.translated_file import Languages, TranslatedFile


def require_languages(names: Sequence[str], files: Iterable[TranslatedFile]) -> None:
    """A table without a header would put its French into every language."""
    if len({language_of(file.languages[1] or "") for file in files}) < 2:
        return
    for name in names:
        is_unnamed = False
        with suppress(InputError):  # one with several languages asks which to take
            examples, report = open_data([name], ReadOptions())
            is_unnamed = next(examples, None) is not None and report.target_lang is None
        if is_unnamed:
            cause = "this names no language, and the project has several"
            raise InputError(name, f"{cause}; give its columns a header such as en and fr")


def glossaries_for(names: Sequence[str], languages: Languages, report: ReadReport) -> list[str]:
    fitting = []
    for name in names:
        try:
            load_glossary(name, languages)
            fitting.append(name)
        except NotThereError:
            report.notice(f"{name} has no terms for {languages[1]}")
    return fitting


def memories_for(names: Sequence[str], languages: Languages, report: ReadReport) -> list[str]:
    fitting = [name for name in names if _has_pairs(name, languages)]
    for name in names:
        if name not in fitting:
            report.notice(f"{name} has no pairs for {languages[1]}")
    return fitting


@reading_side_file()
def _has_pairs(name: str, languages: Languages) -> bool:
    if Store.is_at(Path(name)):
        with Store(Path(name)).reading() as memory:
            stored = memory.languages[1] if memory else None
        return not (stored and languages[1]) or bool(matching(str(languages[1]), [str(stored)]))
    try:
        next(open_data([name], ReadOptions(*languages))[0], None)
    except NotThereError:
        return False
    return True
