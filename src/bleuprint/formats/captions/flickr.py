"""Flickr8k's and Flickr30k's token files (`photo.jpg#0`, a tab, a caption), with their split lists."""

import re
from collections.abc import Iterator
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, Split
from bleuprint.formats.io.lines import DataFile, read_lines

_LINE = re.compile(r"\s*(\S.*?)#\d+(?:\s+(.*))?")
_LIST = re.compile(r".*?(train|dev|val|test)Images\.txt", re.IGNORECASE)
_SPLITS: dict[str, Split] = {"train": "train", "dev": "valid", "val": "valid", "test": "test"}


def is_split_list(path: Path) -> bool:
    return bool(_LIST.fullmatch(path.name))


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    report.photos = True
    splits = {
        name.strip(): _SPLITS[match[1].lower()]
        for listing in sorted(file.path.parent.glob("[!.]*"))
        if (match := _LIST.fullmatch(listing.name))
        for name in read_lines(listing, report, encoding=options.encoding)
    }
    for number, line in enumerate(file.lines(report), start=1):
        if fields := _LINE.fullmatch(line):
            report.found_split(file.path, split := splits.get(fields[1]))
            if not splits or options.split in (None, split):
                yield Example(fields[1], (fields[2] or "",))
        elif line.strip():
            raise InputError(file.path, "a line here is photo.jpg#0, a tab and a caption", number)
