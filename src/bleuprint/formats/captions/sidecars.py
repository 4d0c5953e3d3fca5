"""A text file beside each photo, `dog.txt` or `dog.jpg.txt`, with one caption a line."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import read_lines
from bleuprint.vision.locating import is_photo


def find(files: Iterable[Path]) -> dict[Path, Path | None]:
    """Each photo among `files`, with its text file if it has one."""
    files = list(files)
    texts = {file.with_suffix(""): file for file in files if file.suffix.lower() == ".txt"}
    return {file: texts.get(file) or texts.get(file.with_suffix("")) for file in files if is_photo(file)}


def read(photos: Mapping[Path, Path | None], options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    report.photos = True
    for photo, captions in photos.items():
        if captions is None:
            report.left_out["without a caption"] += 1
        else:
            yield Example(str(photo), tuple(read_lines(captions, report, encoding=options.encoding)))
