"""Photos' features on the disk, computed once and memory-mapped.

A cache belongs to one encoder, and finds a photo by the digest of its content, so a changed photo or
encoder is never served old features. It only grows: a row counts once its key is written after it.
"""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from bleuprint.files import writing

Features = NDArray[np.float16]
"""[regions, D] for one photo."""

_FORMAT = 1
_KEY_BYTES = 16


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bleuprint")
    return Path(os.environ.get("BLEUPRINT_CACHE") or usual)


class FeatureCache:
    def __init__(self, encoder_digest: str, shape: tuple[int, int]) -> None:
        self._folder, self._shape = cache_folder() / f"features-{_FORMAT}" / encoder_digest, shape
        self._keys, self._values = self._folder / "keys", self._folder / "values.float16"
        self._row_bytes = 2 * math.prod(shape)

    def read(self) -> dict[bytes, Features]:
        """All that is stored, by the photos' digests. Nothing is read from the values until it is used."""
        if not (count := self._count()):
            return {}
        keys = self._keys.read_bytes()
        rows = np.asarray(np.memmap(self._values, "<f2", "r", shape=(count, *self._shape)))
        return {keys[row * _KEY_BYTES : (row + 1) * _KEY_BYTES]: rows[row] for row in range(count)}

    def add(self, digests: Sequence[bytes], features: Features) -> None:
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        with (
            writing(self._folder),
            FileLock(self._folder / "lock"),
            self._keys.open("ab") as keys,
            self._values.open("ab") as values,
        ):
            count = self._count()
            keys.truncate(count * _KEY_BYTES)  # what an interruption left half written
            values.truncate(count * self._row_bytes)
            values.write(features.astype("<f2").tobytes())
            values.flush()
            os.fsync(values.fileno())
            keys.write(b"".join(digests))

    def _count(self) -> int:
        if not (self._keys.exists() and self._values.exists()):
            return 0
        return min(self._keys.stat().st_size // _KEY_BYTES, self._values.stat().st_size // self._row_bytes)
