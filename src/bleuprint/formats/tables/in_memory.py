"""Pairs that a program holds, as JSON lines. A run reads its data several times, and again when it resumes."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bleuprint.errors import BleuprintError

Rows = Iterable[Sequence[Any] | Mapping[str, Any]]
"""Pairs of a source and its target or targets; or records, such as the rows of a `datasets.Dataset`."""


def is_names(data: object) -> bool:
    is_list = isinstance(data, Sequence) and all(isinstance(name, str | os.PathLike) for name in data)
    return is_list or isinstance(data, os.PathLike)


def write_rows(rows: Rows, split: str, folder: Path) -> Path:
    """The file is named after its contents."""
    if isinstance(rows, Mapping):
        raise BleuprintError(
            f"{split}= takes one split's rows, and this holds {', '.join(map(str, list(rows)[:5]))}"
        )
    digest, path = hashlib.sha256(), folder / split
    with path.open("wb") as file:
        for number, row in enumerate(rows, start=1):
            is_pair = isinstance(row, Sequence) and not isinstance(row, str) and len(row) == 2
            if not (is_pair or isinstance(row, Mapping)):
                raise BleuprintError(
                    f"{split}: item {number} is neither a pair (source, target) nor a mapping"
                )
            try:
                line = (
                    json.dumps(dict(zip(("source", "target"), row, strict=True) if is_pair else row)).encode()
                    + b"\n"
                )
            except TypeError as error:
                raise BleuprintError(
                    f"{split}: item {number} holds something other than text: {error}"
                ) from None
            digest.update(line)
            file.write(line)
    return path.rename(folder / f"{split}-{digest.hexdigest()[:16]}.jsonl")
