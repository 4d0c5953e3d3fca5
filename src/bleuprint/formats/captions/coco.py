"""COCO's caption files: a list of images, and a list of annotations that name them by id."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, NotThereError, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.json_lines import read_document


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    examples = by_id(file.path, read_document(file, report))
    report.photos = True
    return iter(examples.values())


def by_id(path: Path, document: Any) -> dict[str, Example]:
    """An image that the file does not list goes by its id."""
    annotations = document.get("annotations") if isinstance(document, dict) else None
    if not isinstance(annotations, list) or not any(
        isinstance(entry, dict) and "caption" in entry for entry in annotations
    ):
        raise NotThereError(path, "this file of COCO's has no annotations with captions")
    try:
        names = {
            str(image["id"]): str(image.get("file_name", image["id"])) for image in document.get("images", ())
        }
    except (AttributeError, KeyError, TypeError):
        raise InputError(path, "each image needs an id and a file_name") from None
    captions: dict[str, list[str]] = {key: [] for key in names}
    for number, annotation in enumerate(annotations, start=1):
        try:
            captions.setdefault(str(annotation["image_id"]), []).append(str(annotation["caption"] or ""))
        except (KeyError, TypeError):
            raise InputError(path, f"annotation {number} lacks its image_id or its caption") from None
    return {key: Example(names.get(key, key), tuple(texts)) for key, texts in captions.items()}
