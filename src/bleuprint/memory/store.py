"""A translation memory in one SQLite file. A reader connects for each batch, and so sees all that was learnt."""

import hashlib
import sqlite3
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example
from bleuprint.languages.tags import differ_in_region, language_of, matching
from bleuprint.memory import index
from bleuprint.memory.adaptation import template
from bleuprint.memory.pair import StoredPair, stored_pairs
from bleuprint.stored import Database, DatabaseFormat

MEMORY_FILE = "memory.sqlite"
"""In a run folder, beside the model."""

Languages = tuple[str | None, str | None]

_MAX_VERSIONS = 200  # of one source or template
_NEWEST = "ORDER BY learnt DESC, date DESC, position DESC"
_COLUMNS = (*StoredPair._fields, "source_hash", "version_hash", "template_hash")
_INSERT = f"INSERT INTO pairs ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
# How often each file, by the hash of its name, held a pair when it was last learnt
_FILES = (
    "CREATE TABLE files (file INTEGER, pair INTEGER, count INTEGER, PRIMARY KEY (file, pair)) WITHOUT ROWID"
)
_SCHEMA = (
    """CREATE TABLE pairs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, target TEXT NOT NULL, context TEXT,
        date TEXT NOT NULL, learnt INTEGER NOT NULL, position INTEGER NOT NULL,
        source_hash INTEGER NOT NULL, version_hash INTEGER NOT NULL, template_hash INTEGER NOT NULL,
        is_key INTEGER NOT NULL DEFAULT 0, plural_count INTEGER,
        UNIQUE (source_hash, version_hash))""",
    "CREATE INDEX templates ON pairs (template_hash, learnt, date, position)",
    "CREATE TABLE properties (name TEXT PRIMARY KEY, value)",
    index.SCHEMA,
    _FILES,
)


def _to_format_2(database: sqlite3.Connection) -> None:
    """Format 1 knew neither keys, plural forms nor files, and found words and placeholders by other rules."""
    database.execute("ALTER TABLE pairs ADD is_key INTEGER NOT NULL DEFAULT 0")
    database.execute("ALTER TABLE pairs ADD plural_count INTEGER")
    database.execute(_FILES)
    database.create_function("template_hash", 1, lambda source: _hash(template(source)))
    database.execute("UPDATE pairs SET template_hash = template_hash(source)")
    database.execute("INSERT INTO keys (keys) VALUES ('delete-all')")
    index.add(database, database.execute("SELECT id, source FROM pairs"))


_FORMAT = DatabaseFormat("memory", _SCHEMA, _to_format_2, application_id=int.from_bytes(b"BLEU"))


class Transaction:
    """A memory, unchanged by others for as long as this is open."""

    def __init__(self, database: sqlite3.Connection, path: Path | None) -> None:
        self._database, self._path = database, path

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM pairs").fetchone()[0])

    def __bool__(self) -> bool:
        return self._last_id() > 0

    def __iter__(self) -> Iterator[StoredPair]:
        """Oldest first."""
        return self._pairs("ORDER BY learnt, date, position")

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
        ours, theirs = (" to ".join(tag or "?" for tag in pair) for pair in zip(*sides, strict=True))
        cause = f"this memory translates {ours}, not {theirs}"
        if any(stored and wanted and not matching(wanted, [stored]) for stored, wanted in sides):
            raise InputError(str(self._path), cause)
        stored, wanted = sides[1]
        if stored and wanted and differ_in_region(stored, wanted):
            advice = f"to mix the regions, give the target language as {language_of(wanted)}"
            raise InputError(str(self._path), f"{cause}; {advice}")

    def claim(self, languages: Languages) -> None:
        """Record the languages of pairs that are to be added. They must be the memory's, if it has any."""
        self.require(languages)
        for name, language in zip(("source_lang", "target_lang"), languages, strict=True):
            self.set(name, self.get(name) or language)

    def with_source(self, source: str) -> list[StoredPair]:
        pairs = self._pairs(f"WHERE source_hash = ? {_NEWEST} LIMIT {_MAX_VERSIONS}", _hash(source))
        return [pair for pair in pairs if pair.source == source]

    def with_template(self, source: str) -> list[StoredPair]:
        clauses = f"WHERE template_hash = ? {_NEWEST} LIMIT {_MAX_VERSIONS}"
        return list(self._pairs(clauses, _hash(template(source))))

    def near(self, source: str, count: int) -> list[StoredPair]:
        ids = index.nearest(self._database, source, count, self._last_id())
        return list(self._pairs(f"WHERE id IN ({','.join(map(str, ids))})"))

    def corrections(self) -> Iterator[StoredPair]:
        """Newest first."""
        return self._pairs(f"WHERE learnt > 0 {_NEWEST}")

    def add(self, pairs: Iterable[StoredPair]) -> int:
        """Returns how many were given. A pair that is stored already becomes the newest."""
        ids, repeated = self._insert(pairs)
        self._renew(repeated)
        return len(ids)

    def correct(self, examples: Iterable[Example], file: str | None = None) -> tuple[int, list[StoredPair]]:
        """Add corrections; but a pair that their `file` held last time too is no new correction.

        Returns how many were given, and the later corrections of unchanged pairs, which stay in force.
        """
        # Later than every earlier correction, even if the clock was set back.
        now = max(time.time_ns(), int(self.get("learnt") or 0) + 1)
        ids, repeated = self._insert(stored_pairs(examples, now))
        later = {row: found for row, _ in repeated if file and (found := self._correction_of(row))}
        before = self._replace_record(file, ids) if file else Counter[int]()
        if not before and 2 * sum(row not in later for row, _ in repeated) > len(ids):
            # Nobody writes corrections that mostly say what the memory says: this is an old file by a new name.
            before = Counter(row for row, _ in repeated if row in later)
        changed, in_force = [], []
        for row, pair in repeated:
            before[row] -= 1
            if before[row] < 0 or pair.learnt != now:
                changed.append((row, pair))
            elif row in later:
                in_force.append(later[row])
        self._renew(changed)
        self._keep_contexts_apart(ids, now)
        return len(ids), in_force

    def forget(self, pairs: Iterable[StoredPair]) -> tuple[int, list[StoredPair]]:
        """Remove pairs with these sources and targets, in any context. Returns how many went, and those not found."""
        removed, not_found = [], []
        query = "SELECT id FROM pairs WHERE source_hash = ? AND source = ? AND target = ?"
        for pair in {pair[:2]: pair for pair in map(_composed, pairs)}.values():
            if found := self._database.execute(query, (_hash(pair.source), *pair[:2])).fetchall():
                removed += found
            else:
                not_found.append(pair)
        if removed:
            self._database.executemany("DELETE FROM pairs WHERE id = ?", removed)
            index.remove(self._database, [row for (row,) in removed])
        return len(removed), not_found

    def _insert(self, pairs: Iterable[StoredPair]) -> tuple[list[int], list[tuple[int, StoredPair]]]:
        """Stores the new pairs. Returns the ids of all, and the others with theirs."""
        last, first = self._last_id(), int(self.get("position") or 0)
        ids, repeated, latest = [], [], int(self.get("learnt") or 0)
        find = "SELECT id FROM pairs WHERE source_hash = ? AND version_hash = ?"
        for position, given in enumerate(pairs, first):
            pair = _composed(given)._replace(position=position)
            hashes, latest = (_hash(pair.source), _version_hash(pair)), max(latest, pair.learnt)
            if stored := self._database.execute(find, hashes).fetchone():
                ids.append(stored[0])
                repeated.append((stored[0], pair))
            else:
                values = (*pair, *hashes, _hash(template(pair.source)))
                ids.append(self._database.execute(_INSERT, values).lastrowid)
        index.add(
            self._database, self._database.execute("SELECT id, source FROM pairs WHERE id > ?", (last,))
        )
        self.set("position", str(first + len(ids)))
        self.set("learnt", str(latest))
        return ids, repeated

    def _renew(self, pairs: Iterable[tuple[int, StoredPair]]) -> None:
        query = """UPDATE pairs SET context = :context, is_key = :is_key, date = max(date, :date),
            learnt = :learnt, position = :position WHERE id = :id AND learnt <= :learnt"""
        self._database.executemany(query, ({"id": row, **pair._asdict()} for row, pair in pairs))

    def _replace_record(self, file: str, ids: list[int]) -> Counter[int]:
        """Notes which pairs a file holds, and returns those that it held."""
        key = _hash(file)
        before = Counter(dict(self._database.execute("SELECT pair, count FROM files WHERE file = ?", (key,))))
        self._database.execute("DELETE FROM files WHERE file = ?", (key,))
        self._database.executemany(f"INSERT INTO files VALUES ({key}, ?, ?)", Counter(ids).items())
        return before

    def _keep_contexts_apart(self, ids: list[int], now: int) -> None:
        """A correction without a context is not for all, if its source came with a context too."""
        query = """SELECT other.id FROM pairs AS own JOIN pairs AS other USING (source_hash)
            WHERE own.id = ? AND own.learnt = ? AND own.context IS NULL AND other.context != ''"""
        given = set(ids)
        for row in given:
            if any(other in given for (other,) in self._database.execute(query, (row, now)).fetchall()):
                self._database.execute("UPDATE pairs SET context = '' WHERE id = ?", (row,))

    def _correction_of(self, row: int) -> StoredPair | None:
        pair = next(self._pairs("WHERE id = ?", row))
        return next((other for other in self.with_source(pair.source) if other.corrects(pair)), None)

    def _pairs(self, clauses: str, *values: object) -> Iterator[StoredPair]:
        query = f"SELECT {', '.join(StoredPair._fields)} FROM pairs {clauses}"
        return map(StoredPair._make, self._database.execute(query, values))

    def _last_id(self) -> int:
        return int(self._database.execute("SELECT max(id) FROM pairs").fetchone()[0] or 0)


class Store:
    """Safe to share between threads. Without a `path`, it is temporary."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self._database = path, Database(_FORMAT, path)

    @classmethod
    def of(cls, pairs: Iterable[StoredPair]) -> Self:
        """A temporary memory."""
        with (store := cls()).writing() as memory:
            memory.add(pairs)
        return store

    def __reduce__(self) -> tuple[object, tuple[object]]:
        """For copying or pickling a model. A temporary memory travels whole."""
        if self.path:
            return Store, (self.path,)
        with self.reading() as memory:
            return Store.of, (list(memory),)

    @staticmethod
    def is_at(path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._database.reading() as database:
            yield Transaction(database, self.path)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self._database.writing() as database:
            yield Transaction(database, self.path)


def _composed(pair: StoredPair) -> StoredPair:
    source, target = (unicodedata.normalize("NFC", text) for text in pair[:2])
    return pair._replace(source=source, target=target)


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _version_hash(pair: StoredPair) -> int:
    form = "" if pair.plural_count is None else f"\0{pair.plural_count}"
    return _hash(f"{pair.target}\0{pair.context or ''}{form}")
