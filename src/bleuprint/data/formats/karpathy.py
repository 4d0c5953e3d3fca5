"""Karpathy's split files (`dataset_coco.json`): each photo's name with its captions."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from bleuprint.data.examples import Example, Reading
from bleuprint.data.lines import open_text
from bleuprint.errors import InputError


def read(path: Path, reading: Reading) -> Iterator[Example]:
    reading.photos = True
    with open_text(path, reading.tally) as file:
        try:
            images = json.load(file)["images"]
        except json.JSONDecodeError as error:
            raise InputError(path, f"this is not valid JSON: {error.msg.lower()}", error.lineno) from None
        except (RecursionError, KeyError, TypeError, ValueError):
            raise InputError(path, "this is not a split file: it has no list of images") from None
    for number, image in enumerate(images, start=1):
        try:
            name = PurePosixPath(image.get("filepath", ""), image["filename"])
            yield Example(str(name), tuple(str(sentence["raw"] or "") for sentence in image["sentences"]))
        except (AttributeError, KeyError, TypeError):
            raise InputError(path, f"image {number} lacks its filename or its sentences") from None
