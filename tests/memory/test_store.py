import multiprocessing
import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bleuprint.errors import InputError
from bleuprint.memory.store import Entry, Store


@pytest.fixture
def store(tmp_path):
    with (store := Store(tmp_path / "my memory?.sqlite")).writing() as memory:
        memory.add([Entry("Open the gate", "Öffne das Tor")])
    return store


def pairs(store):
    with store.reading() as memory:
        return [entry[:2] for entry in memory]


def numbered(count, name="item"):
    return (Entry(f"{name} {number}", f"Ding {number}") for number in range(count))


def test_a_pair_is_stored_once_and_composed(store):
    with store.writing() as memory:
        assert memory.add([Entry("Open the gate", "O\u0308ffne das Tor")] * 2) == 2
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
            memory.add(numbered(100, name), corrections=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert len(pairs(Store(tmp_path / "new.sqlite"))) == 400


def test_a_forgotten_pair_leaves_no_trace_in_the_file(store):
    secret = Entry("the zanzibar password", "das Sansibar-Kennwort")
    with store.writing() as memory:
        memory.add([secret, secret._replace(context="menu"), *numbered(300)])
    assert b"Sansibar" in store.path.read_bytes()
    with store.writing() as memory:
        other = Entry("Open the gate", "another target")
        assert memory.forget([secret, other]) == (2, [other])
        assert [entry.source for entry in memory.near("the zanzibar password", 5)] == ["Open the gate"]
    assert [path.name for path in store.path.parent.iterdir()] == [store.path.name]
    assert b"anzibar" not in store.path.read_bytes()
    assert b"Sansibar" not in store.path.read_bytes()


def test_an_old_close_pair_is_found_behind_many_newer_ones_with_its_common_words(store):
    with store.writing() as memory:
        memory.add(Entry(f"Open the window {number}", "x") for number in range(1000))
        assert "Open the gate" in [entry.source for entry in memory.near("Open the old gate", 3)]


def test_words_are_found_without_spaces_case_or_accelerators(store):
    with store.writing() as memory:
        memory.add([Entry("ファイルを開く", "Open the file"), Entry("Sa_ve", "Speichern")])
        assert [entry.target for entry in memory.near("ファイルを閉じる", 5)] == ["Open the file"]
        assert [entry.target for entry in memory.near("~SAVE...", 5)] == ["Speichern"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 2", "has format 2"), ("PRAGMA application_id = 7", "not a bleuprint memory")],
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
