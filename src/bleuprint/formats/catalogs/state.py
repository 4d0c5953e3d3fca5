"""The state file: for each entry, the source that it was translated from, and whether it is our draft.

A line stands for itself, and the lines are sorted, so that branches merge. Where a merge leaves an entry with several
lines, the one that fits its translation counts.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from bleuprint.errors import InputError
from bleuprint.files import atomic_file, reading, writing
from bleuprint.stored import Format

STATE_FILE = ".bleuprint-state"

_FORMAT = Format()
_HEADER = "# bleuprint state, format {}. Commit this file. In a conflict, keep the lines of both sides."
_VERSION = re.compile(r"# bleuprint state, format (\d{1,9})")
_CONFLICT_MARKS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_RECORD = re.compile(
    r"([0-9a-f]{8}) ([0-9a-f]{8})(?: draft:(\d\d?(?:,\d\d?)*))?(?: accepted:([\w,-]+))?", re.ASCII
)


class Record(NamedTuple):
    source: str
    target: str
    """These two are digests."""
    drafted: tuple[int, ...] = ()
    """The places of the forms that we wrote."""
    accepted: tuple[str, ...] = ()
    """The kinds of finding that a person has accepted."""

    def __str__(self) -> str:
        marks = {"draft": ",".join(map(str, self.drafted)), "accepted": ",".join(self.accepted)}
        return " ".join(
            [self.source, self.target, *(f"{name}:{marks[name]}" for name in marks if marks[name])]
        )

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _RECORD.fullmatch(text)):
            return None
        drafted = tuple(map(int, found[3].split(","))) if found[3] else ()
        return cls(found[1], found[2], drafted, tuple(found[4].split(",")) if found[4] else ())


class Section(NamedTuple):
    """The records of one translated file."""

    file: str
    """From the state file's folder."""
    language: str
    """Empty, unless the file can hold several."""


_Records = dict[Section, dict[str, list[Record]]]


class StateFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.records = self._read()
        self._changed: set[Section] = set()

    def section_of(self, file: Path, language: str) -> Section:
        return Section(file.resolve().relative_to(self.path.parent).as_posix(), language)

    def announce(self, section: Section, records: Mapping[str, Record]) -> None:
        """Add records before their drafts are written, so that after a kill no draft passes for a person's."""
        if not self.path.exists():
            self._write([])
        lines = "".join(f"\n{_line(section, key, record)}" for key, record in records.items())
        with writing(self.path), self.path.open("ab") as file:
            file.write(f"{lines}\n".encode())
            file.flush()
            os.fsync(file.fileno())
        for key, record in records.items():
            self.records.setdefault(section, {}).setdefault(key, []).append(record)
        self._changed.add(section)

    def replace(self, section: Section, records: Mapping[str, Record]) -> None:
        listed = {key: [record] for key, record in records.items()}
        if listed != self.records.get(section, {}):
            self.records[section] = listed
            self._changed.add(section)

    def save(self) -> None:
        if self._changed:
            self._write(self._changed)
            self._changed = set()

    def _write(self, sections: Iterable[Section]) -> None:
        """What another command has written meanwhile in other sections stays."""
        with atomic_file(self.path) as draft:
            merged = self._read() | {section: self.records[section] for section in sections}
            lines = {
                _line(section, key, record)
                for section, by_key in merged.items()
                for key, records in by_key.items()
                for record in records
            }
            draft.write_bytes("\n".join([_HEADER.format(_FORMAT.version), *sorted(lines), ""]).encode())

    def _read(self) -> _Records:
        if not self.path.exists():
            return {}
        with reading(self.path):
            text = self.path.read_text(encoding="utf-8-sig")
        version = _VERSION.search(text)
        _FORMAT.upgrade(self.path, {}, version and int(version[1]))
        records: _Records = {}
        for number, line in enumerate(text.split("\n"), start=1):
            if not line.strip() or line.startswith(("# bleuprint", *_CONFLICT_MARKS)):
                continue
            try:
                file, language, key, rest = map(_unescaped, line.rstrip().split("\t"))
                if (record := Record.parse(rest)) is None:
                    raise ValueError(rest)
            except ValueError:
                raise InputError(self.path, "this line is damaged; restore the file", number) from None
            records.setdefault(Section(file, language), {}).setdefault(key, []).append(record)
        return records


class StateFiles:
    """Each is read once."""

    def __init__(self, home: Path | None = None) -> None:
        """`home` is the folder for a new one. By default, and for a file outside it, that is the file's own."""
        self._home = home and home.resolve()
        self._opened: dict[Path, StateFile] = {}

    def of(self, file: Path) -> StateFile:
        """The one above `file` that has records of it; or else the nearest in its repository or in `home`."""
        folders: Sequence[Path] = file.resolve().parents
        home = self._home if self._home and self._home in folders else folders[0]
        repository = next((folder for folder in folders if (folder / ".git").exists()), None)
        if repository is not None:
            folders = [folder for folder in folders if folder.is_relative_to(repository)]
        found = [self._open(folder) for folder in folders if (folder / STATE_FILE).is_file()]
        for state in found:
            name = state.section_of(file, "").file
            if any(section.file == name for section in state.records):
                return state
        if found and (repository or found[0].path.is_relative_to(home)):
            return found[0]
        return self._open(home)

    def _open(self, folder: Path) -> StateFile:
        if folder not in self._opened:
            self._opened[folder] = StateFile(folder / STATE_FILE)
        return self._opened[folder]

    def save(self) -> None:
        for state in self._opened.values():
            state.save()


def _line(section: Section, key: str, record: Record) -> str:
    return "\t".join([*map(_escaped, (*section, key)), str(record)])


def _escaped(text: str) -> str:
    return text if text.isprintable() and "\\" not in text else json.dumps(text)[1:-1]


def _unescaped(text: str) -> str:
    return json.loads(f'"{text}"') if "\\" in text else text
