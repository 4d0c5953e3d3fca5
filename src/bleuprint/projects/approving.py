"""Making translations a person's without an edit."""

from collections.abc import Callable

from bleuprint.files import atomic_file
from bleuprint.formats.catalogs.drafts import record_of
from bleuprint.formats.catalogs.entries import Edit, Entry, State
from bleuprint.projects.project import Project
from bleuprint.projects.translated_file import TranslatedFile
from bleuprint.projects.writing import Change, write_changes

_UNAPPROVED = (State.DRAFT, State.UNREVIEWED, State.STALE, State.OUTDATED_DRAFT)


def approve_file(project: Project, file: TranslatedFile, is_chosen: Callable[[Entry], bool] | None) -> int:
    """Without `is_chosen`, all drafts are. Returns how many entries were approved."""
    assert file.target is not None
    tracked = file.open(project.states, project.report)
    entries = [entry for entry in tracked.entries if entry.state is State.DRAFT]
    if is_chosen is not None:
        entries = [
            one for one in tracked.entries if one.state in _UNAPPROVED and all(one.targets) and is_chosen(one)
        ]
    if not entries:
        return 0
    count = len(entries)
    if file.kind.marks_review:
        changes = {entry.key: Change(entry, Edit(entry.targets, approves=True)) for entry in entries}
        with atomic_file(file.target) as scratch:
            tracked, keys = write_changes(file, changes, project.states, scratch)
        count = len(keys)
    else:
        for entry in entries:
            accepted = tracked.records[entry.key].accepted if entry.state is State.DRAFT else ()
            tracked.records[entry.key] = record_of(entry)._replace(accepted=accepted)
    tracked.remember()
    project.states.save()
    return count
