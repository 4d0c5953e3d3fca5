"""Filling one translated file, for `translate` and for `update`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from bleuprint.errors import InputError
from bleuprint.files import atomic_file
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import Edit, Entry, State
from bleuprint.formats.catalogs.pairs import approved_pairs
from bleuprint.formats.catalogs.state import StateFiles
from bleuprint.formats.examples import ReadReport
from bleuprint.memory.pair import stored_pairs
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store
from bleuprint.projects.reports import FileReport, FilledEntry, problem_at, stale_entries
from bleuprint.projects.translated_file import TranslatedFile
from bleuprint.projects.writing import Change, write_changes
from bleuprint.translation.filling import Draft, draft_entries, other_language_of
from bleuprint.translation.journal import Journal, journal_for
from bleuprint.translation.lazy import LazyTranslator
from bleuprint.translation.streaming import FileTranslator


class Filled(NamedTuple):
    report: FileReport
    drafts: Sequence[Draft]
    resumed: int
    """How many texts an interrupted command had translated."""


@dataclass(frozen=True)
class Filler:
    translator: LazyTranslator
    setup: str
    """As for `journal_for`."""
    strict: bool = False
    redo: bool = False
    has_close_matches: bool = True

    def with_memory_of(self, catalogs: Iterable[TrackedCatalog]) -> "Filler":
        """Their approved translations join the model's memory."""
        entries = chain.from_iterable(one.entries for one in catalogs)
        examples = approved_pairs(entries, ReadReport(), every_form=True)
        if not (
            pairs := [pair for pair in stored_pairs(examples) if pair.source.strip() and pair.target.strip()]
        ):
            return self
        config, memory = self.translator.config, self.translator.memory
        memory = memory or Memory(
            [], (config.source_lang, config.target_lang), has_close_matches=self.has_close_matches
        )
        memory = replace(memory, stores=[*memory.stores, Store.of(pairs)])
        return replace(self, translator=replace(self.translator, memory=memory))

    def drafts(
        self, tracked: TrackedCatalog, entries: Sequence[Entry], journal: Journal | None = None
    ) -> list[Draft]:
        if cause := other_language_of(tracked.catalog, self.translator.config):
            raise InputError(tracked.path, cause)
        files = FileTranslator(self.translator, tracked.catalog.files.source.path, journal)
        return draft_entries(tracked.catalog, entries, files, self.strict)

    def fill(self, file: TranslatedFile, tracked: TrackedCatalog, states: StateFiles) -> Filled:
        """`tracked` is `file` as it was opened. The target is written whole or not at all."""
        assert file.target is not None
        changes = dict(_approved_in_source(file, tracked))
        due = [entry for entry in tracked.due(self.redo) if entry.key not in changes]
        with (
            atomic_file(file.target) as scratch,
            journal_for(file.target, self.setup) if file.is_stored else nullcontext() as journal,
        ):
            drafts = self.drafts(tracked, due, journal)
            changes |= {draft.entry.key: Change(draft.entry, draft.edit) for draft in drafts}
            written, keys = write_changes(file, changes, states, scratch)
        if file.is_stored and file.kind.has_keys:
            written.remember()
        drafts = [draft for draft in drafts if draft.entry.key in keys]
        return Filled(report_on(written, drafts), drafts, journal.resumed if journal else 0)


def report_on(tracked: TrackedCatalog, drafts: Sequence[Draft]) -> FileReport:
    by_key = {draft.entry.key: draft for draft in drafts}
    report = FileReport(str(tracked.path), tracked.language, Counter())
    for entry in tracked.entries:
        if (draft := by_key.get(entry.key)) is None:
            report.counts[entry.state.value] += 1
            continue
        report.problems += (problem_at(tracked, entry, one.kind, one.message) for one in draft.findings)
        if not draft.edit.targets:
            report.counts["left empty" if draft.entry.state is State.MISSING else "not redone"] += 1
            continue
        report.counts["filled" if draft.entry.state is State.MISSING else "redone"] += 1
        report.filled.append(_as_filled(tracked, entry, draft))
    redone = {key for key, draft in by_key.items() if draft.edit.targets}
    report.problems += (problem for problem in stale_entries(tracked) if problem.key not in redone)
    return report


def _as_filled(tracked: TrackedCatalog, entry: Entry, draft: Draft) -> FilledEntry:
    one, line = draft.weakest, entry.line or entry.source_line
    match = one.match.source if one.match and one.origin != "model" else None
    return FilledEntry(
        file=str(tracked.path if entry.line else tracked.catalog.files.source.path),
        line=line,
        key=entry.key,
        source=one.source,
        target=one.text,
        origin=one.origin,
        match=match,
        differing=one.differing if match else (),
        confidence=round(one.confidence, 3),
        calibrated=one.calibrated,
    )


def _approved_in_source(file: TranslatedFile, tracked: TrackedCatalog) -> Iterator[tuple[str, Change]]:
    """A source in the target's own language may have a person's translation where the target has none."""
    if not file.kind.is_bilingual or tracked.catalog.files.target is None:
        return
    source = replace(file, target=None).open(StateFiles(), ReadReport())
    if source.catalog.languages[1] is None or source.catalog.languages[1] != tracked.catalog.languages[1]:
        return
    approved = {entry.key: entry for entry in source.entries if entry.state is State.APPROVED}
    for entry in tracked.due(redo=True):
        if (theirs := approved.get(entry.key)) and theirs.sources == entry.sources:
            forms = (theirs if at in entry.open_forms else entry for at in range(len(entry.forms)))
            targets = tuple(owner.targets[at] for at, owner in enumerate(forms))
            yield entry.key, Change(entry, Edit(targets, approves=True))
