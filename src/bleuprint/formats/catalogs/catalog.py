"""What `translate` takes: lines of text, or a catalog whose missing translations it fills in."""

import re

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.entries import Catalog
from bleuprint.formats.detect import FORMATS, TEXT, Format, format_of, imported
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.delimited import is_table

_JSON_LIST = re.compile(r'\s*(\[\s*)+"(?:[^"\\]|\\.)*+"\s*(,\s*"|\]\s*([,\[\]]|\Z))')
_ONE_OBJECT = re.compile(r"\s*+(?!\[|\{.*\}\s*\{)")
_TAKEN = (
    "plain text with one segment a line, a catalog (PO, XLIFF, a JSON object, ARB, Android's XML, .strings, "
    ".xcstrings, YAML, .properties) or a document (Markdown, HTML, SRT, WebVTT)"
)


def input_format(file: DataFile) -> Format:
    """A file's format, also where only its content shows that it is a table or JSON and not prose."""
    if (format := format_of(file)) is not TEXT:
        return format
    return FORMATS["json"] if _JSON_LIST.match(file.start) else FORMATS["table"] if is_table(file) else TEXT


def catalog_type(file: DataFile) -> type[Catalog] | None:
    """None for lines of text. Anything else is refused, since translating it as lines would break it."""
    format = input_format(file)
    if format.catalog and (format is not FORMATS["json"] or _ONE_OBJECT.match(file.start)):
        catalog: type[Catalog] = imported(format.catalog)
        return catalog
    if format.side:
        return None
    raise InputError(file.path, f"this is {format.title}; translate takes {_TAKEN}")
