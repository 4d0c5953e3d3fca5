"""Arguments as Python callers give them."""

import os
from collections.abc import Iterable

Data = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""One name of data, or several to join."""


def as_names(data: Data) -> list[str]:
    return [os.fspath(data)] if isinstance(data, str | os.PathLike) else [os.fspath(name) for name in data]


def as_name(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)
