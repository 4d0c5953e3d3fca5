"""Writing edits into a translated file as it is at that moment, so that nobody's newer work is lost."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bleuprint.formats.catalogs.drafts import TrackedCatalog, record_of
from bleuprint.formats.catalogs.entries import Edit, Entry
from bleuprint.formats.catalogs.state import StateFiles
from bleuprint.formats.examples import ReadReport
from bleuprint.projects.translated_file import TranslatedFile


class Change(NamedTuple):
    entry: Entry
    """As it was when the edit was decided on."""
    edit: Edit


class Written(NamedTuple):
    tracked: TrackedCatalog
    """The new content. Once that is in its place, `remember` it."""
    keys: set[str]
    """Those of the changes that were made."""


def write_changes(
    file: TranslatedFile, changes: Mapping[str, Change], states: StateFiles, scratch: Path
) -> Written:
    """Write the target's new content to `scratch`. An entry that has changed meanwhile is left alone."""
    assert file.target is not None
    while True:
        before = _content(file.target) if file.is_stored else None
        current = file.open(states, ReadReport())
        made = {
            entry.key: changes[entry.key]
            for entry in current.entries
            if entry.key in changes and _is_same(entry, changes[entry.key].entry)
        }
        scratch.write_bytes(current.catalog.write({key: change.edit for key, change in made.items()}))
        if not (file.is_stored and file.kind.has_keys):
            return Written(current, set(made))
        written = _tracked_anew(file, current, made, states, scratch)
        if _content(file.target) == before:
            return Written(written, set(made))


def _tracked_anew(
    file: TranslatedFile,
    before: TrackedCatalog,
    made: Mapping[str, Change],
    states: StateFiles,
    scratch: Path,
) -> TrackedCatalog:
    """The drafts are recorded as the format reads them back, which may differ from what it was given."""
    catalog = file.read_back(scratch)
    tracked = TrackedCatalog(catalog, states, file.target)
    if catalog.keeps_notes:
        return tracked
    records = dict(before.records) if before.section != tracked.section else {}
    for entry in catalog.entries:
        if entry.key in made and (change := made[entry.key]).edit.targets:
            records[entry.key] = record_of(entry, () if change.edit.approves else change.entry.open_forms)
    if records:
        tracked.state_file.announce(tracked.section, records)
    return TrackedCatalog(catalog, states, file.target, records)


def _is_same(entry: Entry, earlier: Entry) -> bool:
    return entry.forms == earlier.forms and entry.state is earlier.state


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
