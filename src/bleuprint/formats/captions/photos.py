"""Examples whose sources are photos: one for each photo, with all of its captions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.vision.decoding import Photo, inspect
from bleuprint.vision.locating import PhotoIndex, is_photo

_ROWS_SNIFFED = 20
_MOST_NAMED = 5


def with_photos(
    path: Path, examples: Iterator[Example], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    """If a file's sources name photos: one example for each, with its path and all of its captions."""
    top = list(islice(examples, _ROWS_SNIFFED))
    names = [_unnumbered(example.source) for example in top if example.source.strip()]
    if not (report.photos or options.images or (names and all(map(is_photo, names)))):
        yield from chain(top, examples)
        return
    report.photos = True
    by_name = _grouped((_unnumbered(name), captions) for name, captions in chain(top, examples))
    if options.scoring:
        yield from by_name
        return
    if options.images and not Path(options.images).is_dir():
        raise InputError(options.images, "no such folder")
    index = PhotoIndex(Path(options.images or path.parent), path)
    yield from _grouped((name and str(index.find(name)), captions) for name, captions in by_name)


def _grouped(examples: Iterable[tuple[str, tuple[str, ...]]]) -> list[Example]:
    captions: dict[str, list[str]] = {}
    for source, targets in examples:
        captions.setdefault(source, []).extend(targets)
    return [Example(source, tuple(targets)) for source, targets in captions.items()]


def _unnumbered(name: str) -> str:
    """Tables made from Flickr's files call a photo's third caption `dog.jpg#2`."""
    photo, mark, number = name.strip().rpartition("#")
    return photo if mark and number.isdecimal() and is_photo(photo) else name.strip()


def usable(paths: Sequence[str], report: ReadReport, skip: bool, advice: str) -> dict[str, Photo]:
    """The photos that can be decoded. The others are named: in an error with `advice`, or with `skip` in a note."""
    photos = inspect(paths)
    if faults := [photo for photo in photos if isinstance(photo, InputError)]:
        others = "".join(f"; {fault}" for fault in faults[1:_MOST_NAMED])
        count = f"{len(faults):,} of {len(photos):,} photos cannot be used"
        if not skip:
            raise InputError(faults[0].path, f"{faults[0].cause}{others} ({count}: {advice})")
        report.kept -= len(faults)
        report.left_out["with a missing or damaged photo"] += len(faults)
        report.warn(f"{count}, and were left out: {faults[0]}{others}")
    return {photo: photo for photo in photos if isinstance(photo, Photo)}


def checked(examples: Sequence[Example], report: ReadReport, skip: bool) -> list[Example]:
    """The examples whose photos are `usable`. Copies of one photo become one example."""
    advice = "name their folder with --images, or have train leave them out with --set cleaning.skip_bad_photos=true"
    photos = usable([example.source for example in examples], report, skip, advice)
    merged: dict[bytes, Example] = {}
    for example in examples:
        if photo := photos.get(example.source):
            first = merged.get(photo.digest, Example(photo, ()))
            merged[photo.digest] = Example(first.source, first.targets + example.targets)
    return list(merged.values())
