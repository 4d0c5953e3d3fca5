"""What the first cells of a column show that it holds."""

import math
import re
import statistics
import textwrap
from dataclasses import dataclass
from itertools import combinations

from bleuprint.formats.tables.headers import Name
from bleuprint.languages.tags import is_common_language
from bleuprint.vision.locating import is_photo

_MOST_COMPARED = 10
# A number, an address, `menu.open`, `src/app.js:12`, `k7`, `saveFile`
_KEY = re.compile(r"[\W\d_]+|(?=[!-~]+\Z).*(\d|\w[._/:#\\]+\w|[a-z][A-Z]).*")


@dataclass(eq=False)
class Column:
    index: int
    title: str
    name: Name
    cells: list[str]
    """Of the first rows."""

    def __str__(self) -> str:
        example = textwrap.shorten(next(iter(self.filled), ""), 30, placeholder="...")
        return self.title or f"{self.index + 1} ({example!r})"

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def has_phrases(self) -> bool:
        return any(" " in cell or not cell.isascii() for cell in self.filled)

    @property
    def is_repetitive(self) -> bool:
        return len(set(self.filled)) <= max(1, len(self.filled) / 2)

    @property
    def holds_text(self) -> bool:
        """Keys, numbers, addresses, language codes and one-word labels that recur are not text."""
        cells = self.filled
        keys = sum(
            bool(_KEY.fullmatch(cell) or (len(cell) <= 7 and cell[:2].islower() and is_common_language(cell)))
            for cell in cells
        )
        is_label = len(cells) > 1 and self.is_repetitive and not self.has_phrases
        return keys < 0.8 * len(cells) and not is_label

    @property
    def holds_photos(self) -> bool:
        return any(is_photo(cell.partition("#")[0]) for cell in self.filled)


def opens_with_a_pair(columns: list[Column]) -> bool:
    """Whether the first two of several columns of text are the pair, and neither is a key or a comment."""
    first, *others = (_mismatch(*pair) for pair in combinations(columns[:_MOST_COMPARED], 2))
    with_phrases = [column.has_phrases for column in columns]
    may_be_keys = not all(with_phrases[:2]) and sum(with_phrases) > 1
    filled = [len(column.filled) for column in columns]
    return not may_be_keys and min(filled[:2]) == max(filled) and first <= min(others) + 0.1


def _mismatch(first: Column, second: Column) -> float:
    """Translations keep a steady ratio of lengths, near 1 in bytes."""
    lengths = ([len(cell.encode(errors="replace")) for cell in column.cells] for column in (first, second))
    ratios = [math.log((a + 1) / (b + 1)) for a, b in zip(*lengths, strict=True) if a or b]
    return statistics.pstdev(ratios) + abs(statistics.fmean(ratios)) / 2
