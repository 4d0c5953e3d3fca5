"""One JSON object from each photo's name or id to its list of captions, as COCO's scoring code takes them."""

from collections.abc import Iterator

from bleuprint.data.examples import Example, ReadOptions, ReadReport
from bleuprint.data.formats.json_lines import read_document
from bleuprint.data.io.lines import DataFile
from bleuprint.errors import InputError


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    report.photos = True
    for name, captions in read_document(file, report).items():
        if not isinstance(captions, list) or not all(isinstance(caption, str) for caption in captions):
            raise InputError(file.path, f"the captions of {name} must be a list of texts")
        yield Example(name, tuple(captions))
