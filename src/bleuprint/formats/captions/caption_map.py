"""One JSON object from each photo's name or id to its list of captions, as COCO's scoring code takes them."""

from collections.abc import Iterator

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.json_lines import read_document


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    report.photos = True
    for name, captions in read_document(file, report).items():
        if not isinstance(captions, list) or not all(isinstance(caption, str) for caption in captions):
            raise InputError(file.path, f"the captions of {name} must be a list of texts")
        yield Example(name, tuple(captions))
