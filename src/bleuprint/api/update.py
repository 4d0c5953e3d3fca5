"""`bleuprint.update`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from bleuprint.api.arguments import Data, as_names
from bleuprint.errors import BleuprintError
from bleuprint.projects.project import Project
from bleuprint.projects.reports import ProjectReport
from bleuprint.projects.updating import Update

_LOADING = ("device", "precision", "prompt", "matches")


def update(
    path: str | os.PathLike[str],
    model: Data,
    *,
    source_lang: str | None = None,
    target_lang: str | Iterable[str] = (),
    memory: Data | Literal[False] = (),
    glossary: Data = (),
    strict: bool = False,
    redo: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
    **options: Any,
) -> ProjectReport:
    """Fill what a project's translated files lack, and redo the drafts whose source has changed.

    Args:
        path: The project's folder, or one source or translation in it.
        model: One or several. Each language takes the one that translates into it.
        source_lang: By default, English, or what a bilingual file says.
        target_lang: Languages to add to those that the project has.
        memory: Data or memory files beside the project's own translations. False turns all memories off.
        glossary: Files of terms. Each serves the languages that it has.
        strict: Leave an entry empty if its translation has a finding.
        redo: Translate all our unreviewed drafts again.
        dry_run: Only tell what would be done.
        encoding: That of the files that are not Unicode.
        options: `device`, `precision`, `prompt` and `matches` as for `load`; the search and its settings.
    """
    project = Project(Path(path), source_lang, as_names(target_lang), encoding)
    memories = False if memory is False else as_names(memory)
    options |= {"memory": memories, "glossary": as_names(glossary)}
    files = list(update_of(project, as_names(model), options, strict, redo, dry_run).run())
    return ProjectReport(files, project.report.notices + project.report.warnings)


def update_of(
    project: Project, models: list[str], options: dict[str, Any], strict: bool, redo: bool, dry_run: bool
) -> Update:
    """`options` has those of `load`, and the search's settings."""
    if not models:
        raise BleuprintError("name at least one model")
    loading = {name: value for name, value in options.items() if name in (*_LOADING, "memory", "glossary")}
    settings = {name: value for name, value in options.items() if name not in loading}
    loading = {name: None if value == [] else value for name, value in loading.items()}
    return Update(project, models, loading, settings, strict, redo, dry_run)
