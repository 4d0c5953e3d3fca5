"""A translation memory in one SQLite file.

Every change is one transaction, so a kill leaves the old memory or the new one, and writers take
turns. A reader connects for each batch, and so sees what was learnt up to that moment.

The index holds a hash of each word and pair of words. A look-up reads a bounded number of entries
for each, the newest first, so its cost does not grow with the memory.
"""

import hashlib
import math
import sqlite3
import threading
import time
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bleuprint.errors import InputError
from bleuprint.languages.tags import matching
from bleuprint.memory.adaptation import template
from bleuprint.memory.similarity import words

FORMAT = 1
MEMORY_FILE = "memory.sqlite"
"""In a run folder, beside the model."""

Languages = tuple[str | None, str | None]

_APPLICATION_ID = int.from_bytes(b"BLEU")
_WAIT_SECONDS = 3600  # for another process's transaction
_WRITE_CACHE_KIB = 96 << 10  # readers wait only for a transaction that outgrows this, or commits
_HITS_PER_KEY = 200
_MAX_KEYS = 160  # of one look-up
_MAX_VERSIONS = 200  # of one source or template
_LENGTHS = 256  # an index entry is id × this + words, so that ranking needs no pair to be read

_SCHEMA = (
    """CREATE TABLE pairs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, target TEXT NOT NULL, context TEXT,
        date TEXT NOT NULL, learnt INTEGER NOT NULL, position INTEGER NOT NULL,
        source_hash INTEGER NOT NULL, version_hash INTEGER NOT NULL, template_hash INTEGER NOT NULL,
        UNIQUE (source_hash, version_hash))""",
    "CREATE INDEX templates ON pairs (template_hash, learnt, date, position)",
    "CREATE VIRTUAL TABLE keys USING fts5(hashes, content='', detail=none, columnsize=0, tokenize=ascii)",
    "CREATE TABLE properties (name TEXT PRIMARY KEY, value)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_ENTRIES = "SELECT source, target, context, date, learnt, position FROM pairs"
_NEWEST = f"ORDER BY learnt DESC, date DESC, position DESC LIMIT {_MAX_VERSIONS}"


class Entry(NamedTuple):
    source: str
    target: str
    context: str | None = None
    date: str = ""
    """In UTC, as TMX writes it: 20240131T120000Z. Empty if the data gave none."""
    learnt: int = 0
    """For a correction, when it was added, in nanoseconds."""
    position: int = 0
    """In the order of adding."""


class Transaction:
    """A memory, unchanged by others for as long as this is open."""

    def __init__(self, database: sqlite3.Connection, path: Path | None) -> None:
        self._database, self._path = database, path

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM pairs").fetchone()[0])

    def __bool__(self) -> bool:
        return self._last_id() > 0

    def __iter__(self) -> Iterator[Entry]:
        """Oldest first."""
        return self._entries("ORDER BY learnt, date, position")

    def get(self, name: str) -> str | None:
        row = self._database.execute("SELECT value FROM properties WHERE name = ?", (name,)).fetchone()
        return None if row is None else row[0]

    def set(self, name: str, value: str | None) -> None:
        self._database.execute("REPLACE INTO properties VALUES (?, ?)", (name, value))

    @property
    def languages(self) -> Languages:
        return self.get("source_lang"), self.get("target_lang")

    def require(self, languages: Languages) -> None:
        sides = list(zip(self.languages, languages, strict=True))
        if any(stored and wanted and not matching(wanted, [stored]) for stored, wanted in sides):
            ours, theirs = (" to ".join(tag or "?" for tag in pair) for pair in zip(*sides, strict=True))
            raise InputError(str(self._path), f"this memory translates {ours}, not {theirs}")

    def claim(self, languages: Languages) -> None:
        """Record the languages of pairs that are to be added. They must be the memory's, if it has any."""
        self.require(languages)
        for name, language in zip(("source_lang", "target_lang"), languages, strict=True):
            self.set(name, self.get(name) or language)

    def with_source(self, source: str) -> list[Entry]:
        entries = self._entries(f"WHERE source_hash = ? {_NEWEST}", _hash(source))
        return [entry for entry in entries if entry.source == source]

    def with_template(self, source: str) -> list[Entry]:
        return list(self._entries(f"WHERE template_hash = ? {_NEWEST}", _hash(template(source))))

    def near(self, source: str, count: int) -> list[Entry]:
        """The `count` pairs that share the most and the rarest words with `source`, for their length."""
        last = self._last_id()
        source_words, hits, weights = words(source), [], []
        for key in _keys(source_words)[:_MAX_KEYS]:
            query = "SELECT group_concat(rowid) FROM (SELECT rowid FROM keys(?) ORDER BY rowid DESC LIMIT ?)"
            if listed := self._database.execute(query, (key, _HITS_PER_KEY)).fetchone()[0]:
                found = np.fromstring(listed, np.int64, sep=",")
                searched = last if len(found) < _HITS_PER_KEY else last + 1 - found.min() // _LENGTHS
                hits.append(found)
                weights.append(math.log(1 + searched / len(found)))
        if not hits:
            return []
        rows, owners = np.unique(np.concatenate(hits), return_inverse=True)
        shared = np.bincount(owners, np.repeat(weights, list(map(len, hits))))
        scores = shared / (rows % _LENGTHS + len(source_words) + 2)
        ids = (rows[scores.argsort(kind="stable")[-count:]] // _LENGTHS).tolist()
        return list(self._entries(f"WHERE id IN ({','.join(map(str, ids))})"))

    def add(self, entries: Iterable[Entry], corrections: bool = False) -> int:
        """Returns how many were given. A pair that is stored already becomes the newest."""
        last, first = self._last_id(), int(self.get("position") or 0)
        # Later than every earlier correction, even if the clock was set back.
        learnt = max(time.time_ns(), int(self.get("learnt") or 0) + 1) if corrections else 0
        rows = (_row(entry, learnt, position) for position, entry in enumerate(entries, first))
        count = self._database.executemany(
            """INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            date = max(date, excluded.date), learnt = max(learnt, excluded.learnt), position = excluded.position""",
            rows,
        ).rowcount
        added = self._database.execute("SELECT id, source FROM pairs WHERE id > ?", (last,))
        self._database.executemany("INSERT INTO keys (rowid, hashes) VALUES (?, ?)", map(_indexed, added))
        self.set("position", str(first + count))
        if corrections:
            self.set("learnt", str(learnt))
        return count

    def forget(self, entries: Iterable[Entry]) -> tuple[int, list[Entry]]:
        """Remove pairs with these sources and targets, in any context. Returns how many went, and those not found."""
        removed, strangers = [], []
        for entry in {entry[:2]: entry for entry in entries}.values():
            source, target = _composed(entry.source), _composed(entry.target)
            query = (
                "DELETE FROM pairs WHERE source_hash = ? AND source = ? AND target = ? RETURNING id, source"
            )
            found = self._database.execute(query, (_hash(source), source, target)).fetchall()
            removed += found
            strangers += [] if found else [entry]
        if removed:
            query = "INSERT INTO keys (keys, rowid, hashes) VALUES ('delete', ?, ?)"
            self._database.executemany(query, map(_indexed, sorted(removed)))
            self._database.execute("INSERT INTO keys (keys) VALUES ('optimize')")  # or the hashes would stay
        return len(removed), strangers

    def _entries(self, clauses: str, *values: object) -> Iterator[Entry]:
        return map(Entry._make, self._database.execute(f"{_ENTRIES} {clauses}", values))

    def _last_id(self) -> int:
        return int(self._database.execute("SELECT max(id) FROM pairs").fetchone()[0] or 0)


class Store:
    """Safe to share between threads. Without a `path`, it is temporary."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._lock = threading.Lock()
        # SQLite keeps a nameless database in a file that no other process can open.
        self._temporary = None if path else sqlite3.connect("", isolation_level=None, check_same_thread=False)

    def __getstate__(self) -> tuple[Path | None, bytes | None]:
        """For copying or pickling a model. A temporary memory travels whole."""
        with self._lock:
            return self.path, self._temporary.serialize() if self._temporary else None

    def __setstate__(self, state: tuple[Path | None, bytes | None]) -> None:
        Store.__init__(self, state[0])
        if self._temporary and state[1]:
            self._temporary.deserialize(state[1])

    @staticmethod
    def is_at(path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"

    @contextmanager
    def reading(self) -> Iterator[Transaction | None]:
        """None while nothing was ever stored."""
        if self.path is not None and not self.path.exists():
            yield None
            return
        with self._connection("rw") as database:  # after a writer was killed, a reader rolls back
            database.execute("BEGIN")
            yield Transaction(database, self.path) if self._has_schema(database) else None

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self._connection("rwc") as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute(f"PRAGMA cache_size = -{_WRITE_CACHE_KIB}")
            database.execute("BEGIN IMMEDIATE")
            for statement in () if self._has_schema(database) else _SCHEMA:
                database.execute(statement)
            yield Transaction(database, self.path)

    @contextmanager
    def _connection(self, mode: str) -> Iterator[sqlite3.Connection]:
        """Commits when the block succeeds, and rolls back otherwise."""
        try:
            if self.path is None:
                assert self._temporary is not None
                with self._lock, self._temporary:
                    yield self._temporary
            else:
                address = f"{self.path.absolute().as_uri()}?mode={mode}"
                database = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
                with closing(database), database:
                    yield database
        except sqlite3.DatabaseError as error:
            raise InputError(
                self.path or "the temporary folder", f"the memory cannot be used: {error}"
            ) from None

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        if database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(str(self.path), "this SQLite file is not a bleuprint memory")
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            cause = (
                f"this memory has format {version}, and this release reads up to {FORMAT}; upgrade bleuprint"
            )
            raise InputError(str(self.path), cause)
        return True


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def _row(entry: Entry, learnt: int, position: int) -> tuple[object, ...]:
    source, target = _composed(entry.source), _composed(entry.target)
    hashes = map(_hash, (source, f"{target}\0{entry.context or ''}", template(source)))
    return source, target, entry.context, entry.date, learnt, position, *hashes


def _keys(source_words: list[str]) -> list[str]:
    """The first and the last word pair up with the edges, so that a short source finds its like."""
    texts = (text for pair in pairwise(["", *source_words, ""]) for text in (" ".join(pair), pair[1]) if text)
    return [f"{zlib.crc32(text.encode()):x}" for text in dict.fromkeys(texts)]


def _indexed(pair: tuple[int, str]) -> tuple[int, str]:
    source_words = words(pair[1])
    return pair[0] * _LENGTHS + min(len(source_words), _LENGTHS - 1), " ".join(_keys(source_words))
