"""The registry of file formats. A format is known by its content and, where that leaves doubt, by its name."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bleuprint.formats.io.containers import COMPRESSED_SUFFIXES, ZIP_FAULTS
from bleuprint.formats.io.lines import DataFile

Detector = Callable[[DataFile], object]

_STRING = r'"(?:[^"\\]|\\.)*+"'
_PROLOGUE = r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^\[>]|\[.*?\])*+>)*+"
_JSON = rf"\s*(?=(\[\s*)?\{{\s*{_STRING}\s*:)"
_TALKS = rf"{_PROLOGUE}<(url\b|doc\b.*<url>)"


@dataclass(frozen=True)
class Format:
    """Its code is named as `module:name`, and imported on first use, since most formats bring a library."""

    title: str
    detect: Detector = lambda file: False
    reader: str | None = None
    """A function from a `DataFile`, the `ReadOptions` and the `ReadReport` to examples."""
    suffixes: tuple[str, ...] = ()
    catalog: str | None = None
    """Its `Catalog` class, if `translate` can fill it."""
    side: str | None = None
    """If a file can hold one side of a corpus: a function from its path and its lines to its texts."""
    photos: bool = False
    """Its sources may be the names of photos."""

    def __str__(self) -> str:
        return self.title


def imported(name: str) -> Any:
    return resolve_name(__package__ + name if name.startswith(".") else name)


def _starts(pattern: str) -> Detector:
    return lambda file: re.match(pattern, file.start, re.DOTALL | re.IGNORECASE)


def _root(names: str) -> Detector:
    return _starts(rf"{_PROLOGUE}<(?:\w+:)?(?:{names})\b")


def _magic(*marks: bytes) -> Detector:
    return lambda file: file.sample.startswith(marks)


def _is_workbook(file: DataFile) -> bool:
    if not file.sample.startswith(b"PK\x03\x04"):
        return file.sample.startswith(b"\xd0\xcf\x11\xe0")
    try:
        with zipfile.ZipFile(file.path) as archive:
            return bool({"[Content_Types].xml", "content.xml"} & set(archive.namelist()))
    except ZIP_FAULTS:
        return file.path.suffix.lower() != ".zip"


_is_coco = _starts(_JSON + r'.*"(images|annotations)"\s*:\s*\[\s*\{[^}]*"(file_name|image_id)"')
_is_karpathy = _starts(_JSON + r'.*?"images"\s*:\s*\[\s*\{.*"sentences"')
# A record may open with a list too, but another kind of value or another record follows.
_is_caption_map = _starts(
    rf"\s*\{{(\s*{_STRING}\s*:\s*\[(\s*{_STRING}\s*,?)*+\s*\]\s*,?)++(?!\s*({_STRING}\s*:\s*[^\[\s]|\}}\s*\S))"
)
_is_flickr = _starts(r"\s*[^\t\r\n]*\.(jpe?g|png)#\d+\s")
_is_po = _starts(r'\s*(#[^\r\n]*\s+)*+msg(id|ctxt)\s*"')
_is_segments = _starts(rf"{_PROLOGUE}<(mteval|(src|ref|tst)set)\b|(?={_TALKS}).*<seg\b")

TEXT = Format("text", reader=".tables.delimited:read", side=".corpora.plain:lines", photos=True)
XML = Format("XML of an unknown kind")
FORMATS = {
    "table": Format("a table", reader=".tables.delimited:read", suffixes=(".csv", ".tsv"), photos=True),
    "flickr": Format("Flickr's token file", _is_flickr, ".captions.flickr:read", photos=True),
    "json": Format("JSON", _starts(_JSON), ".tables.json_lines:read", (".json", ".jsonl"), photos=True),
    "captions": Format(
        "a JSON object of captions", _is_caption_map, ".captions.caption_map:read", photos=True
    ),
    "coco": Format("COCO's JSON", _is_coco, ".captions.coco:read", photos=True),
    "karpathy": Format("Karpathy's split file", _is_karpathy, ".captions.karpathy:read", photos=True),
    "po": Format(
        "a PO catalog",
        _is_po,
        ".catalogs.gettext:read",
        (".po", ".pot"),
        catalog=".catalogs.po_catalog:PoCatalog",
    ),
    "talks": Format("one side of IWSLT's train.tags", _starts(_TALKS), side=".corpora.campaign:transcript"),
    "sgm": Format(
        "one side of a WMT or IWSLT set", _is_segments, None, (".sgm",), side=".corpora.campaign:segments"
    ),
    "wmt": Format("WMT's XML", _root("dataset"), ".corpora.campaign:read"),
    "tmx": Format("TMX", _root("tmx"), ".corpora.tmx:read", (".tmx",)),
    "xliff": Format(
        "XLIFF",
        _root("xliff"),
        ".catalogs.xliff:read",
        (".xlf", ".xliff"),
        catalog=".catalogs.xliff_catalog:XliffCatalog",
    ),
    "mo": Format(
        "an MO catalog", _magic(b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"), ".catalogs.gettext:read", (".mo",)
    ),
    "parquet": Format("Parquet", _magic(b"PAR1"), ".tables.parquet:read", photos=True),
    "zip": Format("a zip file", _magic(b"PK\x03\x04"), ".reading:read_archive"),
    "workbook": Format("a workbook", _is_workbook, ".tables.spreadsheet:read", photos=True),
}
"""From the general to the particular: the last format that fits a file is taken."""


def bare_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name


def format_of(file: DataFile) -> Format:
    formats, suffix = list(reversed(FORMATS.values())), Path(bare_name(file.path)).suffix.lower()
    return (
        next((format for format in formats if format.detect(file)), None)
        or next((format for format in formats if suffix in format.suffixes), None)
        or (XML if file.start.lstrip().startswith("<?xml") else TEXT)
    )
