"""Telling our drafts and stale translations from a person's current ones, in any format."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from bleuprint.formats.catalogs.entries import Catalog, Entry, State, digest
from bleuprint.formats.catalogs.state import Record, StateFiles


def record_of(entry: Entry, drafted: Sequence[int] = ()) -> Record:
    """A plural form that is added empty, as when the language is first known, changes neither digest."""
    return Record(digest(dict.fromkeys(entry.sources)), digest(filter(None, entry.targets)), tuple(drafted))


class TrackedCatalog:
    """A catalog with what is recorded of it: in its entries' notes, or else in the state file."""

    def __init__(
        self,
        catalog: Catalog,
        states: StateFiles | None = None,
        path: Path | None = None,
        newer: Mapping[str, Record] | None = None,
    ) -> None:
        """`path` is where the translations are or will be. `newer` records outweigh the stored ones."""
        self.catalog = catalog
        self.path = path or (catalog.files.target or catalog.files.source).path
        self.state_file = (states or StateFiles()).of(self.path)
        self.language = catalog.languages[1] or catalog.files.target_lang
        self.section = self.state_file.section_of(self.path, (catalog.is_bilingual and self.language) or "")
        self._stored = self.state_file.records.get(self.section, {})
        if newer:
            self._stored = self._stored | {key: [record] for key, record in newer.items()}
        self.records: dict[str, Record] = {}
        """By key, what holds now for each entry that has a translation."""
        self.entries = list(map(self._tracked, catalog.entries))
        """With their true states."""

    def due(self, redo: bool = False) -> list[Entry]:
        """The entries to translate."""
        states = (
            {State.MISSING, State.OUTDATED_DRAFT, State.DRAFT}
            if redo
            else {State.MISSING, State.OUTDATED_DRAFT}
        )
        return [entry for entry in self.entries if entry.state in states and entry.open_forms]

    def accept(self, entry: Entry, kinds: set[str]) -> None:
        """Findings of these kinds are to stay quiet until the entry changes."""
        record = self.records[entry.key]
        self.records[entry.key] = record._replace(accepted=tuple(sorted(kinds.union(record.accepted))))

    def remember(self) -> None:
        """Put the records in the state file, but for what the catalog says itself."""
        records = self.records
        if self.catalog.keeps_notes:
            records = {key: record for key, record in records.items() if record.accepted}
        self.state_file.replace(self.section, records)

    def _tracked(self, entry: Entry) -> Entry:
        if entry.state is State.UNTRANSLATABLE or not any(entry.targets):
            return entry
        if entry.state is State.ORPHANED:  # its key may come back, and it may be one form of a plural
            for key in (entry.key, entry.key.rpartition(".")[0], entry.key.rpartition("_")[0]):
                if self._stored.get(key):
                    self.records.setdefault(key, max(self._stored[key], key=lambda record: record.drafted))
            return entry
        now = record_of(entry)
        record = self._drafts_in_notes(entry, now) if self.catalog.keeps_notes else self._in_file(entry, now)
        if self.catalog.marks_review and entry.state is State.APPROVED:
            record = record._replace(drafted=())
        self.records[entry.key] = record
        if record.drafted:
            entry = replace(entry, drafted=record.drafted)
        if record.source != now.source:
            is_ours = len(entry.open_forms) == len(entry.forms)
            return replace(entry, state=State.OUTDATED_DRAFT if is_ours else State.STALE)
        if record.drafted and entry.state in (State.APPROVED, State.UNREVIEWED):
            return replace(entry, state=State.DRAFT)
        return entry

    def _drafts_in_notes(self, entry: Entry, now: Record) -> Record:
        for stored in self._stored.get(entry.key, ()):
            if stored[:2] == now[:2]:
                now = now._replace(accepted=stored.accepted)
        for noted in filter(None, map(Record.parse, entry.notes)):
            if noted.target == now.target:
                return noted._replace(accepted=now.accepted if noted.source == now.source else ())
        return now

    def _in_file(self, entry: Entry, now: Record) -> Record:
        stored = self._stored.get(entry.key)
        if not stored:
            return self._moved_drafts.get(now[:2], now)
        if unedited := [record for record in stored if record.target == now.target]:
            return max(unedited, key=lambda record: (record.source == now.source, record.drafted))
        if any(record.source == now.source or not record.drafted for record in stored):
            return now
        # Drafts are edited all the time, so nothing says that this edit was made for the new source.
        return now._replace(source=stored[0].source)

    @cached_property
    def _moved_drafts(self) -> dict[tuple[str, str], Record]:
        """Drafts whose key or file is gone. Under a new name, they are drafts still."""
        keys, drafts = {entry.key for entry in self.catalog.entries}, dict[tuple[str, str], Record]()
        for section, by_key in self.state_file.records.items():
            is_own = section == self.section
            if is_own or not (self.state_file.path.parent / section.file).exists():
                gone = (record for key in by_key if not (is_own and key in keys) for record in by_key[key])
                drafts |= {record[:2]: record for record in gone if record.drafted}
        return drafts
