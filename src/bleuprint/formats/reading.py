"""From what a user calls DATA to examples: a file, a folder, a prefix, or two files joined by a comma."""

import glob
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.captions import flickr, sidecars
from bleuprint.formats.captions.photos import with_photos
from bleuprint.formats.corpora import plain
from bleuprint.formats.detect import TEXT, XML, bare_name, format_of, imported
from bleuprint.formats.direction import OtherLanguageError, OtherRegionError, choose_languages
from bleuprint.formats.examples import (
    Example,
    NoDirectionError,
    NotThereError,
    ReadOptions,
    ReadReport,
    SourceText,
)
from bleuprint.formats.io.containers import members
from bleuprint.formats.io.lines import LONGEST_LINE, DataFile
from bleuprint.languages.tags import is_common_language

_Sides = dict[str, DataFile]
"""Files with the same texts, by language."""

_HIDDEN = (".", "__MACOSX", "~$")
# `train.de`, `train.de.txt`, `dev2010.fr-en.fr.xml`, `newstest2014-deen-src.de.sgm`
_SIDE_NAME = re.compile(
    r"(?:(?P<stem>.*?)(?:[-.](?:src|ref))?\.)??(?P<language>[^.]+)(?:\.(?:txt|xml|sgm))?", re.IGNORECASE
)


def open_data(
    names: Sequence[str], options: ReadOptions, report: ReadReport | None = None
) -> tuple[Iterator[Example], ReadReport]:
    """The first example is read at once, so the report already has the languages and the kind of source.

    The `report` of earlier data is added to, and its direction is kept.
    """
    report = report or ReadReport(source_lang=options.source_lang, target_lang=options.target_lang)
    found = chain.from_iterable(_read_name(name, options, report) for name in names)
    examples = _usable(found, options, report)
    try:
        return chain(list(islice(examples, 1)), examples), report
    except NoDirectionError:
        if options.source_lang or options.target_lang or not any(options.default_langs):
            raise
        source_lang, target_lang = options.default_langs
        return open_data(names, replace(options, source_lang=source_lang, target_lang=target_lang))


def files_of(name: str) -> list[Path]:
    """Every file that a name of data may stand for, found without reading any."""
    path = Path(name)
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    if path.exists():
        return [path, *filter(flickr.is_split_list, sorted(path.parent.glob("*.txt")))]
    if "," in name:  # the two names may hold commas too
        pairs = [[Path(name[: comma.start()]), Path(name[comma.end() :])] for comma in re.finditer(",", name)]
        return next((pair for pair in pairs if pair[0].exists()), pairs[0])
    return sorted(file for file in path.parent.glob(glob.escape(path.name) + "[.-]*") if file.is_file())


def read_side(path: Path, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    """Texts to score, or to score against, as targets: a file's lines, or the examples of a file with both sides."""
    if path.is_dir():
        return _usable(_read_name(str(path), options, report), options, report)
    file = DataFile(path, options.encoding)
    if not format_of(file).side or options.target_column:
        return _usable(_read_file(file, options, report), options, report)
    return (Example("", (text,)) for text in plain.read_texts(file, report))


def read_archive(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    if not file.path.is_file():
        raise InputError(file.path, "a zip file is read only from the disk; unpack what holds it")
    return _read_folder(file.path, members(file.path), options, report)


def _usable(examples: Iterable[Example], options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    for example in examples:
        source = example.source if report.photos else _tidy(example.source)
        targets = tuple(filter(None, map(_tidy, example.targets)))
        if not source or not (targets or (report.photos and options.scoring)):
            report.left_out["with a blank side"] += 1
        elif max(map(len, (source, *targets))) > LONGEST_LINE:
            report.left_out[f"over {LONGEST_LINE:,} characters"] += 1
        else:
            report.kept += 1
            yield Example(source, targets)


def _tidy(text: str) -> str:
    tidied = unicodedata.normalize("NFC", text.strip())
    if isinstance(text, SourceText):
        return text if tidied == text else SourceText(tidied, **vars(text))
    return tidied


def _read_name(name: str, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    path = Path(name)
    if path.is_dir():
        return _read_folder(path, files_of(name), options, report)
    if path.exists():
        return _read_file(DataFile(path, options.encoding), options, report)
    if "," in name:
        source, target = (DataFile(side, options.encoding) for side in files_of(name))
        report.source_lang = report.source_lang or _stem_and_language(source.path)[1]
        report.target_lang = report.target_lang or _stem_and_language(target.path)[1]
        if format_of(source).is_keyed or format_of(target).is_keyed:
            return _read_keyed(source, target, options, report)
        return with_photos(source.path, plain.read_pair(source, target, report), options, report)
    named = [Path(f"{name}.{tag}") for tag in (report.source_lang, report.target_lang)]
    if all(map(Path.is_file, named)):  # any two endings will do, such as `src` and `tgt`
        source, target = (DataFile(side, options.encoding) for side in named)
        return plain.read_pair(source, target, report)
    groups = _by_stem(
        DataFile(side, options.encoding) for side in files_of(name) if _stem_and_language(side)[1]
    )
    # `train` means `train.de` rather than `train.clean.de`, and `news` finds `news-src.de.sgm`.
    sides = groups.get(path) or (next(iter(groups.values())) if len(groups) == 1 else None)
    if not sides:
        raise InputError(path, f"no such file, and no files such as {path.name}.de and {path.name}.en")
    return _read_sides(path, sides, options, report)


def _read_file(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    format = format_of(file)
    if format.reader is None:
        advice = (
            "TMX, XLIFF and WMT's XML are read" if format is XML else "join it to the other side with a comma"
        )
        raise InputError(file.path, f"this is {format}; {advice}")
    examples: Iterator[Example] = imported(format.reader)(file, options, report)
    return with_photos(file.path, examples, options, report) if format.photos else examples


def _read_keyed(
    source: DataFile, target: DataFile, options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    from bleuprint.formats.apps.pairs import read_pair  # it brings the readers of catalogs

    return read_pair(source, target, options, report)


def _stem_and_language(path: Path) -> tuple[Path, str | None]:
    """The stem that a file shares with its other side, and the language that its name gives."""
    match = _SIDE_NAME.fullmatch(bare_name(path))
    if match is None or not is_common_language(match["language"]):
        return path, None
    return path.parent / (match["stem"] or ""), match["language"]


def _by_stem(files: Iterable[DataFile]) -> dict[Path, _Sides]:
    groups: dict[Path, _Sides] = {}
    for file in files:
        stem, language = _stem_and_language(file.path)
        if language and format_of(file).side:
            groups.setdefault(stem, {})[language] = file
    return groups


def _read_sides(
    stem: Path, sides: Mapping[str, DataFile], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    sources = [language for language, file in sides.items() if re.search(r"[-.]src\.", file.path.name)]
    found = list(dict.fromkeys([*sources, *sides]))
    source, target = choose_languages(stem, found, options, report, ordered=len(sources) == 1)
    return plain.read_pair(sides[source], sides[target], report)


def _read_folder(
    folder: Path, paths: list[Path], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    """A folder or an archive. Files that are no data, or are in other languages, are named and passed over."""
    visible = {
        path for path in paths if not any(part.startswith(_HIDDEN) for part in path.relative_to(folder).parts)
    }
    photos = sidecars.find(sorted(visible))
    if 2 * sum(map(bool, photos.values())) > len(photos):
        yield from sidecars.read(photos, options, report)
        return
    compiled = {path.with_suffix(".mo") for path in visible if path.suffix == ".po"}
    paths = sorted(path for path in visible - compiled - photos.keys() if not flickr.is_split_list(path))
    groups = _by_stem(DataFile(path, options.encoding) for path in paths if _stem_and_language(path)[1])
    groups = {stem: sides for stem, sides in groups.items() if len(sides) > 1}
    paired = {file.path for sides in groups.values() for file in sides.values()}
    tried, faults, others = 0, [], []
    for path in [*groups, *(path for path in paths if path not in paired)]:
        try:
            if path in groups:
                yield from _read_sides(path, groups.pop(path), options, report)
            elif _holds_pairs(file := DataFile(path, options.encoding), alone=len(paths) == 1):
                yield from _read_file(file, options, report)
            else:
                others.append(path)
                continue
        except NotThereError as error:
            if isinstance(error, OtherLanguageError) and report.target_lang and not options.target_lang:
                cause = f"this file has other languages than those before it, which translate into {report.target_lang}"
                raise InputError(path, f"{cause}; choose with --target-lang") from None
            faults.append(error)
        tried += 1
    if not tried and any(photos.values()):
        yield from sidecars.read(photos, options, report)
        return
    if not tried:
        raise InputError(folder, "nothing here is in a format that holds pairs or captions")
    if len(faults) == tried:
        raise max(faults, key=lambda fault: isinstance(fault, OtherRegionError))
    if others:
        report.warn(f"{len(others)} of the files hold no pairs and were not read, such as {others[0]}")
    if faults:
        report.warn(
            f"{len(faults)} of the files lack the languages or columns and were not read, such as {faults[0]}"
        )


def _holds_pairs(file: DataFile, alone: bool) -> bool:
    """Text among other files is a table only if it has tabs throughout. It may be a read-me or a licence."""
    if (format := format_of(file)) is not TEXT or alone:
        return format.reader is not None
    lines = list(filter(None, map(str.strip, file.start.split("\n"))))
    return "\0" not in file.start and 2 * sum("\t" in line for line in lines) > len(lines)
