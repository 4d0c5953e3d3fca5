"""Where the usual layouts put a file's language: `values-fr/`, `fr.lproj/`, `fr/`, `fr.json`, `messages_fr.properties`."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from babel import localedata

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][A-Za-z]{4})?(?:[-_](?:[A-Za-z]{2}|\d{3}))?(?:@[a-z]+)?")
_OLD_CODES = {"in": "id", "iw": "he", "ji": "yi", "tl": "fil"}
_ANDROID = re.compile(r"values(?:-([a-z]{2,3})(?:-r([A-Z]{2}))?|-b\+([\w+]+))?")
_WITH_UNDERSCORES = (".arb", ".properties", ".po")
_SEPARATORS_AFTER_BARE_NAMES = {".properties": "_", ".xlf": ".", ".xliff": "."}


class Style(Enum):
    ANDROID = auto()
    APPLE = auto()
    FILE = auto()
    FOLDER = auto()


class Pattern(NamedTuple):
    """The paths of one file in all languages."""

    style: Style
    folder: Path
    """It holds the files or folders that are named by language."""
    before: str
    after: str

    def path_for(self, language: str, underscores: bool = False) -> Path:
        """`language` is in BCP 47."""
        if self.style is Style.ANDROID:
            name, *rest = language.split("-")
            if len(rest) > 1 or (rest and len(rest[0]) != 2):
                language = "+".join(["b", name, *rest])
            elif rest:
                language = f"{name}-r{rest[0]}"
        elif underscores or self.after.endswith(_WITH_UNDERSCORES):
            language = language.replace("-", "_")
        return self.with_spelling(language)

    def with_spelling(self, spelling: str) -> Path:
        return self.folder / f"{self.before}{spelling}{self.after}"


class Reading(NamedTuple):
    pattern: Pattern
    language: str | None
    """None for the file that others fall back on, such as `values/strings.xml`."""
    spelling: str = ""


def readings(path: Path, root: Path | None = None) -> Iterator[Reading]:
    """Each way in which `path` may name its language, the surest first. Folders count only below `root`."""
    folder = path.parent
    if path.suffix == ".xml":
        yield from _android_reading(path)
        return
    if folder.suffix == ".lproj":
        if folder.stem == "Base" or is_locale(folder.stem):
            pattern = Pattern(Style.APPLE, folder.parent, "", f".lproj/{path.name}")
            yield Reading(pattern, None if folder.stem == "Base" else folder.stem, folder.stem)
        return
    for start in (0, *(separator.end() for separator in re.finditer("[-_.]", path.stem))):
        if is_locale(tag := path.stem[start:]):
            yield Reading(Pattern(Style.FILE, folder, path.stem[:start], path.suffix), tag, tag)
    for above in path.parents:
        if root is not None and (above == root or not above.is_relative_to(root)):
            break
        if is_locale(above.name):
            pattern = Pattern(Style.FOLDER, above.parent, "", f"/{path.relative_to(above).as_posix()}")
            yield Reading(pattern, above.name, above.name)
    if separator_after := _SEPARATORS_AFTER_BARE_NAMES.get(path.suffix):
        yield Reading(Pattern(Style.FILE, folder, path.stem + separator_after, path.suffix), None)


def languages_in_names(source: Path, target: Path) -> tuple[str | None, str | None]:
    """Only where the two paths differ in nothing but their languages, since `my.json` is seldom Burmese."""
    of_source = {_shape(reading): reading.language for reading in readings(source.absolute())}
    for reading in readings(target.absolute()):
        if reading.language and of_source.get(_shape(reading), reading.language) != reading.language:
            return of_source[_shape(reading)], reading.language
    return None, None


def is_language_folder(name: str) -> bool:
    return bool(_ANDROID.fullmatch(name)) or name.endswith(".lproj") or is_locale(name)


@lru_cache(maxsize=4096)
def is_locale(name: str) -> bool:
    """Of a language that CLDR knows. Nearly any three letters are the code of some smaller one."""
    found = _TAG.fullmatch(name)
    return found is not None and localedata.exists(_OLD_CODES.get(found[1], found[1]))


def _shape(reading: Reading) -> object:
    """An output may go to another folder."""
    return reading.pattern._replace(folder=Path())


def _android_reading(path: Path) -> Iterator[Reading]:
    if not (found := _ANDROID.fullmatch(path.parent.name)):
        return
    pattern = Pattern(Style.ANDROID, path.parent.parent, "values-", f"/{path.name}")
    parts = found[3].split("+") if found[3] else list(filter(None, found.groups()))
    if not parts:
        yield Reading(pattern, None)
    elif is_locale(parts[0]):
        language = "-".join([_OLD_CODES.get(parts[0], parts[0]), *parts[1:]])
        yield Reading(pattern, language, path.parent.name.removeprefix("values-"))
