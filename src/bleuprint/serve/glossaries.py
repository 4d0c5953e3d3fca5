"""The glossaries that clients upload, in one SQLite file. A change is on disk when its call returns."""

import sqlite3
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bleuprint.glossary.files import load_glossary
from bleuprint.glossary.glossary import Glossary
from bleuprint.serve.errors import NotFoundError, RequestError, TooLargeError
from bleuprint.stored import Database, DatabaseFormat

MAX_GLOSSARIES = 1_000
MAX_ENTRIES = 20_000
"""Of one glossary, in one language pair."""

Languages = tuple[str, str]
Dictionaries = Mapping[Languages, Mapping[str, str]]

_SCHEMA = (
    "CREATE TABLE glossaries (id TEXT PRIMARY KEY, name TEXT NOT NULL, created TEXT NOT NULL)",
    # A changed dictionary gets a new version, which is never used again.
    """CREATE TABLE dictionaries (
        version INTEGER PRIMARY KEY AUTOINCREMENT, glossary TEXT NOT NULL REFERENCES glossaries ON DELETE CASCADE,
        source TEXT NOT NULL, target TEXT NOT NULL, size INTEGER NOT NULL, tsv TEXT NOT NULL,
        UNIQUE (glossary, source, target))""",
)
_FORMAT = DatabaseFormat("store of glossaries", _SCHEMA)


class GlossaryInfo(NamedTuple):
    id: str
    name: str
    created: str
    sizes: dict[Languages, int]
    """The number of entries for each language pair."""


class GlossaryStore:
    """Threads and processes may share it. Its file appears with the first glossary."""

    def __init__(self, path: Path) -> None:
        self._database = Database(_FORMAT, path, private=True)
        self._compiled = lru_cache(16)(self._compile)
        self.all()  # a file that cannot be used is refused at the start

    def create(self, name: str, dictionaries: Dictionaries) -> GlossaryInfo:
        _check(dictionaries)
        glossary_id, created = str(uuid.uuid4()), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        with self._database.writing() as database:
            if database.execute("SELECT count(*) FROM glossaries").fetchone()[0] >= MAX_GLOSSARIES:
                raise RequestError(f"the server holds its limit of {MAX_GLOSSARIES:,} glossaries; delete one")
            database.execute("INSERT INTO glossaries VALUES (?, ?, ?)", (glossary_id, name, created))
            _store(database, glossary_id, dictionaries)
            return _info(database, glossary_id)

    def update(
        self, glossary_id: str, name: str | None, dictionaries: Dictionaries, merge: bool
    ) -> GlossaryInfo:
        """Each of `dictionaries` replaces the one for its languages, or with `merge` is added to it."""
        with self._database.writing() as database:
            for languages in dictionaries.keys() & _info(database, glossary_id).sizes if merge else ():
                merged = _entries(_tsv(database, glossary_id, languages)) | dict(dictionaries[languages])
                dictionaries = {**dictionaries, languages: merged}
            _check(dictionaries)
            database.execute(
                "UPDATE glossaries SET name = coalesce(?, name) WHERE id = ?", (name, glossary_id)
            )
            _info(database, glossary_id)
            _store(database, glossary_id, dictionaries)
            return _info(database, glossary_id)

    def delete(self, glossary_id: str, languages: Languages | None = None) -> None:
        """The glossary, or only its dictionary for `languages`."""
        with self._database.writing() as database:
            if languages is None:
                database.execute("DELETE FROM glossaries WHERE id = ?", (_info(database, glossary_id).id,))
            else:
                version = _version(database, glossary_id, languages)
                database.execute("DELETE FROM dictionaries WHERE version = ?", (version,))

    def all(self) -> Sequence[GlossaryInfo]:
        with self._database.reading() as database:
            rows = database.execute("SELECT id FROM glossaries ORDER BY rowid").fetchall()
            return [_info(database, glossary_id) for (glossary_id,) in rows]

    def info(self, glossary_id: str) -> GlossaryInfo:
        with self._database.reading() as database:
            return _info(database, glossary_id)

    def tsv(self, glossary_id: str, languages: Languages) -> str:
        with self._database.reading() as database:
            return _tsv(database, glossary_id, languages)

    def compiled(self, glossary_id: str, languages: Languages) -> Glossary:
        """The same object for as long as it is unchanged, so that its requests share batches."""
        with self._database.reading() as database:
            version = _version(database, glossary_id, languages)
        return self._compiled(glossary_id, languages, version)

    def _compile(self, glossary_id: str, languages: Languages, version: int) -> Glossary:
        return load_glossary(_entries(self.tsv(glossary_id, languages)), languages)


def _check(dictionaries: Dictionaries) -> None:
    for languages, entries in dictionaries.items():
        if len(entries) > MAX_ENTRIES:
            raise TooLargeError(f"a glossary may have {MAX_ENTRIES:,} entries, and this has {len(entries):,}")
        load_glossary(entries, languages)  # what it refuses is refused now, and not at each translation


def _store(database: sqlite3.Connection, glossary_id: str, dictionaries: Dictionaries) -> None:
    for languages, entries in dictionaries.items():
        row = glossary_id, *languages, len(entries), "\n".join(map("\t".join, entries.items()))
        database.execute("REPLACE INTO dictionaries VALUES (NULL, ?, ?, ?, ?, ?)", row)


def _info(database: sqlite3.Connection, glossary_id: str) -> GlossaryInfo:
    if not (
        row := database.execute(
            "SELECT name, created FROM glossaries WHERE id = ?", (glossary_id,)
        ).fetchone()
    ):
        raise NotFoundError("there is no glossary with this id")
    query = "SELECT source, target, size FROM dictionaries WHERE glossary = ?"
    sizes = {(source, target): size for source, target, size in database.execute(query, (glossary_id,))}
    return GlossaryInfo(glossary_id, row[0], row[1], sizes)


def _version(database: sqlite3.Connection, glossary_id: str, languages: Languages) -> int:
    if languages not in _info(database, glossary_id).sizes:
        raise RequestError("this glossary has no entries for {} to {}".format(*languages))
    query = "SELECT version FROM dictionaries WHERE glossary = ? AND source = ? AND target = ?"
    return int(database.execute(query, (glossary_id, *languages)).fetchone()[0])


def _tsv(database: sqlite3.Connection, glossary_id: str, languages: Languages) -> str:
    version = _version(database, glossary_id, languages)
    return str(database.execute("SELECT tsv FROM dictionaries WHERE version = ?", (version,)).fetchone()[0])


def _entries(tsv: str) -> dict[str, str]:
    return dict(line.split("\t") for line in tsv.split("\n"))
