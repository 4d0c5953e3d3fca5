"""Markdown's fenced code, in a file that is translated line by line."""

import re

_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`~]*)")


class Fences:
    def __init__(self) -> None:
        self._opening: str | None = None

    def holds(self, line: str) -> bool:
        """Whether `line`, the next of the file, is a fence or the code between two."""
        fence = _FENCE.fullmatch(line)
        if self._opening is None:
            self._opening = fence[1] if fence else None
            return bool(fence)
        if fence and fence[1].startswith(self._opening) and not fence[2].strip():
            self._opening = None
        return True
