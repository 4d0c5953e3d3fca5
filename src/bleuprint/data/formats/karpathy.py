"""Karpathy's split files (`dataset_coco.json`): each photo's name with its captions and its split."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from bleuprint.data.examples import Example, Reading, Split
from bleuprint.data.formats.json_lines import read_document
from bleuprint.errors import InputError

_SPLITS: dict[str, Split] = {"train": "train", "restval": "train", "val": "valid", "test": "test"}


def read(path: Path, reading: Reading) -> Iterator[Example]:
    reading.photos = True
    document = read_document(path, reading)
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        raise InputError(path, "this is not a split file: it has no list of images")
    for number, image in enumerate(document["images"], start=1):
        try:
            name = PurePosixPath(image.get("filepath", ""), image["filename"])
            captions = tuple(str(sentence["raw"] or "") for sentence in image["sentences"])
            if "split" not in image or reading.wants(path, _SPLITS.get(image["split"])):
                yield Example(str(name), captions)
        except (AttributeError, KeyError, TypeError):
            raise InputError(path, f"image {number} lacks its filename or its sentences") from None
