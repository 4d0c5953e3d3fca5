"""From what a user calls DATA to examples: a file, a folder, a prefix, or two files joined by a comma."""

import glob
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from importlib import import_module
from itertools import chain, islice
from pathlib import Path

from bleuprint.data.captions import with_photos
from bleuprint.data.examples import Example, NoDirectionError, NotThereError, Reading, ReadOptions, ReadReport
from bleuprint.data.formats import flickr, plain, sidecars
from bleuprint.data.formats.detect import Kind, bare_name, kind_of
from bleuprint.data.io.containers import members
from bleuprint.data.io.lines import LONGEST_LINE
from bleuprint.errors import InputError
from bleuprint.text.languages import is_common_language

# Imported on first use, since most bring a library of their own.
_READERS = {
    Kind.CAMPAIGN: "campaign",
    Kind.CAPTION_MAP: "caption_map",
    Kind.COCO: "coco",
    Kind.FLICKR: "flickr",
    Kind.JSON: "json_lines",
    Kind.KARPATHY: "karpathy",
    Kind.MO: "gettext",
    Kind.PARQUET: "parquet",
    Kind.PO: "gettext",
    Kind.SPREADSHEET: "spreadsheet",
    Kind.TABLE: "delimited",
    Kind.TEXT: "delimited",
    Kind.TMX: "tmx",
    Kind.XLIFF: "xliff",
}
_ONLY_TEXT = (Kind.CAMPAIGN, Kind.MO, Kind.PO, Kind.TMX, Kind.XLIFF)
_HIDDEN = (".", "__MACOSX", "~$")
# `train.de`, `train.de.txt`, `dev2010.fr-en.fr.xml`, `newstest2014-deen-src.de.sgm`
_SIDE_NAME = re.compile(
    r"(?:(?P<stem>.*?)(?:[-.](?:src|ref))?\.)??(?P<language>[^.]+)(?:\.(?:txt|xml|sgm))?", re.IGNORECASE
)


def open_data(names: Sequence[str], options: ReadOptions) -> tuple[Iterator[Example], ReadReport]:
    """The first example is read at once, so the report already has the languages and the kind of source."""
    reading = Reading(*astuple(options)[:6])
    examples = read_examples(names, reading)
    try:
        first = list(islice(examples, 1))
    except NoDirectionError:
        if options.source_lang or options.target_lang or not any(options.default_langs):
            raise
        source_lang, target_lang = options.default_langs
        return open_data(names, replace(options, source_lang=source_lang, target_lang=target_lang))
    report = reading.report
    report.source_lang, report.target_lang = reading.source_lang, reading.target_lang
    report.photos, report.predefined = reading.photos, reading.divided
    return chain(first, examples), report


def files_of(name: str) -> list[Path]:
    """Every file that a name of data may stand for, found without reading any."""
    path = Path(name)
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    if path.exists():
        return [path, *filter(flickr.is_split_list, sorted(path.parent.glob("*.txt")))]
    if "," in name:
        return list(_two_files(name))
    return sorted(file for file in path.parent.glob(glob.escape(path.name) + "[.-]*") if file.is_file())


def _two_files(name: str) -> tuple[Path, Path]:
    """Their names may hold commas too."""
    splits = [(Path(name[: comma.start()]), Path(name[comma.end() :])) for comma in re.finditer(",", name)]
    return next((pair for pair in splits if pair[0].exists()), splits[0])


def read_examples(names: Iterable[str], reading: Reading) -> Iterator[Example]:
    """The examples of each name in turn. Pairs with a blank side are left out and counted."""
    for name in names:
        for example in _read_name(name, reading):
            source = example.source if reading.photos else _tidy(example.source)
            targets = tuple(filter(None, map(_tidy, example.targets)))
            if not source or not (targets or (reading.photos and reading.keep_blank)):
                reading.report.left_out["with a blank side"] += 1
            elif max(map(len, (source, *targets))) > LONGEST_LINE:
                reading.report.left_out[f"over {LONGEST_LINE:,} characters"] += 1
            else:
                reading.report.kept += 1
                yield Example(source, targets)


def read_side(path: Path, reading: Reading) -> Iterator[Example]:
    """Texts to score, or to score against, as targets: a file's lines, or the examples of a file with both sides."""
    if path.is_dir() or kind_of(path) not in plain.ONE_SIDED or reading.target_column:
        return read_examples([str(path)], reading)
    return (Example("", (text,)) for text in plain.read_texts(path, reading.report, reading.target_lang))


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _read_name(name: str, reading: Reading) -> Iterator[Example]:
    path = Path(name)
    if path.is_dir():
        return _read_files(path, files_of(name), reading)
    if path.exists():
        return _read_file(path, reading)
    if "," in name:
        source, target = _two_files(name)
        reading.source_lang = reading.source_lang or _side(source)[1]
        reading.target_lang = reading.target_lang or _side(target)[1]
        return with_photos(source, plain.read_pair(source, target, reading), reading)
    source, target = (Path(f"{name}.{tag}") for tag in (reading.source_lang, reading.target_lang))
    if source.is_file() and target.is_file():  # any two endings will do, such as `src` and `tgt`
        return plain.read_pair(source, target, reading)
    groups = _by_stem(files_of(name))
    # `train` means `train.de` rather than `train.clean.de`, and `news` finds `news-src.de.sgm`.
    sides = groups.get(path) or (next(iter(groups.values())) if len(groups) == 1 else None)
    if not sides:
        raise InputError(path, f"no such file, and no files such as {path.name}.de and {path.name}.en")
    return _read_sides(path, sides, reading)


def _read_file(path: Path, reading: Reading) -> Iterator[Example]:
    kind = kind_of(path)
    if kind == Kind.ARCHIVE:
        if not path.is_file():
            raise InputError(path, "a zip file is read only from the disk; unpack what holds it")
        return _read_files(path, members(path), reading)
    if kind not in _READERS:
        advice = (
            "TMX, XLIFF and WMT's XML are read"
            if kind == Kind.XML
            else "join it to the other side with a comma"
        )
        raise InputError(path, f"this is {kind}; {advice}")
    examples: Iterator[Example] = import_module(f"bleuprint.data.formats.{_READERS[kind]}").read(
        path, reading
    )
    return examples if kind in _ONLY_TEXT else with_photos(path, examples, reading)


def _side(path: Path) -> tuple[Path, str | None]:
    """The stem that a file shares with its other side, and the language that its name gives."""
    match = _SIDE_NAME.fullmatch(bare_name(path))
    if match is None or not is_common_language(match["language"]):
        return path, None
    return path.parent / (match["stem"] or ""), match["language"]


def _by_stem(files: Iterable[Path]) -> dict[Path, dict[str, Path]]:
    groups: dict[Path, dict[str, Path]] = {}
    for file in files:
        stem, language = _side(file)
        if language and kind_of(file) in plain.ONE_SIDED:
            groups.setdefault(stem, {})[language] = file
    return groups


def _read_sides(stem: Path, sides: dict[str, Path], reading: Reading) -> Iterator[Example]:
    sources = [language for language, file in sides.items() if re.search(r"[-.]src\.", file.name)]
    source, target = reading.choose_languages(
        stem, list(dict.fromkeys([*sources, *sides])), ordered=len(sources) == 1
    )
    return plain.read_pair(sides[source], sides[target], reading)


def _read_files(folder: Path, files: list[Path], reading: Reading) -> Iterator[Example]:
    """A folder or an archive. Files that are no data, or are in other languages, are named and passed over."""
    present = {
        file for file in files if not any(part.startswith(_HIDDEN) for part in file.relative_to(folder).parts)
    }
    photos = sidecars.find(sorted(present))
    if 2 * sum(map(bool, photos.values())) > len(photos):
        yield from sidecars.read(photos, reading)
        return
    compiled = {file.with_suffix(".mo") for file in present if file.suffix == ".po"}
    files = sorted(file for file in present - compiled - photos.keys() if not flickr.is_split_list(file))
    groups = {stem: sides for stem, sides in _by_stem(files).items() if len(sides) > 1}
    paired = {file for sides in groups.values() for file in sides.values()}
    chosen: list[tuple[Path, dict[str, Path] | None]] = [*groups.items()]
    chosen += [
        (file, None) for file in files if file not in paired and _holds_pairs(file, alone=len(files) == 1)
    ]
    if not chosen and any(photos.values()):
        yield from sidecars.read(photos, reading)
        return
    if not chosen:
        raise InputError(folder, "nothing here is in a format that holds pairs or captions")
    faults = []
    for path, sides in chosen:
        try:
            yield from _read_sides(path, sides, reading) if sides else _read_file(path, reading)
        except NotThereError as error:
            faults.append(error)
    if len(faults) == len(chosen):
        raise faults[0]
    if others := sorted({*files} - paired - {path for path, _ in chosen}):
        reading.report.warn(
            f"{len(others)} of the files hold no pairs and were not read, such as {others[0]}"
        )
    if faults:
        reading.report.warn(
            f"{len(faults)} of the files lack the languages or columns and were not read, such as {faults[0]}"
        )


def _holds_pairs(file: Path, alone: bool) -> bool:
    kind = kind_of(file)
    if kind != Kind.TEXT or alone:
        return kind in _READERS or kind == Kind.ARCHIVE
    from bleuprint.data.formats import delimited

    return delimited.has_tabs_throughout(file)
