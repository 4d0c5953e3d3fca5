"""Flickr8k's and Flickr30k's token files (`photo.jpg#0`, a tab, a caption), with their split lists."""

import re
from collections.abc import Iterator
from pathlib import Path

from bleuprint.data.examples import Example, Reading, Split
from bleuprint.data.io.lines import read_lines
from bleuprint.errors import InputError

_LINE = re.compile(r"\s*(\S.*?)#\d+(?:\s+(.*))?")
_LIST = re.compile(r".*?(train|dev|val|test)Images\.txt", re.IGNORECASE)
_SPLITS: dict[str, Split] = {"train": "train", "dev": "valid", "val": "valid", "test": "test"}


def is_split_list(path: Path) -> bool:
    return bool(_LIST.fullmatch(path.name))


def read(path: Path, reading: Reading) -> Iterator[Example]:
    reading.photos = True
    splits = {
        name.strip(): _SPLITS[match[1].lower()]
        for file in sorted(path.parent.glob("[!.]*"))
        if (match := _LIST.fullmatch(file.name))
        for name in read_lines(file, reading.report)
    }
    for number, line in enumerate(read_lines(path, reading.report, reading.target_lang), start=1):
        if fields := _LINE.fullmatch(line):
            if not splits or reading.wants(path, splits.get(fields[1])):
                yield Example(fields[1], (fields[2] or "",))
        elif line.strip():
            raise InputError(path, "a line here is photo.jpg#0, a tab and a caption", number)
