"""Translated files that wait to be fetched. They are never written to disk."""

import secrets
import time
from pathlib import PurePath
from typing import NamedTuple

from bleuprint.serve.errors import NotFoundError

_KEPT_SECONDS = 1800
_MOST_KEPT = 100


class Download(NamedTuple):
    name: str
    content: bytes
    expires: float


class Downloads:
    """It belongs to the thread that speaks HTTP."""

    def __init__(self) -> None:
        self._waiting: dict[str, Download] = {}

    def add(self, name: str, content: bytes) -> str:
        """Returns a name that nobody can guess."""
        now, secret = time.monotonic(), secrets.token_urlsafe(24) + PurePath(name).suffix
        self._waiting[secret] = Download(name, content, now + _KEPT_SECONDS)
        self._waiting = {
            key: one for key, one in list(self._waiting.items())[-_MOST_KEPT:] if one.expires > now
        }
        return secret

    def get(self, secret: str) -> Download:
        if (download := self._waiting.get(secret)) is None or download.expires <= time.monotonic():
            raise NotFoundError("there is no such file, or it has expired")
        return download
