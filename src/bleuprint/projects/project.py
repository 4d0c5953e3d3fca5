"""Finding a project's source files and their translations."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.apps.layouts import Pattern, Reading, Style, is_language_folder, readings
from bleuprint.formats.catalogs.catalog import catalog_type
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles
from bleuprint.formats.catalogs.state import StateFiles
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.tags import language_of, matching, standard_tag
from bleuprint.projects.translated_file import TranslatedFile

_BILINGUAL = {".po", ".xlf", ".xliff", ".xcstrings"}
_SUFFIXES = {".pot", ".json", ".arb", ".xml", ".strings", ".yml", ".yaml", ".properties", *_BILINGUAL}
_SUFFIXES |= {".stringsdict", ".ftl"}  # so that the user is told that they are left out
_NOT_SOURCES = {"node_modules", "Pods", "Carthage", "DerivedData", "vendor", "build", "dist", "target"}
_NOT_SOURCES |= {"site-packages", "__pycache__"}
_BUNDLE_NAMES = re.compile("messages|strings|labels|bundle", re.IGNORECASE)
_ANDROID_TEXTS = re.compile(r"<(string|plurals)\b")

_Members = dict[Path, Reading]


class Project:
    def __init__(
        self,
        path: Path,
        source_lang: str | None = None,
        added: Sequence[str] = (),
        encoding: str | None = None,
    ) -> None:
        """`path` is a folder, or a source or a translation in one. The languages `added` get new files."""
        if not path.exists():
            raise InputError(path, "no such file or folder")
        if unknown := [tag for tag in (source_lang, *added) if tag and language_of(tag) is None]:
            raise BleuprintError(f"{unknown[0]!r} is not a language; give a code such as it or pt-BR")
        self._stated_lang, self._source_lang = source_lang, source_lang or "en"
        self._added, self._encoding = list(dict.fromkeys(map(standard_tag, added))), encoding
        self._path, self._root = path, _root_of(path)
        self.states = StateFiles(self._root)
        self.report = ReadReport()
        """What was left out, and the readers' warnings."""
        paths = list(_files_in(self._root, is_deep=path.is_dir() or self._root != path.parent))
        self._templates = [one for one in paths if one.suffix == ".pot"]
        found = self._find([one for one in paths if one.suffix != ".pot"])
        self.files = [file for file in found if self._is_wanted(file.source) or self._is_wanted(file.target)]
        if not self.files:
            cause = f"no translations of a source in {self._source_lang} were found here"
            hint = "see --source-lang, or add a language with `update --target-lang`"
            raise InputError(path, "; ".join([cause, *self.report.notices, hint]))

    def _find(self, paths: Sequence[Path]) -> Iterator[TranslatedFile]:
        groups = defaultdict[Pattern, _Members](dict)
        for path in paths:
            for reading in readings(path, self._root):
                groups[reading.pattern][path] = reading
        sources, taken = dict[Pattern, Path](), set[Path]()
        # `messages_fr.properties` is rather French than the fallback of `messages_fr_CA.properties`.
        for pattern in sorted(groups, key=lambda pattern: (-len(groups[pattern]), len(pattern.before))):
            if taken.isdisjoint(groups[pattern]) and (source := self._source_of(pattern, groups[pattern])):
                sources[pattern] = source
                taken.update(groups[pattern])
        for template in sorted(set(self._templates) - set(sources.values())):
            sources.setdefault(_first_pattern(template), template)
        # A language's folder may lack some of the files.
        spellings = defaultdict[object, dict[str, str]](dict)
        for pattern in sources:
            named = (reading for reading in groups[pattern].values() if reading.language)
            spellings[_family(pattern)] |= {reading.spelling: str(reading.language) for reading in named}
        for pattern, source in sorted(sources.items(), key=lambda item: item[1]):
            yield from self._translations(pattern, source, spellings[_family(pattern)])
        for path in paths:
            if path.suffix in _BILINGUAL and path not in taken and self._is_wanted(path):
                yield from self._languages_in(path)

    def _source_of(self, pattern: Pattern, members: _Members) -> Path | None:
        if pattern.after.endswith(".po"):
            return self._template_for(pattern)
        tags = matching(self._source_lang, [one.language for one in members.values() if one.language])
        fitting = [path for path, reading in members.items() if reading.language in (None, *tags)]
        # Of `messages.properties` and `messages_en.properties`, one is often empty.
        source = max(fitting, key=lambda path: path.stat().st_size, default=None)
        if source is None or source.suffix == ".xcstrings":
            return None
        if pattern.style is Style.ANDROID:
            has_texts = _ANDROID_TEXTS.search(source.read_bytes().replace(b"\0", b"").decode("latin-1"))
            return source if has_texts and not source.name.startswith("donottranslate") else None
        if len(members) == 1 and source.suffix in _BILINGUAL:
            return source if members[source].language or source.stem == "messages" else None
        is_bare = len(members) == 1 and members[source].language is None and pattern.style is Style.FILE
        return None if is_bare and not _BUNDLE_NAMES.search(source.stem) else source

    def _template_for(self, pattern: Pattern) -> Path | None:
        """The nearest of its domain's name, or else the only one in the folder of `fr.po`."""
        domain = pattern.before[:-1] if pattern.style is Style.FILE else Path(pattern.after).stem
        if named := [path for path in self._templates if path.stem == domain]:
            return min(named, key=lambda path: len(Path(os.path.relpath(path, pattern.folder)).parts))
        beside = [path for path in self._templates if path.parent == pattern.folder]
        return beside[0] if len(beside) == 1 and not domain else None

    def _translations(
        self, pattern: Pattern, source: Path, known: Mapping[str, str]
    ) -> Iterator[TranslatedFile]:
        targets = {pattern.with_spelling(spelling): language for spelling, language in sorted(known.items())}
        underscores = any("_" in spelling for spelling in known)
        for language in self._new_languages(list(known.values())):
            targets[pattern.path_for(language, underscores)] = language
        targets.pop(source, None)
        if not any(map(self._is_wanted, (source, *targets))) or (kind := self._kind_of(source)) is None:
            return
        if not targets:
            self.report.notice(f"{source} has no translations yet")
        # A template's own word on its language outweighs our default.
        source_lang = self._stated_lang if kind.is_bilingual else self._source_lang
        for target, language in targets.items():
            if language_of(language) != language_of(self._source_lang):
                yield TranslatedFile(kind, source, target, (source_lang, language), self._encoding)
            elif self._is_wanted(target):
                self.report.notice(f"{target} is in the source's language, and is left alone")

    def _languages_in(self, path: Path) -> Iterator[TranslatedFile]:
        """Of a file that holds its own sources."""
        if (kind := self._kind_of(path)) is None:
            return
        named = next((reading.language for reading in readings(path, self._root)), None)
        try:
            catalog = kind(CatalogFiles(DataFile(path, self._encoding)), self.report)
            languages, source_lang = list(catalog.target_languages), catalog.languages[0]
        except InputError:  # it is reported where it is opened for its entries
            languages, source_lang = [], None
        if path.suffix == ".xcstrings":
            languages += self._new_languages(languages)
        elif self._added and not named and not languages:
            languages = self._added[:1]
        elif self._new_languages(languages or [named or ""]):
            self.report.notice("a PO or XLIFF file without a template beside it gets no new language")
        for language in [*languages] if languages else [named]:
            if not language or language_of(language) != language_of(source_lang or self._source_lang):
                yield TranslatedFile(kind, path, path, (self._stated_lang, language), self._encoding)

    def _new_languages(self, known: Sequence[str]) -> list[str]:
        """`fr` is there if `fr-FR` is, but `pt-BR` is new beside `pt`."""
        present = set(map(standard_tag, known))
        return [tag for tag in self._added if tag not in present and ("-" in tag or not matching(tag, known))]

    def _kind_of(self, source: Path) -> type[Catalog] | None:
        try:
            kind = catalog_type(DataFile(source, self._encoding))
        except InputError as error:
            self.report.warn(f"{error.path} is left out: {error.cause}")
            return None
        if kind is None or not kind.has_keys:
            self.report.warn(f"{source} is left out: it is not a catalog")
            return None
        return kind

    def _is_wanted(self, path: Path | None) -> bool:
        if self._path == self._root:
            return True
        return path is not None and path.resolve().is_relative_to(self._path.resolve())


def _root_of(path: Path) -> Path:
    """The folder to search. One language's folder is not enough, since the sources lie beside it."""
    folder = path if path.is_dir() else path.parent
    up = folder / ".." if folder.resolve().name == "LC_MESSAGES" else folder
    name = up.resolve().name
    if is_language_folder(name):
        beside = (other.name for other in up.resolve().parent.iterdir() if other.name != name)
        if "lproj" in name or "values" in name or any(map(is_language_folder, beside)) or up != folder:
            return Path(os.path.normpath(up / ".."))
    return folder


def _files_in(root: Path, is_deep: bool) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(
            name for name in folders if is_deep and name[0] != "." and name not in _NOT_SOURCES
        )
        paths = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        yield from (path for path in paths if path.suffix in _SUFFIXES and path.is_file())


def _family(pattern: Pattern) -> object:
    """The patterns of one family have the same languages."""
    return pattern if pattern.style is Style.FILE else (pattern.style, pattern.folder)


def _first_pattern(template: Path) -> Pattern:
    """For a template without any translation."""
    folder = template.parent
    if folder.resolve().name == "po" and len(list(folder.glob("*.pot"))) == 1:
        return Pattern(Style.FILE, folder, "", ".po")
    return Pattern(Style.FOLDER, folder, "", f"/LC_MESSAGES/{template.stem}.po")
