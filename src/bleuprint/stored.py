"""Stored JSON and SQLite files, and the one check of format versions."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import atomic_file, reading

Values = dict[str, Any]

_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_OLDEST_SQLITE = (3, 34)  # Debian 11's. So no statement may use RETURNING, or ON CONFLICT without a target
_WAIT_SECONDS = 3600  # for another process's transaction, which may add a million pairs
_WRITE_CACHE_KIB = 96 << 10  # readers wait only for a transaction that outgrows this, or commits


class Format:
    """A stored format. Version 1 has no `migrations`; each later version adds the one that leads to it."""

    def __init__(self, *migrations: Callable[[Values], Values]) -> None:
        self._migrations, self.version = migrations, 1 + len(migrations)

    def upgrade(self, path: Path, values: Values, version: Any) -> Values:
        _check_version(path, version, self.version)
        for migrate in self._migrations[version - 1 :]:
            values = migrate(values)
        return values

    def read(self, path: Path) -> Values:
        values = read_json(path)
        return self.upgrade(path, values, values.pop("format", None))

    def write(self, path: Path, values: Values) -> None:
        write_json(path, {"format": self.version, **values})


class DatabaseFormat:
    """The format of an SQLite file. `schema` makes the latest version, and `migrations` are as in `Format`."""

    def __init__(
        self,
        name: str,
        schema: Sequence[str],
        *migrations: Callable[[sqlite3.Connection], None],
        application_id: int = 0,
    ) -> None:
        self.name, self.version = name, 1 + len(migrations)
        self._schema, self._migrations, self._application_id = schema, migrations, application_id

    def create(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        marks = f"PRAGMA application_id = {self._application_id}", f"PRAGMA user_version = {self.version}"
        connection.executescript(";".join(["BEGIN", *self._schema, *marks, "COMMIT"]))
        return connection

    def version_of(self, path: Path, connection: sqlite3.Connection) -> int:
        if connection.execute("PRAGMA page_count").fetchone()[0] == 0:
            advice = f"restore it from a backup, or delete it to start a new {self.name}"
            raise InputError(path, f"this file is damaged: it has 0 bytes; {advice}")
        if connection.execute("PRAGMA application_id").fetchone()[0] != self._application_id:
            raise InputError(path, f"this SQLite file is not a bleuprint {self.name}")
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        _check_version(path, version, self.version)
        return version

    def upgrade(self, path: Path, connection: sqlite3.Connection) -> None:
        """In one transaction. Another process may have done it meanwhile."""
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for migrate in self._migrations[self.version_of(path, connection) - 1 :]:
                migrate(connection)
            connection.execute(f"PRAGMA user_version = {self.version}")


class Database:
    """An SQLite file that threads and processes may share. Without a `path`, it is temporary.

    Each block is one transaction, so a kill leaves the old content or the new, and writers take turns.
    An older format is migrated in place; if the file is read-only, in a temporary copy.
    """

    def __init__(self, format: DatabaseFormat, path: Path | None, private: bool = False) -> None:
        """A `private` file is made for its owner alone."""
        self._format, self.path, self._private = format, path, private
        self._lock = threading.RLock()
        self._temporary = None if path else format.create(_connect(None))
        self._copied_time: int | None = None  # when the file was last changed, if `_temporary` is its copy

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A file that is not there reads as empty."""
        with self._connection(writes=False) as connection, connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection(writes=True) as connection, connection:
            connection.execute(f"PRAGMA cache_size = -{_WRITE_CACHE_KIB}")
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _connection(self, writes: bool) -> Iterator[sqlite3.Connection]:
        try:
            if self.path is not None:
                if writes and not self.path.exists():
                    self._create(self.path)
                is_there = self.path.exists()
                with closing(
                    _connect(self.path) if is_there else self._format.create(_connect(None))
                ) as file:
                    if self._is_up_to_date(self.path, file, writes):
                        yield file
                        return
            assert self._temporary is not None
            with self._lock:
                yield self._temporary
        except sqlite3.DatabaseError as error:
            cause = f"the {self._format.name} cannot be used: {error}"
            raise InputError(self.path or "the temporary folder", cause) from None

    def _create(self, path: Path) -> None:
        """The file appears whole, so one of 0 bytes is always damage."""
        path.parent.mkdir(0o700 if self._private else 0o777, parents=True, exist_ok=True)
        with suppress(FileExistsError), atomic_file(path) as draft:
            if path.exists():  # another writer was first, and its file must not be replaced
                raise FileExistsError
            with closing(_connect(draft)) as connection:
                self._format.create(connection)
        if self._private:
            path.chmod(0o600)

    def _is_up_to_date(self, path: Path, file: sqlite3.Connection, writes: bool) -> bool:
        """Migrates the file if need be. False if only a copy could be migrated, which is then `_temporary`."""
        try:
            if self._format.version_of(path, file) < self._format.version:
                self._format.upgrade(path, file)
            return True
        except sqlite3.OperationalError as error:
            if writes or not error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise
        with self._lock:
            if (changed := path.stat().st_mtime_ns) != self._copied_time:
                self._temporary = self._temporary or _connect(None)
                file.backup(self._temporary)
                self._format.upgrade(path, self._temporary)
                self._copied_time = changed
        return False


def _connect(path: Path | None) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise BleuprintError(f"this Python has SQLite {sqlite3.sqlite_version}, and bleuprint needs {needed}")
    # By its plain name, since a Windows share has no URI that SQLite takes. No name means a temporary file.
    name = str(path.absolute()) if path else ""
    connection = sqlite3.connect(name, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
    return connection


def _check_version(path: Path, version: Any, latest: int) -> None:
    if not isinstance(version, int) or version < 1:
        raise InputError(path, "this file is damaged: it has no format version")
    if version > latest:
        raise InputError(path, f"has format {version}, and this bleuprint reads up to {latest}; upgrade it")


def json_line(values: Mapping[str, Any]) -> str:
    """Readable JSON on one line, also for readers that break lines where Unicode does."""
    return json.dumps(values, ensure_ascii=False).translate(_LINE_BREAKS)


def read_json(path: Path) -> Values:
    try:
        with reading(path):
            content = path.read_bytes()
        values = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(path, f"this is not valid JSON: {error.msg}", error.lineno) from None
    except UnicodeError:
        raise InputError(path, "this is not text") from None
    if not isinstance(values, dict):
        raise InputError(path, "a JSON object is expected")
    return values


def write_json(path: Path, values: Values) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(values, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
