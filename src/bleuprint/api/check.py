"""`bleuprint.check`, and the choice of entries that it shares with `bleuprint approve`."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from bleuprint.api.arguments import Data, as_names
from bleuprint.formats.catalogs.entries import Entry
from bleuprint.projects.checking import check_files
from bleuprint.projects.project import Project
from bleuprint.projects.reports import ProjectReport


class Place(NamedTuple):
    """A project, a file, or `FILE:LINE` as a message shows it; and perhaps only some keys there."""

    path: Path
    line: int | None
    keys: Collection[str]

    @classmethod
    def parse(cls, name: str, keys: Collection[str]) -> "Place":
        found = None if Path(name).exists() else re.fullmatch(r"(.+):(\d{1,9}):?", name)
        return cls(Path(found[1]), int(found[2]), keys) if found else cls(Path(name), None, keys)

    @property
    def names_entries(self) -> bool:
        return self.line is not None or bool(self.keys)

    def has(self, entry: Entry) -> bool:
        if self.line is not None and entry.line != self.line:
            return False
        return not self.keys or entry.key in self.keys or entry.key.rpartition("\x04")[2] in self.keys


def check(
    paths: Data,
    *,
    glossary: Data = (),
    source_lang: str | None = None,
    keys: Collection[str] = (),
    accept: bool = False,
    encoding: str | None = None,
) -> ProjectReport:
    """Check all translations, people's too, and list the missing and the stale ones. No model is loaded.

    Args:
        paths: Projects' folders, single files, or `FILE:LINE` for one entry.
        glossary: Files of terms. Each serves the languages that it has.
        source_lang: By default, English, or what a bilingual file says.
        keys: Check only the entries with these keys.
        accept: Record the findings, which then stay quiet until their entries change.
        encoding: That of the files that are not Unicode.
    """
    result, glossaries = ProjectReport([], []), as_names(glossary)
    for name in as_names(paths):
        place = Place.parse(name, as_names(keys))
        project = Project(place.path, source_lang, (), encoding)
        if glossaries:
            from bleuprint.projects.resources import require_languages

            require_languages(glossaries, project.files)
        result.files += check_files(project, glossaries, place.has, accept)
        result.notices += project.report.notices + project.report.warnings
    return result
