"""Documents as catalogs, whose entries have no keys and are all missing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.editing import FileText
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles, Edit, Entry, Form, State
from bleuprint.formats.detect import imported
from bleuprint.formats.documents.document import Document, DocumentError
from bleuprint.formats.examples import ReadReport

LONGEST_DOCUMENT = 5_000_000
"""In characters."""


class DocumentCatalog(Catalog):
    has_keys = False
    reader: ClassVar[str]
    """A function from the source and the two languages to a `Document`."""

    def __init__(self, files: CatalogFiles, report: ReadReport) -> None:
        super().__init__(files, report)
        self.file = file = FileText.read(files.source, report)
        if len(file.text) > LONGEST_DOCUMENT:
            raise InputError(file.path, f"this document is longer than {LONGEST_DOCUMENT:,} characters")
        if "\0" in file.text:
            line = file.line_at(file.text.index("\0"))
            raise InputError(file.path, "this is not text: it holds a zero byte", line)
        try:
            self._document: Document = imported(self.reader)(file.text, files.source_lang, files.target_lang)
        except DocumentError as error:
            raise InputError(file.path, error.cause, error.line) from None
        self.entries = [
            Entry(
                str(number),
                (Form(text),),
                State.MISSING,
                source_line=file.line_at(offset),
                label=_label(text),
            )
            for number, (text, offset) in enumerate(
                zip(self._document.texts, self._document.offsets, strict=True)
            )
        ]

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        if self._document.fits(int(entry.key), targets[0]):
            return None
        return "the translation lost, repeated or crossed inline markup"

    def write(self, edits: Mapping[str, Edit]) -> bytes:
        """A text without a translation stays as it is."""
        outputs = [(edits.get(entry.key, Edit()).targets or entry.sources)[0] for entry in self.entries]
        return self.encoded(self._document.assemble(outputs))

    def encoded(self, text: str) -> bytes:
        """The source's code page may lack the target's letters."""
        keeps_encoding = self.file.encoding.startswith("utf") or text == self.file.text
        return replace(
            self.file, text=text, encoding=self.file.encoding if keeps_encoding else "utf-8"
        ).encoded()


class TextCatalog(DocumentCatalog):
    reader = ".documents.document:read_text"


class MarkdownCatalog(DocumentCatalog):
    reader = ".documents.markdown:read_markdown"


class SubtitlesCatalog(DocumentCatalog):
    reader = ".documents.subtitles:read_subtitles"


class HtmlCatalog(DocumentCatalog):
    reader = ".documents.html:read_page"

    def encoded(self, text: str) -> bytes:
        """A page keeps its encoding, which it may declare. Browsers take none for granted."""
        file = replace(self.file, text=text)
        is_page = re.search(r"<html|<head|charset", text, re.IGNORECASE)
        is_unmarked = (
            is_page and not file.byte_order_mark and not re.search(r"charset\W{1,3}utf-?8", text, re.I)
        )
        if is_unmarked and self.file.text.isascii() and file.encoding == "utf-8":
            file = replace(file, encoding="ascii")
        return file.encoded("xmlcharrefreplace")


def _label(text: str) -> str:
    return f'"{text}"' if len(text) <= 40 else f'"{text[:37]}..."'
