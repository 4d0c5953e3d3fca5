"""What Windows and macOS refuse and Linux allows, imposed on Linux."""

import errno
import io
import os
import re
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import toy

import bleuprint
from bleuprint import files
from bleuprint.checkpoints.tuned import load_lexicon, save_lexicon
from bleuprint.search.tokens.lexicon import Lexicon

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the simulation reads /proc")

CATALOG = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n# 猫\nmsgid "hund sieht katze"\nmsgstr ""\n'


def held_files(folder):
    """Those under `folder` that this process has open or mapped."""
    names = re.findall(r" (/.*)", Path("/proc/self/maps").read_text())
    names += [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
    return [Path(name) for name in set(names) if name.startswith(str(folder)) and Path(name).is_file()]


def access_denied():
    error = PermissionError(errno.EACCES, "Access is denied")
    error.winerror = 5
    return error


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """A file that is open or read-only stays where it is, syncing needs a writable handle, and there are no owners."""
    fsync = os.fsync

    def fsync_if_writable(descriptor):
        os.write(descriptor, b"")
        fsync(descriptor)

    def unless_held(call, moves):
        def guarded(*paths, dir_fd=None):
            folder = Path() if dir_fd is None else Path(f"/proc/self/fd/{dir_fd}")
            resolved = [(folder / path).resolve() for path in paths]
            if any(held.is_relative_to(path) for held in held_files(tmp_path) for path in resolved):
                raise access_denied()
            if resolved[-1].exists() and not resolved[-1].stat().st_mode & stat.S_IWUSR:
                raise access_denied()
            if call.__name__ == "rename" and resolved[-1].exists():
                raise FileExistsError(errno.EEXIST, "Cannot create a file when that file already exists")
            return call(*paths) if moves else call(*paths, dir_fd=dir_fd)

        return guarded

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", fsync_if_writable)
    monkeypatch.setattr(os, "replace", unless_held(os.replace, moves=True))
    monkeypatch.setattr(os, "rename", unless_held(os.rename, moves=True))
    monkeypatch.setattr(os, "unlink", unless_held(os.unlink, moves=False))
    monkeypatch.delattr(os, "chown")
    monkeypatch.setattr(files, "_WAIT_SECONDS", 0)


def test_a_run_is_trained_saved_over_and_taught_on_windows(windows, corpus, cli, monkeypatch):
    # There, transformers reads weights without mapping them.
    windows_sys = SimpleNamespace(platform="win32", modules=sys.modules)
    monkeypatch.setattr("transformers.modeling_utils.sys", windows_sys)
    bleuprint.train(out="run", **toy.options(corpus, 2, "transformer") | {"valid": corpus / "test"})
    bleuprint.load("run").save("run/model")  # over the files that it has loaded
    bleuprint.learn("run", [("hund sieht katze", "a hound spots a cat")], quiet=True)
    Path("gaps.po").write_text(CATALOG)
    cli("translate", "run", "gaps.po", "-o", "gaps.po")
    assert 'msgstr "a hound spots a cat"' in Path("gaps.po").read_text()
    assert not [path for path in Path().rglob("*") if path.suffix in (".new", ".writing")]


def test_a_lexicon_is_tuned_again_on_windows(windows):
    save_lexicon(Path(), Lexicon.learn([([0], [1, 2])], [0], [[1]]))
    old = load_lexicon(Path())
    save_lexicon(Path(), Lexicon.learn([([0], [3])], [0], [[1]]))
    assert (old.ranked.tolist(), load_lexicon(Path()).ranked.tolist()) == ([1, 2], [3])


@pytest.mark.parametrize("obstacle", ["open", "read-only"])
def test_a_file_that_windows_cannot_replace_stays_and_the_message_says_why(windows, obstacle):
    (path := Path("out.txt")).write_text("old")
    with path.open() as editor:
        if obstacle == "read-only":
            editor.close()
            path.chmod(0o444)
        with (
            pytest.raises(
                bleuprint.BleuprintError, match=r"out.txt: cannot be written: it is open in a program"
            ),
            files.text_output(path) as file,
        ):
            file.write("new")
    assert path.read_text() == "old"
    assert not list(Path().glob("*.new"))


def test_a_virus_scanner_is_waited_for(windows, monkeypatch):
    (path := Path("out.txt")).write_text("old")
    monkeypatch.setattr(files, "_WAIT_SECONDS", 30)
    with path.open() as scanner, monkeypatch.context() as patch:
        patch.setattr(files.time, "sleep", lambda _: scanner.close())
        with files.text_output(path) as file:
            file.write("new")
    assert path.read_text() == "new"


def test_a_librarys_error_keeps_the_systems_own_words():
    """On Windows, its number is no errno."""
    cause = "There is not enough space on the disk."
    with pytest.raises(OSError, match=f"model: cannot be written: {cause}"), files.writing(Path("model")):
        raise RuntimeError(f"Error while serializing: I/O error: {cause} (os error 112)")


def test_the_draft_of_a_long_name_has_whole_characters(tmp_path):
    with files.atomic_file(tmp_path / ("猫" * 80)) as draft:
        assert set(draft.name.removesuffix(".new")) == {".", "猫"}


def test_a_name_that_is_not_utf_8_is_written_without_loss(tmp_path):
    with files.text_output(tmp_path / "out.txt") as file:
        file.write(os.fsdecode(b"caf\xe9.jpg"))
    assert (tmp_path / "out.txt").read_text() == r"caf\udce9.jpg"


def test_results_reach_a_windows_console_unchanged(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    monkeypatch.setattr(bleuprint, "__version__", "猫\r\n")
    cli("--version")
    assert sys.stdout.buffer.getvalue().decode() == "猫\r\n\n"


def test_no_source_names_what_windows_lacks_or_differs_from_another_by_case_alone():
    sources = list(Path(bleuprint.__file__).parent.rglob("*.py"))
    posix_only = re.compile(
        r"^\s*(?:import|from) (?:fcntl|resource|pwd|grp|termios)\b|\bsignal\.SIG(?!INT|TERM|_)\w+"
        r"|\bos\.(?:fork|getuid|geteuid|killpg|sched_\w+|getloadavg|sysconf|uname|mkfifo|O_NOFOLLOW|O_DIRECTORY)\b",
        re.MULTILINE,
    )
    assert [(path.name, found) for path in sources for found in posix_only.findall(path.read_text())] == []
    assert len({str(path).casefold() for path in sources}) == len(sources)
