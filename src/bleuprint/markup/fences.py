"""Markdown's fenced code, in a file that is translated line by line."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`~]*)")
_LONGEST_BARE_FENCE = 4  # characters. A longer line of tildes is a rule, or underlines a title
_LONGEST_CODE = 1000  # lines


def mark_code(chunks: Iterable[list[str]]) -> Iterator[list[tuple[str, bool]]]:
    """Each line, and whether it is a fence or the code between two. A fence that never closes hides nothing.

    The lines after a fence are held back until that is known, and may come in a later chunk.
    """
    held = deque[str]()
    before = ""

    def settled(is_last: bool) -> Iterator[tuple[str, bool]]:
        nonlocal before
        while held:
            opening = _opening(held[0], before)
            length = _length_of_block(opening, held) if opening else 0
            if opening and not length and not is_last and len(held) < _LONGEST_CODE:
                return
            for _ in range(max(length, 1)):
                before = held.popleft()
                yield before, length > 0

    for chunk in chunks:
        held += chunk
        if lines := list(settled(is_last=False)):
            yield lines
    if held:
        yield list(settled(is_last=True))


def _opening(line: str, before: str) -> str | None:
    if not (fence := _FENCE.fullmatch(line)):
        return None
    is_bare_tildes = fence[1][0] == "~" and not fence[2].strip()
    if is_bare_tildes and (len(fence[1]) > _LONGEST_BARE_FENCE or _is_title(before, len(fence[1]))):
        return None
    return fence[1]


def _is_title(line: str, length: int) -> bool:
    return len(line.strip()) == length and line.strip()[-1].isalnum()


def _length_of_block(opening: str, lines: Iterable[str]) -> int:
    """With both fences; 0 if it does not close."""
    for length, line in enumerate(islice(lines, 1, _LONGEST_CODE), start=2):
        if (fence := _FENCE.fullmatch(line)) and fence[1].startswith(opening) and not fence[2].strip():
            return length
    return 0
