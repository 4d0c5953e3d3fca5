"""One JSON object from each photo's name or id to its list of captions, as COCO's scoring code takes them."""

from collections.abc import Iterator
from pathlib import Path

from bleuprint.data.examples import Example, Reading
from bleuprint.data.formats.json_lines import read_document
from bleuprint.errors import InputError


def read(path: Path, reading: Reading) -> Iterator[Example]:
    reading.photos = True
    for name, captions in read_document(path, reading).items():
        if not isinstance(captions, list) or not all(isinstance(caption, str) for caption in captions):
            raise InputError(path, f"the captions of {name} must be a list of texts")
        yield Example(name, tuple(captions))
