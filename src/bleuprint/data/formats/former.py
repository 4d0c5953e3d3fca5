"""The catalogs' former interface, until `translate` has moved to `open_catalog`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bleuprint.data.examples import ReadReport
from bleuprint.data.formats.detect import imported
from bleuprint.data.io.lines import DataFile


class Catalog:
    def __init__(self, file: DataFile, report: ReadReport) -> None:
        self._open: Any = partial(imported("bleuprint.data.catalog:open_catalog"), file, report)
        self.languages = self._open().languages
        self.gaps: list[list[str]] = [list(gap.sources) for gap in self._open().find_gaps(None)]
        self._texts: dict[str, str] = {}

    def fill(self, number: int, texts: Sequence[str]) -> None:
        self._texts |= zip(self.gaps[number], texts, strict=True)

    def write(self, target_lang: str | None) -> bytes:
        catalog = self._open()
        for gap in catalog.find_gaps(target_lang):
            if self._texts.keys() >= set(gap.sources):
                catalog.fill(gap, [self._texts[source] for source in gap.sources])
        return bytes(catalog.write())
