"""Atomic writes that replace only what they write, and faults that name their file."""

import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from filelock import BaseFileLock, FileLock, Timeout

from bleuprint.errors import BleuprintError, InputError, WriteError

_WAIT_SECONDS = 2  # for another writer: a save ends within it, and a long translation does not
_RUST_OS_ERROR = re.compile(r"(?P<cause>\w[^:]*) \(os error (?P<code>\d+)\)")
_WINDOWS_IN_USE = (5, 32)  # ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """For a block that reads this one stored file. Each library has errors of its own for a damaged one."""
    if not path.exists():
        raise InputError(path, "this file is missing")
    try:
        yield path
    except (BleuprintError, MemoryError, PermissionError):
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(path, f"this file is damaged or cut short: {reason}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A failed write names `path`, and not a draft or nothing at all."""
    try:
        yield
    except (InputError, BrokenPipeError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise WriteError(error.errno, error.strerror, str(path)) from error
        if found := _RUST_OS_ERROR.search(str(error)):
            raise WriteError(int(found["code"]), found["cause"], str(path)) from error
        raise


def check_output(path: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Before any work is done: `path` must be no folder, and no other name for one of `inputs`."""
    if path is None or not path.exists():
        return
    if path.is_dir():
        raise InputError(path, "is a folder, and the output is a file")
    for source in inputs:
        if source.is_file() and source.samefile(path):
            raise InputError(
                path, f"this would overwrite {source}, which the command reads; choose another name"
            )


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. When the block succeeds, it takes the place and the permissions of `path`."""
    if is_stream(path):
        with writing(path), tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, "draft")
            with Path(scratch, "draft").open("rb") as draft_file, path.open("ab") as stream:
                shutil.copyfileobj(draft_file, stream)
        return
    target = path.resolve()
    with writing(path), _draft(path, target.parent, target.name) as draft:
        draft.touch()
        mode = _mode(target if target.exists() else draft)
        draft.chmod(mode | stat.S_IWUSR)
        yield draft
        _commit(draft, target, mode)


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """Standard output or another stream, as it is written; or else a file, atomically."""
    if path is None:
        yield sys.stdout
    elif is_stream(path):
        with writing(path), _open_text(path, "a") as file:
            yield file
    else:
        with atomic_file(path) as draft, _open_text(draft, "w") as file:
            yield file


@contextmanager
def atomic_folder(path: Path, replaces: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder to fill. When the block succeeds, its files take the place of those in `replaces`.

    Other files in `path` stay. A new folder appears whole; in an old one, each file is replaced atomically.
    """
    target = path.resolve()
    existed = target.is_dir()
    with writing(path), _draft(path, target if existed else target.parent, target.name) as draft:
        draft.mkdir()
        yield draft
        written, usual = sorted(entry.name for entry in draft.iterdir()), _mode(draft) & 0o666
        for file in filter(Path.is_file, draft.rglob("*")):
            file.chmod(usual)  # safetensors writes for the owner alone
        if not target.is_dir():
            _replace(draft, target)
            return
        if taken := [name for name in written if name not in replaces and os.path.lexists(target / name)]:
            raise InputError(
                path / taken[0], "is in the way, and bleuprint did not write it; choose another folder"
            )
        for name in written:
            if (draft / name).is_dir() and (target / name).is_dir():
                for file in (draft / name).iterdir():
                    _commit(file, target / name / file.name, usual)
            else:
                mode = _mode(target / name if (target / name).exists() else draft / name)
                _commit(draft / name, target / name, mode)
        for name in set(replaces) - set(written):
            _remove(target / name)


@contextmanager
def _draft(path: Path, folder: Path, name: str) -> Iterator[Path]:
    """A free name in `folder` that this writer alone holds. It is the same each time, so a kill leaves no pile."""
    folder.mkdir(parents=True, exist_ok=True)
    name = os.fsencode(name)[:200].decode(errors="ignore")  # macOS and Windows take no half of a character
    draft, lock = folder / f".{name}.new", FileLock(folder / f".{name}.writing")
    try:
        lock.acquire(timeout=_WAIT_SECONDS)
    except Timeout:
        raise InputError(path, "another command is writing to it") from None
    try:
        _remove(draft)
        yield draft
    finally:
        _remove(draft)
        _release(lock)


def _release(lock: BaseFileLock) -> None:
    """Its file goes while it is held, so that no other writer has it. Windows removes only what nobody has open."""
    path = Path(lock.lock_file)
    try:
        path.unlink(missing_ok=True)
    except OSError:
        lock.release()
        with suppress(OSError):
            path.unlink()
    else:
        lock.release()


def _open_text(path: Path, mode: Literal["a", "w"]) -> TextIO:
    """A file's name is the only text that can hold bytes that are not UTF-8. They are written as escapes."""
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def _commit(draft: Path, target: Path, mode: int) -> None:
    draft.chmod(mode | stat.S_IWUSR)  # Windows neither syncs nor removes a file that it may not write
    if draft.is_file():
        with draft.open("ab") as file:
            os.fsync(file.fileno())
    with suppress(OSError, AttributeError):  # only its owner or root may, and not on Windows
        os.chown(draft, target.stat().st_uid, target.stat().st_gid)
    _replace(draft, target)
    target.chmod(mode)


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while either is open, and a virus scanner opens each new file for a moment."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            draft.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _WINDOWS_IN_USE:
                raise
            if time.monotonic() >= deadline:
                raise PermissionError(error.errno, "it is open in a program, or read-only") from error
        time.sleep(0.05)


def _remove(draft: Path) -> None:
    if draft.is_dir() and not draft.is_symlink():
        shutil.rmtree(draft)
    draft.unlink(missing_ok=True)


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def is_stream(path: Path) -> bool:
    """A device, a pipe, or a name for a file that is already open, whose opener decides where writing starts."""
    descriptor = re.fullmatch(r"/dev/(std(out|err)|fd/\d+)|/proc/\w+/fd/\d+", os.path.abspath(path))  # noqa: PTH100
    if descriptor or not path.is_file():
        return bool(descriptor) or path.exists()
    return path.is_symlink() and is_stream(path.parent / path.readlink())
