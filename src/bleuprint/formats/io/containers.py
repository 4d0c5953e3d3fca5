"""Opening a file's content: through gzip, xz or zip, from a pipe, or from standard input."""

import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from bleuprint.errors import InputError

STANDARD_INPUT = Path("<stdin>")
COMPRESSED_SUFFIXES = (".gz", ".xz")

MOST_EXPANSION = 200
"""How many times its own size a compressed file may unpack to, beyond the first 16 MB."""

ZIP_FAULTS = (zipfile.BadZipFile, NotImplementedError, OSError, ValueError)
"""What zipfile raises for a damaged directory."""

_GZIP, _XZ = b"\x1f\x8b", b"\xfd7zXZ\0"
_ALWAYS_ALLOWED = 16 << 20
_DAMAGE = (gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error, EOFError)
_pipes: dict[Path, IO[bytes]] = {}


def check_expansion(path: Path, unpacked: int, packed: int | None = None) -> None:
    if unpacked > _ALWAYS_ALLOWED + MOST_EXPANSION * (path.stat().st_size if packed is None else packed):
        raise InputError(
            path, f"it unpacks to over {MOST_EXPANSION} times its size; unpack it yourself if that is right"
        )


def is_compressed(start: bytes) -> bool:
    return start.startswith((_GZIP, _XZ))


def archive_of(path: Path) -> Path | None:
    """A zip file's member goes by the path `corpus.zip/train.de`."""
    return next((parent for parent in path.parents if parent.is_file()), None)


def members(path: Path) -> list[Path]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [path / name.lstrip("/") for name in archive.namelist() if not name.endswith("/")]
    except ZIP_FAULTS as error:
        raise InputError(path, f"this zip file is damaged or cut short: {error}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The unpacked content, as a stream that can go back to its start."""
    with ExitStack() as stack:
        try:
            file, size = _open(path, stack)
            mark = file.read(6)
            file.seek(0)
            if mark.startswith(_GZIP):
                file = io.BufferedReader(_Limited(gzip.GzipFile(fileobj=file), path, size))
            elif mark == _XZ:
                file = io.BufferedReader(_Limited(lzma.LZMAFile(file), path, size))  # noqa: SIM115
            yield file
        except _DAMAGE as error:
            raise InputError(path, f"this compressed file is damaged or cut short: {error}") from None


def _open(path: Path, stack: ExitStack) -> tuple[IO[bytes], int]:
    try:
        if (holder := archive_of(path)) is not None and zipfile.is_zipfile(holder):
            archive = stack.enter_context(zipfile.ZipFile(holder))
            member = archive.getinfo(path.relative_to(holder).as_posix())
            check_expansion(path, member.file_size, member.compress_size)
            return stack.enter_context(archive.open(member)), member.file_size
        if path != STANDARD_INPUT and (path.is_file() or path.is_dir()):
            return stack.enter_context(path.open("rb")), path.stat().st_size
        copy = _copy_of_pipe(path).fileno()
        return stack.enter_context(open(copy, "rb", closefd=False)), os.fstat(copy).st_size
    except KeyError:
        raise InputError(path, "no such file in the archive") from None
    except (OSError, RuntimeError, ValueError) as error:  # zipfile's word for a password is RuntimeError
        raise InputError(path, (getattr(error, "strerror", None) or str(error)).lower()) from None


def _copy_of_pipe(path: Path) -> IO[bytes]:
    """A pipe can be read once, and finding a file's encoding and format takes more."""
    if path not in _pipes:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as pipe:
            _pipes[path] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            shutil.copyfileobj(pipe, _pipes[path])
    _pipes[path].seek(0)
    return _pipes[path]


class _Limited(io.RawIOBase):
    def __init__(self, stream: Any, path: Path, packed: int) -> None:
        self._stream, self._path, self._packed = stream, path, packed

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        check_expansion(self._path, self._stream.tell(), self._packed)
        return count

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
