"""Bringing all of a project's files up to date. A model is loaded, and torch imported, only where there is work."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import State
from bleuprint.projects.project import Project
from bleuprint.projects.reports import FileReport, Problem, stale_entries, unreadable
from bleuprint.projects.translated_file import Languages, TranslatedFile

if TYPE_CHECKING:
    from bleuprint.projects.filling import Filler

_Opened = list[tuple[TranslatedFile, TrackedCatalog]]


@dataclass(frozen=True)
class Update:
    project: Project
    models: Sequence[str]
    options: Mapping[str, Any]
    settings: dict[str, Any]
    """These two are as for `ModelChoice`."""
    strict: bool = False
    redo: bool = False
    dry_run: bool = False

    def run(self) -> Iterator[FileReport]:
        """Each file is written before its report is given."""
        by_language = defaultdict[Languages, list[TranslatedFile]](list)
        for file in self.project.files:
            by_language[file.languages].append(file)
        try:
            for files in by_language.values():
                yield from self._update_language(files)
        finally:
            if not self.dry_run:
                self.project.states.save()

    def _update_language(self, files: Sequence[TranslatedFile]) -> Iterator[FileReport]:
        directions = defaultdict[Languages, _Opened](list)
        for file in files:
            try:
                tracked = file.open(self.project.states, self.project.report)
            except InputError as error:
                yield unreadable(file, error)
                continue
            source_lang = file.languages[0] or tracked.catalog.languages[0] or "en"
            directions[source_lang, file.languages[1] or tracked.language].append((file, tracked))
        for languages, opened in directions.items():
            has_work = any(tracked.due(self.redo) for _, tracked in opened)
            filler = self._filler(languages, opened) if has_work and languages[1] else None
            for file, tracked in opened:
                if filler is None or self.dry_run or not tracked.due(self.redo):
                    yield self._unchanged(tracked, languages, has_model=filler is not None)
                    continue
                try:
                    yield filler.fill(file, tracked, self.project.states).report
                except InputError as error:
                    yield unreadable(file, error)

    def _unchanged(self, tracked: TrackedCatalog, languages: Languages, has_model: bool) -> FileReport:
        tracked.remember()
        counts = Counter(entry.state.value for entry in tracked.entries)
        report = FileReport(str(tracked.path), tracked.language, counts, list(stale_entries(tracked)))
        due = tracked.due(self.redo)
        if has_model:
            counts.subtract(entry.state.value for entry in due)
            counts.update("to fill" if entry.state is State.MISSING else "to redo" for entry in due)
            report.counts = +counts
        elif due:
            cause = (
                "no model translates {} to {}".format(*languages)
                if languages[1]
                else "this names no language"
            )
            report.problems.append(Problem(report.file, None, None, "no model", cause))
        return report

    def _filler(self, languages: Languages, opened: _Opened) -> "Filler | None":
        from bleuprint.projects.filling import Filler
        from bleuprint.projects.model_choice import ModelChoice, serving
        from bleuprint.projects.resources import glossaries_for, memories_for, require_languages

        options = dict(self.options)
        for name, choose in (("memory", memories_for), ("glossary", glossaries_for)):
            if options.get(name):
                require_languages(options[name], self.project.files)
                options[name] = choose(options[name], languages, self.project.report) or None
        found = serving([ModelChoice(name, options, self.settings) for name in self.models], languages)
        if found is None:
            return None
        choice, translator = found
        filler = Filler(
            translator,
            choice.setup(translator),
            self.strict,
            self.redo,
            choice.has_close_matches,
        )
        return filler.with_memory_of(tracked for _, tracked in opened) if choice.uses_memory else filler
