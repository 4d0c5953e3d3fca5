"""Karpathy's split files (`dataset_coco.json`): each photo's name with its captions and its split."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, Split
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.json_lines import read_document

_SPLITS: dict[str, Split] = {"train": "train", "restval": "train", "val": "valid", "test": "test"}


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    report.photos = True
    document = read_document(file, report)
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        raise InputError(file.path, "this is not a split file: it has no list of images")
    for number, image in enumerate(document["images"], start=1):
        try:
            name = PurePosixPath(image.get("filepath", ""), image["filename"])
            captions = tuple(str(sentence["raw"] or "") for sentence in image["sentences"])
            report.found_split(file.path, split := _SPLITS.get(image.get("split")))
            if "split" not in image or options.split in (None, split):
                yield Example(str(name), captions)
        except (AttributeError, KeyError, TypeError):
            raise InputError(file.path, f"image {number} lacks its filename or its sentences") from None
