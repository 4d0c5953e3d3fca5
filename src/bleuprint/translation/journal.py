"""The translations that a command has finished, kept beside its output until that is whole."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from bleuprint.errors import BleuprintError
from bleuprint.files import writing
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Translation

_FORMAT = 1
_VERSION = version("bleuprint")
_TRANSLATION = TypeAdapter(Translation)


class Journal:
    """A line has a digest of all that decides a translation, and then the translation as JSON."""

    def __init__(self, file: BinaryIO, setup: str) -> None:
        self._file, self._setup = file, setup
        self._offsets: dict[bytes, int] = {}
        self.resumed = 0
        """How many translations were taken from it."""
        end = file.seek(0)
        for line in file:
            if line.endswith(b"\n"):  # a kill may have cut the last one short
                self._offsets[line.partition(b" ")[0]] = end
                end += len(line)
        file.truncate(end)

    def find(self, segment: Segment) -> Translation | None:
        if not self._offsets or (offset := self._offsets.get(self._key(segment))) is None:
            return None
        self._file.seek(offset)
        try:
            translation = _TRANSLATION.validate_python(json.loads(self._file.readline().partition(b" ")[2]))
        except ValueError:  # it is only translated again
            return None
        self.resumed += 1
        return translation

    def add(self, segments: Sequence[Segment], translations: Sequence[Translation]) -> None:
        self._file.seek(0, os.SEEK_END)
        for segment, translation in zip(segments, translations, strict=True):
            values = json.dumps(_TRANSLATION.dump_python(translation, warnings=False), default=list)
            self._file.write(b"%s %s\n" % (self._key(segment), values.encode()))
        self._file.flush()

    def _key(self, segment: Segment) -> bytes:
        described = json.dumps([_FORMAT, _VERSION, self._setup, astuple(segment)])
        return hashlib.blake2s(described.encode(), digest_size=16).hexdigest().encode()


@contextmanager
def journal_for(output: Path, setup: str) -> Iterator[Journal]:
    """`setup` describes the model and its settings. The journal outlives the block only if that is interrupted."""
    path = output.resolve().with_name(f".{output.resolve().name[:60]}.progress")
    is_needed = False
    try:
        with writing(output), open(path, "a+b", opener=_for_the_owner) as file:
            yield Journal(file, setup)
    except BleuprintError:
        raise
    except BaseException:
        is_needed = path.exists() and path.stat().st_size > 0
        raise
    finally:
        if not is_needed:
            path.unlink(missing_ok=True)


def _for_the_owner(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)
