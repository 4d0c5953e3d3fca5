"""Telling a file's format from its content and, where that leaves doubt, its name."""

import re
import zipfile
from enum import StrEnum
from pathlib import Path

from bleuprint.data.io.containers import COMPRESSED_SUFFIXES, ZIP_FAULTS, open_bytes
from bleuprint.data.io.lines import wide_or_marked_encoding


class Kind(StrEnum):
    ARCHIVE = "a zip file"
    CAMPAIGN = "WMT's XML"
    CAPTION_MAP = "a JSON object of captions"
    COCO = "COCO's JSON"
    FLICKR = "Flickr's token file"
    JSON = "JSON"
    KARPATHY = "Karpathy's split file"
    MO = "an MO catalog"
    PARQUET = "Parquet"
    PO = "a PO catalog"
    SEGMENTS = "one side of a WMT or IWSLT set"
    SPREADSHEET = "a workbook"
    TABLE = "a table"
    TEXT = "text"
    TMX = "TMX"
    TRANSCRIPT = "one side of IWSLT's train.tags"
    XLIFF = "XLIFF"
    XML = "XML of an unknown kind"


_BY_FIRST_BYTES = {
    b"\xde\x12\x04\x95": Kind.MO,
    b"\x95\x04\x12\xde": Kind.MO,
    b"\xd0\xcf\x11\xe0": Kind.SPREADSHEET,
    b"PAR1": Kind.PARQUET,
}
_BY_ROOT = {"tmx": Kind.TMX, "xliff": Kind.XLIFF, "dataset": Kind.CAMPAIGN}
_BY_ROOT |= dict.fromkeys(("mteval", "srcset", "refset", "tstset"), Kind.SEGMENTS)
_BY_SUFFIX = {
    ".po": Kind.PO,
    ".pot": Kind.PO,
    ".mo": Kind.MO,
    ".tmx": Kind.TMX,
    ".xlf": Kind.XLIFF,
    ".xliff": Kind.XLIFF,
}
_BY_SUFFIX |= {
    ".json": Kind.JSON,
    ".jsonl": Kind.JSON,
    ".csv": Kind.TABLE,
    ".tsv": Kind.TABLE,
    ".sgm": Kind.SEGMENTS,
}
_STRING = r'"(?:[^"\\]|\\.)*+"'
_ROOT = re.compile(
    r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^\[>]|\[.*?\])*+>)*+<(?:\w+:)?(\w+)", re.DOTALL
)


def bare_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name


def kind_of(path: Path) -> Kind:
    with open_bytes(path) as file:
        return kind_of_content(file.read(1 << 14), path)


def kind_of_content(head: bytes, path: Path) -> Kind:
    if head.startswith(b"PK\x03\x04"):
        return Kind.SPREADSHEET if _is_workbook(path) else Kind.ARCHIVE
    if head[:4] in _BY_FIRST_BYTES:
        return _BY_FIRST_BYTES[head[:4]]
    text = head.decode(wide_or_marked_encoding(head) or "utf-8", "replace").lstrip()
    root = match[1].lower() if (match := _ROOT.match(text)) else None
    if root in _BY_ROOT:
        return _BY_ROOT[root]
    if root == "url" or (root == "doc" and "<url>" in text):
        return Kind.SEGMENTS if re.search(r"<seg\b", text) else Kind.TRANSCRIPT
    if re.match(r'(#.*[\r\n]\s*)*+msg(id|ctxt) +"', text):
        return Kind.PO
    if re.match(r'(\[\s*)?\{\s*"', text):
        return _kind_of_json(text)
    if re.match(r"[^\t\r\n]*\.(jpe?g|png)#\d+\s", text, re.IGNORECASE):
        return Kind.FLICKR
    return _BY_SUFFIX.get(
        Path(bare_name(path)).suffix.lower(), Kind.XML if text.startswith("<?xml") else Kind.TEXT
    )


def _kind_of_json(head: str) -> Kind:
    if re.search(r'"images"\s*:\s*\[\s*\{.*"sentences"', head, re.DOTALL):
        return Kind.KARPATHY
    if re.search(r'"(images|annotations)"\s*:\s*\[\s*\{[^}]*"(file_name|image_id)"', head):
        return Kind.COCO
    # A record may open with a list too, but another kind of value or another record follows.
    lists = re.match(rf"\{{(\s*{_STRING}\s*:\s*\[(\s*{_STRING}\s*,?)*+\s*\]\s*,?)++", head)
    if lists and not re.match(rf"\s*({_STRING}\s*:\s*[^\[\s]|\}}\s*\S)", head[lists.end() :]):
        return Kind.CAPTION_MAP
    return Kind.JSON


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return bool({"[Content_Types].xml", "content.xml"} & set(archive.namelist()))
    except ZIP_FAULTS:
        return path.suffix.lower() != ".zip"
