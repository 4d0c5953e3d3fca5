"""A client's file: a catalog, a document or lines of text, read and filled as `translate` does it."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from bleuprint.checks import Finding
from bleuprint.errors import InputError
from bleuprint.formats.catalogs.catalog import catalog_type
from bleuprint.formats.catalogs.drafts import TrackedCatalog
from bleuprint.formats.catalogs.entries import CatalogFiles
from bleuprint.formats.catalogs.state import StateFiles
from bleuprint.formats.detect import FORMATS
from bleuprint.formats.documents.catalogs import TextCatalog
from bleuprint.formats.documents.document import Document
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.containers import is_compressed
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.side_files import without_options
from bleuprint.projects.reports import place_of
from bleuprint.serve.errors import RequestError
from bleuprint.serve.limits import check_size
from bleuprint.serve.models import ServedModel
from bleuprint.translation.filling import draft_of, other_language_of, segments_of
from bleuprint.translation.translation import Translation

SUFFIXES = sorted(
    {
        ".txt",
        ".xml",
        ".arb",
        ".md",
        *(suffix for one in FORMATS.values() if one.catalog for suffix in one.suffixes),
    }
    - {".jsonl"}
)


class Upload:
    def __init__(self, name: str, content: bytes, languages: tuple[str | None, str]) -> None:
        self.name = re.sub(r"\s", " ", PureWindowsPath(name).name)[-200:]
        suffix = Path(self.name).suffix.lower()
        if suffix not in SUFFIXES or is_compressed(content):
            raise RequestError(
                f"{self.name}: this kind of file is not taken; send one of {' '.join(SUFFIXES)}"
            )
        with tempfile.TemporaryDirectory() as folder, self._as_refusal():
            (path := Path(folder, f"file{suffix}")).write_bytes(content)
            file = DataFile(path)
            self._catalog = (catalog_type(file) or TextCatalog)(
                CatalogFiles(file, None, *languages), ReadReport()
            )
            self._due = TrackedCatalog(self._catalog, StateFiles(Path(folder))).due()
        self.segments = [segment for entry in self._due for segment in segments_of(entry)]
        check_size([segment.text for segment in self.segments])

    @property
    def sample(self) -> Document:
        """To tell its language by."""
        return Document([segment.text for segment in self.segments], "".join)

    def require_language_of(self, model: ServedModel) -> None:
        if cause := other_language_of(self._catalog, model.translator.config):
            raise RequestError(f"{self.name}: {cause}")

    def filled(self, translations: Sequence[Translation]) -> tuple[bytes, list[Finding]]:
        """One of `translations` for each of the segments. A finding's message has its place."""
        found = iter(translations)
        drafts = [
            draft_of(self._catalog, entry, [next(found) for _ in entry.open_forms]) for entry in self._due
        ]
        findings = [
            Finding(finding.kind, f"{place_of(self.name, draft.entry.source_line)}: {finding.message}")
            for draft in drafts
            for finding in draft.findings
        ]
        with self._as_refusal():
            return self._catalog.write({draft.entry.key: draft.edit for draft in drafts}), findings

    @contextmanager
    def _as_refusal(self) -> Iterator[None]:
        """A fault of this file is the client's, and is told under the client's name for it."""
        try:
            yield
        except InputError as error:
            raise RequestError(f"{place_of(self.name, error.line)}: {without_options(error.cause)}") from None
