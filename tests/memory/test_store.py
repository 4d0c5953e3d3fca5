import multiprocessing
import os
import shutil
import signal
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from bleuprint.errors import BleuprintError, InputError
from bleuprint.memory.pair import StoredPair
from bleuprint.memory.store import Store


@pytest.fixture
def store(tmp_path):
    with (store := Store(tmp_path / "my memory?.sqlite")).writing() as memory:
        memory.add([StoredPair("Open the gate", "Öffne das Tor")])
    return store


def pairs(store):
    with store.reading() as memory:
        return [entry[:2] for entry in memory]


def numbered(count, name="item"):
    return (StoredPair(f"{name} {number}", f"Ding {number}") for number in range(count))


def test_a_pair_is_stored_once_and_composed(store):
    with store.writing() as memory:
        assert memory.add([StoredPair("Open the gate", "O\u0308ffne das Tor")] * 2) == 2
    assert pairs(store) == [("Open the gate", "Öffne das Tor")]


def test_an_error_in_the_data_adds_nothing(store):
    def faulty():
        yield from numbered(3)
        raise InputError("data", "bad line")

    with pytest.raises(InputError, match="bad line"), store.writing() as memory:
        memory.add(faulty())
    assert len(pairs(store)) == 1


def _die_while_writing(path):
    with Store(path).writing() as memory:
        memory._database.execute("PRAGMA cache_size = 1")  # so that changed pages reach the file
        memory.add(numbered(2000))
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_writer_leaves_the_old_memory(store):
    size, writer = store.path.stat().st_size, multiprocessing.get_context("fork").Process
    (process := writer(target=_die_while_writing, args=[store.path])).start()
    process.join()
    assert store.path.stat().st_size > size
    assert pairs(store) == [("Open the gate", "Öffne das Tor")]


def test_writers_take_turns_even_when_the_file_is_new(tmp_path):
    def write(name):
        with Store(tmp_path / "new.sqlite").writing() as memory:
            memory.add(numbered(100, name))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert len(pairs(Store(tmp_path / "new.sqlite"))) == 400


def test_a_forgotten_pair_leaves_no_trace_in_the_file(store):
    secret = StoredPair("the zanzibar password", "das Sansibar-Kennwort")
    with store.writing() as memory:
        memory.add([secret, secret._replace(context="menu"), *numbered(300)])
    assert b"Sansibar" in store.path.read_bytes()
    with store.writing() as memory:
        other = StoredPair("Open the gate", "another target")
        assert memory.forget([secret, other]) == (2, [other])
        assert [entry.source for entry in memory.near("the zanzibar password", 5)] == ["Open the gate"]
    assert [path.name for path in store.path.parent.iterdir()] == [store.path.name]
    assert b"anzibar" not in store.path.read_bytes()
    assert b"Sansibar" not in store.path.read_bytes()


def test_an_old_close_pair_is_found_behind_many_newer_ones_with_its_common_words(store):
    with store.writing() as memory:
        memory.add(StoredPair(f"Open the window {number}", "x") for number in range(1000))
        assert "Open the gate" in [entry.source for entry in memory.near("Open the old gate", 3)]


def test_words_are_found_without_spaces_case_or_accelerators(store):
    with store.writing() as memory:
        memory.add([StoredPair("ファイルを開く", "Open the file"), StoredPair("Sa_ve", "Speichern")])
        assert [entry.target for entry in memory.near("ファイルを閉じる", 5)] == ["Open the file"]
        assert [entry.target for entry in memory.near("~SAVE...", 5)] == ["Speichern"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 3", "has format 3"), ("PRAGMA application_id = 7", "not a bleuprint memory")],
)
def test_another_format_is_refused(store, change, cause):
    with closing(sqlite3.connect(store.path)) as database:
        database.execute(change)
    with pytest.raises(InputError, match=cause):
        pairs(store)


def test_a_damaged_file_is_named(store):
    store.path.write_bytes(store.path.read_bytes()[:5000])
    with pytest.raises(InputError, match="sqlite: the memory cannot be used"):
        pairs(store)


def test_a_memory_keeps_to_its_languages(store):
    with store.writing() as memory:
        memory.claim(("en", "de"))
        memory.claim(("en-US", None))
        with pytest.raises(InputError, match="translates en to de, not en to fr"):
            memory.claim(("en", "fr"))


def test_a_file_of_zero_bytes_is_damage_and_stays_as_it_is(store):
    store.path.write_bytes(b"")
    for use in (store.reading, store.writing):
        with pytest.raises(InputError, match="damaged: it has 0 bytes"), use():
            pass
    assert store.path.read_bytes() == b""


def test_a_memory_of_another_region_is_used_only_without_a_region(store):
    with store.writing() as memory:
        memory.claim(("en-US", "pt-PT"))
        memory.require(("en-GB", "pt"))
        with pytest.raises(InputError, match=r"not en to pt-BR; .* as pt$"):
            memory.require(("en", "pt-BR"))


def test_an_identifier_is_indexed_by_its_words(store):
    with store.writing() as memory:
        memory.add([StoredPair("snake_case", "a"), StoredPair("snakecase", "b")])
        assert [pair.target for pair in memory.near("snake case", 5)] == ["a"]


@pytest.fixture
def old_store(tmp_path):
    """As release 2 wrote it, with one more pair that it would have indexed as `snakecase`."""
    path = shutil.copy(Path(__file__).parents[1] / "fixtures/format-2/finished/memory.sqlite", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:
        query = "INSERT INTO pairs VALUES (NULL, 'snake_case', 'x', NULL, '', 0, 0, 1, 2, 3)"
        row = 256 * database.execute(query).lastrowid + 1
        database.execute(
            "INSERT INTO keys (rowid, hashes) VALUES (?, ?)", (row, f"{zlib.crc32(b'snakecase'):x}")
        )
        rows = database.execute(
            "SELECT source, target, context, date, learnt, position FROM pairs"
        ).fetchall()
    return Store(Path(path)), rows


@pytest.mark.parametrize("read_only", [False, True])
def test_a_memory_of_format_1_opens_whole_and_is_indexed_anew(old_store, read_only, monkeypatch):
    (store, rows), connect = old_store, sqlite3.connect
    before = store.path.read_bytes()
    if read_only:  # permissions would not stop root
        monkeypatch.setattr(
            sqlite3,
            "connect",
            lambda name, **more: connect(name and f"file:{name}?mode=ro", uri=True, **more),
        )
    with store.reading() as memory:
        assert {pair[:6] for pair in memory} == set(rows)
        assert any(pair.is_correction for pair in memory)
        assert [pair.target for pair in memory.near("snake case", 5)] == ["x"]
        assert memory.near("snakecase", 5) == []
        for source, *_ in rows[:20]:
            assert memory.with_source(source)
            assert source in [pair.source for pair in memory.with_template(source)]
    assert (store.path.read_bytes() == before) == read_only


def test_sqlite_gets_a_plain_name_and_keywords(store, monkeypatch):
    """A Windows share has no URI that SQLite takes, and Python 3.15 wants the timeout by keyword."""
    names, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda name, **more: names.append(name) or connect(name, **more))
    assert len(pairs(store)) == 1
    assert names == [str(store.path)]


def test_an_sqlite_that_is_too_old_is_named(store, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(BleuprintError, match=r"needs 3\.34"):
        pairs(store)
