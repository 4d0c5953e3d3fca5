"""Files of hypotheses and of references, lined up: by photo where all of them name photos, or else by line."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.captions import coco
from bleuprint.formats.detect import FORMATS, format_of
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.reading import read_side
from bleuprint.formats.tables.json_lines import read_document
from bleuprint.vision.locating import is_photo, photo_id

_Files = dict[Path, list[Example]]


def align(
    hypotheses: Sequence[Path], references: Sequence[Path], options: ReadOptions
) -> tuple[list[list[str]], list[list[str]], ReadReport]:
    """Each hypotheses file's texts, each sentence's references, and the report.

    References from TMX and XLIFF carry inline tags only if the hypotheses do.
    """
    result = _align(hypotheses, references, replace(options, scoring=True, inline_tags=False))
    if any("<inline" in text for texts in result[0] for text in texts):
        return _align(hypotheses, references, replace(options, scoring=True))
    return result


def _may_have_tags(path: Path) -> bool:
    return path.is_dir() or format_of(DataFile(path)) in (FORMATS["tmx"], FORMATS["xliff"], FORMATS["zip"])


def _align(
    hypotheses: Sequence[Path], references: Sequence[Path], options: ReadOptions
) -> tuple[list[list[str]], list[list[str]], ReadReport]:
    report = ReadReport(source_lang=options.source_lang, target_lang=options.target_lang)
    files, name_photos = {}, []
    for path in dict.fromkeys((*references, *hypotheses)):
        report.photos = False
        files[path] = list(read_side(path, options, report))
        name_photos.append(report.photos)
    files = _by_photo(files, hypotheses, references, options, report) if all(name_photos) else _by_line(files)
    if any(path.is_file() and _may_have_tags(path) for path in references):
        report.notice(
            f"the references were scored {'with' if options.inline_tags else 'without'} their inline tags, like the hypotheses"
        )
    rows = zip(*(files[path] for path in references), strict=True)
    outputs = [[(*example.targets, "")[0] for example in files[path]] for path in hypotheses]
    return outputs, [[text for example in row for text in example.targets] for row in rows], report


def _by_line(files: _Files) -> _Files:
    """The files at one length. Lines that are blank to the end of every file shift nothing, and go."""
    first = next(iter(files))
    filled = (
        number
        for lines in files.values()
        for number, line in enumerate(lines, start=1)
        if "".join(line.targets).strip()
    )
    length = max(filled, default=0)
    for path, lines in files.items():
        if len(lines) != len(files[first]) and min(len(lines), len(files[first])) < length:
            raise InputError(path, f"{len(lines):,} lines, but {first} has {len(files[first]):,}")
    if length == 0:
        raise InputError(first, "there is nothing to score")
    return {path: lines[:length] for path, lines in files.items()}


def _by_photo(
    files: _Files,
    hypotheses: Sequence[Path],
    references: Sequence[Path],
    options: ReadOptions,
    report: ReadReport,
) -> _Files:
    """The photos of the first hypotheses file. The references may have more, as COCO's do."""
    names = {
        key: example.source
        for path in references
        if not path.is_dir() and format_of(file := DataFile(path, options.encoding)) is FORMATS["coco"]
        for key, example in coco.by_id(path, read_document(file, report)).items()
    }
    keyed = {path: _keyed(path, examples, names) for path, examples in files.items()}
    first = hypotheses[0]
    if not keyed[first]:
        raise InputError(first, "there is nothing to score")
    for path, photos in keyed.items():
        if lacking := [example.source for key, example in keyed[first].items() if key not in photos]:
            raise InputError(path, f"lacks {len(lacking):,} of the photos in {first}, such as {lacking[0]}")
        if len(photos) > len(keyed[first]):
            report.warn(
                f"{len(photos) - len(keyed[first]):,} photos of {path} are not in {first}, and were not scored"
            )
    return {path: [photos[key] for key in keyed[first]] for path, photos in keyed.items()}


def _keyed(path: Path, examples: list[Example], names: dict[str, str]) -> dict[int | str, Example]:
    keyed: dict[int | str, Example] = {}
    for example in examples:
        name = example.source if is_photo(example.source) else names.get(example.source, example.source)
        if (other := keyed.setdefault(photo_id(name), example)) is not example:
            raise InputError(
                path, f"photos are matched by name, and {other.source} and {example.source} share one"
            )
    return keyed
