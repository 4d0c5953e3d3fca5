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
    is_keyed: bool = False
    """Each language has a file of its own, and two are paired by their keys."""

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


def _suffix_of(file: DataFile) -> str:
    return Path(bare_name(file.path)).suffix.lower()


def _named(*suffixes: str) -> Detector:
    """For a format whose content may begin like any other's."""
    return lambda file: _suffix_of(file) in suffixes


def _keyed(title: str, catalog: str, *suffixes: str) -> Format:
    return Format(title, _named(*suffixes), None, suffixes, catalog, is_keyed=True)


def _is_arb(file: DataFile) -> bool:
    """`arb` is also the code of Standard Arabic, as in `dev.arb`."""
    return _suffix_of(file) == ".arb" and file.start.lstrip()[:1] in ("{", "")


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
_is_xcstrings = _starts(r'\s*\{\s*"sourceLanguage"\s*:\s*"[^"]*"\s*,\s*"strings"')
_is_subtitles = _starts(r"WEBVTT\s|\s*\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->")
_is_page = _starts(r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+(<!DOCTYPE html|<html[\s>])")
_is_typescript = _starts(r".*\b(export|import|const)\s")

TEXT = Format("text", reader=".tables.delimited:read", side=".corpora.plain:lines", photos=True)
XML = Format("XML of an unknown kind")
FORMATS = {
    "table": Format("a table", reader=".tables.delimited:read", suffixes=(".csv", ".tsv"), photos=True),
    "flickr": Format("Flickr's token file", _is_flickr, ".captions.flickr:read", photos=True),
    "json": Format(
        "JSON",
        _starts(_JSON),
        ".tables.json_lines:read",
        (".json", ".jsonl"),
        catalog=".apps.json:JsonCatalog",
        photos=True,
        is_keyed=True,
    ),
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
    "android": Format(
        "Android's XML", _root("resources"), catalog=".apps.android:AndroidCatalog", is_keyed=True
    ),
    "xcstrings": Format(
        "an Xcode string catalog",
        lambda file: _suffix_of(file) == ".xcstrings" or _is_xcstrings(file),
        ".apps.pairs:read_xcstrings",
        (".xcstrings",),
        catalog=".apps.xcstrings:XcstringsCatalog",
    ),
    "arb": Format("ARB", _is_arb, catalog=".apps.json:ArbCatalog", is_keyed=True),
    "strings": _keyed("Apple's .strings", ".apps.strings:StringsCatalog", ".strings"),
    "properties": _keyed("Java's .properties", ".apps.properties:PropertiesCatalog", ".properties"),
    "yaml": _keyed("YAML", ".apps.yaml:YamlCatalog", ".yml", ".yaml"),
    "subtitles": Format(
        "subtitles", _is_subtitles, None, (".srt", ".vtt"), ".documents.catalogs:SubtitlesCatalog"
    ),
    "html": Format("HTML", _is_page, None, (".html", ".htm", ".xhtml"), ".documents.catalogs:HtmlCatalog"),
    "markdown": Format(
        "Markdown",
        _named(".md", ".markdown"),
        catalog=".documents.catalogs:MarkdownCatalog",
        side=".corpora.plain:lines",
    ),
    "mo": Format(
        "an MO catalog", _magic(b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"), ".catalogs.gettext:read", (".mo",)
    ),
    "parquet": Format("Parquet", _magic(b"PAR1"), ".tables.parquet:read", photos=True),
    "zip": Format("a zip file", _magic(b"PK\x03\x04"), ".reading:read_archive"),
    "workbook": Format("a workbook", _is_workbook, ".tables.spreadsheet:read", photos=True),
}
"""From the general to the particular: the last format that fits a file is taken."""

UNSUPPORTED = {
    suffix: Format(title)
    for title, suffixes in {
        "Fluent": ".ftl",
        ".NET's resources": ".resx .resw",
        "Qt's translations or TypeScript": ".ts",
        "Apple's .stringsdict": ".stringsdict",
        "a property list": ".plist",
        "TOML": ".toml",
        "INI": ".ini .cfg .desktop",
        "JSON with comments": ".json5 .jsonc .hjson",
        "source code": ".js .jsx .mjs .tsx .vue .php .py .rb .dart .lua .rc",
        "MDX": ".mdx",
        "reStructuredText": ".rst",
        "AsciiDoc": ".adoc .asciidoc",
        "LaTeX": ".tex",
        "SubStation Alpha": ".ass .ssa",
        "subtitles other than SRT and WebVTT": ".sbv .sub .ttml .dfxp",
        "RTF": ".rtf",
        "PDF": ".pdf",
    }.items()
    for suffix in suffixes.split()
}
"""By suffix, formats that would be broken if they were taken for lines of text."""


def bare_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name


def format_of(file: DataFile) -> Format:
    formats, suffix = list(reversed(FORMATS.values())), _suffix_of(file)
    known = next((format for format in formats if format.detect(file)), None)
    if known := known or next((format for format in formats if suffix in format.suffixes), None):
        return known
    start = file.start.lstrip()
    # `ts` is also the code of Tsonga, as in `train.ts`.
    if suffix in UNSUPPORTED and (suffix != ".ts" or start.startswith("<") or _is_typescript(file)):
        return UNSUPPORTED[suffix]
    return XML if start.startswith("<?xml") or (suffix == ".xml" and start.startswith("<")) else TEXT
