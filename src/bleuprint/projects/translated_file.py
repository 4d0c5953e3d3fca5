"""One language of one source file."""

from dataclasses import dataclass
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.files import is_stream
from bleuprint.formats.catalogs.catalog import catalog_type
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles
from bleuprint.formats.catalogs.state import StateFiles
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile

Languages = tuple[str | None, str | None]


@dataclass(frozen=True)
class TranslatedFile:
    kind: type[Catalog]
    source: Path
    target: Path | None
    """It need not exist yet, and may be `source`. None is standard output."""
    languages: Languages = (None, None)
    """As the user or the files' names give them."""
    encoding: str | None = None

    @property
    def is_stored(self) -> bool:
        """Its target is a file that can be read again."""
        return self.target is not None and not is_stream(self.target)

    def open(self, states: StateFiles, report: ReadReport) -> TrackedCatalog:
        """As the files are now."""
        source, target = DataFile(self.source, self.encoding), self._existing_target()
        catalog = self.kind(CatalogFiles(source, target, *self.languages), report)
        is_source_filled = target is None and self.kind.is_bilingual
        return TrackedCatalog(catalog, states, self.source if is_source_filled else self.target)

    def read_back(self, written: Path) -> Catalog:
        """From the target's new content, which is not in its place yet."""
        source, target = DataFile(self.source, self.encoding), DataFile(written, self.encoding)
        files = CatalogFiles(source, target, *self.languages)
        if self.kind.is_bilingual and self._existing_target() is None:
            files = CatalogFiles(target, None, *self.languages)
        return self.kind(files, ReadReport())

    def _existing_target(self) -> DataFile | None:
        if self.target is None or not (self.kind.has_keys and self.is_stored and self.target.exists()):
            return None
        if self.source.exists() and self.target.samefile(self.source):
            return None
        target = DataFile(self.target, self.encoding)
        if not target.start.strip():
            return None
        if self.kind.is_bilingual and catalog_type(target) is not self.kind:
            raise InputError(self.target, f"this is not in the format of {self.source}; choose another name")
        return target
