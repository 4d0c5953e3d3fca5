"""From the names in a file of captions to the photos on the disk."""

import os
import re
import unicodedata
from functools import cached_property
from pathlib import Path, PurePosixPath

from bleuprint.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic")


def is_photo(name: str | Path) -> bool:
    return str(name).strip().lower().endswith(SUFFIXES)


def photos_in(folder: Path) -> list[Path]:
    """At any depth, in the order of their names. Hidden files are not photos, whatever they are called."""
    return sorted(
        path
        for path in folder.rglob("*")
        if is_photo(path.name) and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def photo_id(name: str) -> int | str:
    """What COCO's result files call a photo: its number if its name holds one as COCO's do, or its stem."""
    stem = _stem(PurePosixPath(name.replace("\\", "/")).name)
    number = re.fullmatch(r"(?:COCO_[a-z]+\d+_)?([0-9]{1,18})", stem)
    return int(number[1]) if number else stem


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if is_photo(name) else name


def _loosely(name: str) -> str:
    """Without case, the ending, or the leading zeros that a spreadsheet drops."""
    stem = _stem(unicodedata.normalize("NFC", name)).casefold()
    return stem.lstrip("0") if stem.isdecimal() else stem


class PhotoIndex:
    def __init__(self, folder: Path, listing: Path) -> None:
        self._folder, self._listing = folder, listing

    def find(self, name: str) -> Path:
        """The photo that is meant, or else where it should have been."""
        given = PurePosixPath(name.replace("\\", "/"))
        usual = self._folder / given
        # A path with folders may also start from the working folder, as those that we print do.
        for path in [usual, Path(given)] if len(given.parts) > 1 else [usual]:
            if os.path.isfile(path):  # noqa: PTH113 (it bears any name)
                return path
        found = self._by_loose_name.get(_loosely(given.name), [])
        if found and len(given.parts) > 1 and os.path.isdir(usual.parent):  # noqa: PTH112
            found = [path for path in found if path.parent == usual.parent]  # dogs/1.jpg is not cats/1.jpg
        for closer in (
            lambda path: path.match(f"*/{given}"),
            lambda path: given.name in (path.name, path.stem),
        ):
            found = list(filter(closer, found)) or found
        if len(found) > 1:
            raise InputError(self._listing, f"{name} could be {found[0]} or {found[1]}; choose with --images")
        return found[0] if found else usual

    @cached_property
    def _by_loose_name(self) -> dict[str, list[Path]]:
        index: dict[str, list[Path]] = {}
        for path in photos_in(self._folder):
            index.setdefault(_loosely(path.name), []).append(path)
        return index
