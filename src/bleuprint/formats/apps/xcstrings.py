"""Xcode's string catalogs: all languages in one JSON file, with variations by plural and by device."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.apps.json_tree import JsonWriter, parse_json, value_of
from bleuprint.formats.apps.plural_forms import plural_forms
from bleuprint.formats.apps.printf import printf_fault
from bleuprint.formats.apps.tree import KeyPath, Kind, Node
from bleuprint.formats.catalogs.editing import FileText, Splice
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles, Edit, Entry, Form, State
from bleuprint.formats.examples import ReadReport
from bleuprint.languages.tags import standard_tag

_NOTHING = Node("", Kind.MAP)
_STATES = {"needs_review": State.UNREVIEWED, "new": State.UNREVIEWED, "stale": State.STALE}
_STORYBOARD_COMMENT = re.compile(r'Class = "\w+"; \S+ = "((?:[^"\\]|\\.)*)"; ObjectID = ', re.DOTALL)


class XcstringsCatalog(Catalog):
    is_bilingual = True
    marks_review = True

    def __init__(self, files: CatalogFiles, report: ReadReport) -> None:
        super().__init__(files, report)
        self._source_file = FileText.read(files.source, report)
        self._file = FileText.read(files.target, report) if files.target else self._source_file
        self._sources, self._strings = _strings_of(self._source_file), _strings_of(self._file)
        self._source_lang = _text(parse_json(self._source_file), "sourceLanguage") or "en"
        self._language = _spelling(files.target_lang, self.target_languages)
        self.languages = self._source_lang, self._language
        self._paths: dict[str, list[KeyPath]] = {}
        """By key, the place of each form's `stringUnit` in the language's localization."""
        keys = dict.fromkeys([*self._sources.children, *self._strings.children])
        entries = filter(None, map(self._entry, keys))
        self.entries = sorted(entries, key=lambda entry: entry.state is State.ORPHANED)

    @property
    def target_languages(self) -> Sequence[str]:
        tags = {
            tag for node in self._strings.children.values() for tag in _at(node, "localizations").children
        }
        return sorted(tags - {self._source_lang})

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        return printf_fault(entry, targets)

    def write(self, edits: Mapping[str, Edit]) -> bytes:
        if self._language is None or self._language == self._source_lang:
            raise InputError(self._file.path, "name the language to translate it into with --target-lang")
        writer, splices, new_strings = JsonWriter(self._file, self._file), list[Splice](), {}
        for entry in self.entries:
            edit, node = edits.get(entry.key), self._strings.children.get(entry.key)
            if edit is None or not (edit.targets or edit.approves):
                continue
            localization = self._localization(entry, edit)
            if node is None:
                new_strings[entry.key] = value = value_of(self._sources.children[entry.key])
                value["localizations"] = _sorted(
                    {**value.get("localizations", {}), self._language: localization}
                )
                continue
            changes = {self._language: localization}
            if self._has_other_source(entry.key):
                changes[self._source_lang] = value_of(self._source_of(entry.key))
            if _at(node, "localizations").children:
                splices += _put(writer, node.children["localizations"], changes)
            else:
                splices += _put(writer, node, {"localizations": _sorted(changes)})
        splices += _put(writer, self._strings, new_strings)
        return self._file.spliced(splices).encoded()

    def _source_of(self, key: str, strings: Node | None = None) -> Node:
        """An entry that has none is its key; or if that names a storyboard's object, what Xcode's comment quotes."""
        source = _at(strings or self._sources, key, "localizations", self._source_lang)
        if source.children:
            return source
        comment = _STORYBOARD_COMMENT.match(_at(strings or self._sources, key, "comment").text or "")
        text = comment[1].replace('\\"', '"').replace("\\n", "\n").replace("\\t", "\t") if comment else key
        texts = {"state": Node("state", Kind.TEXT, "new"), "value": Node("value", Kind.TEXT, text)}
        return Node("", Kind.MAP, children={"stringUnit": Node("stringUnit", Kind.MAP, children=texts)})

    def _has_other_source(self, key: str) -> bool:
        """Whether an existing target file was translated from another text."""
        if self._strings is self._sources or key not in self._strings.children:
            return False
        then, now = (
            [node.text for path, node in self._source_of(key, strings).texts() if path[-1] == "value"]
            for strings in (self._strings, self._sources)
        )
        return then != now

    def _entry(self, key: str) -> Entry | None:
        node, own = self._sources.children.get(key), self._strings.children.get(key)
        source = self._source_of(key, self._sources if node else self._strings)
        target = _at(own or _NOTHING, "localizations", self._language or "")
        placed = dict(self._forms(source, target, ()))
        self._paths[key], forms = list(placed), tuple(placed.values()) or (Form(key),)
        marks = [_STATES.get(_text(target, *path, "state")) for path, form in placed.items() if form.target]
        if node is None or _text(node, "extractionState") == "stale":
            if not any(form.target for form in forms):
                return None
            state = State.ORPHANED
        elif (
            _text(node, "shouldTranslate") == "false"
            or not placed
            or not all(form.source.strip() for form in forms)
        ):
            state = State.UNTRANSLATABLE
        elif State.STALE in marks or (marks and self._has_other_source(key)):
            state = State.STALE
        elif State.UNREVIEWED in marks and all(form.target for form in forms):
            state = State.UNREVIEWED
        else:
            state = State.APPROVED if all(form.target for form in forms) else State.MISSING
        line = self._file.line_at(target.start) if target.children else None
        return Entry(key, forms, state, None, line, self._source_file.line_at(node.start) if node else None)

    def _forms(self, source: Node, target: Node, path: KeyPath) -> Iterator[tuple[KeyPath, Form]]:
        """A translation keeps the variations that it has, which need not be the source's."""
        shape = target if _has_translation(source, target) else source
        if "stringUnit" in shape.children:
            yield (
                (*path, "stringUnit"),
                Form(_general_text(source), _translation(source, target), None, _name(path)),
            )
        for kind, variations in _at(shape, "variations").children.items():
            sources, targets = (
                _at(source, "variations", kind).children,
                _at(target, "variations", kind).children,
            )
            if kind == "plural":
                yield from self._plural_forms(source, sources, targets, (*path, "variations", kind))
                continue
            for name in dict.fromkeys([*variations.children, *sources]):
                varied = sources.get(name, sources.get("other", source))
                yield from self._forms(varied, targets.get(name, _NOTHING), (*path, "variations", kind, name))
        for name in _at(shape, "substitutions").children:
            substituted = source.at(("substitutions", name)) or source
            yield from self._forms(
                substituted, _at(target, "substitutions", name), (*path, "substitutions", name)
            )

    def _plural_forms(
        self, source: Node, sources: Mapping[str, Node], targets: Mapping[str, Node], path: KeyPath
    ) -> Iterator[tuple[KeyPath, Form]]:
        texts = {name: _general_text(node) for name, node in sources.items()} or {
            "other": _general_text(source)
        }
        present = {name: _translation(sources.get(name, source), node) for name, node in targets.items()}
        for form in plural_forms(texts, present, self._language):
            yield (*path, form.name, "stringUnit"), replace(form, name=_name((*path, form.name)))

    def _localization(self, entry: Entry, edit: Edit) -> Any:
        source = self._source_of(entry.key)
        target = _at(self._strings, entry.key, "localizations", self._language or "")
        localization = value_of(target) if _has_translation(source, target) else {}
        for path, old, new in zip(
            self._paths[entry.key], entry.targets, edit.targets or entry.targets, strict=True
        ):
            if not new or (new == old and not edit.approves):
                continue
            unit = localization
            for name in path:
                unit = unit.setdefault(name, {})
            unit |= {"state": "translated" if edit.approves else "needs_review", "value": new}
        for name, substitution in localization.get("substitutions", {}).items():
            for setting, node in _at(source, "substitutions", name).children.items():
                if not node.children:  # `argNum` and `formatSpecifier`
                    substitution.setdefault(setting, value_of(node))
        return _sorted(localization)


def _strings_of(file: FileText) -> Node:
    strings = parse_json(file).children.get("strings")
    if strings is None or strings.kind is not Kind.MAP:
        raise InputError(file.path, 'this is no string catalog: it lacks the object "strings"')
    for node in strings.children.values():
        if node.kind is not Kind.MAP:
            raise InputError(file.path, "this entry is not an object", file.line_at(node.start))
    return strings


def _spelling(wanted: str | None, tags: Sequence[str]) -> str | None:
    """The file's tag for a language: `fr` will do for `fr-FR`, but not for `fr-CA`."""
    from langcodes import Language, tag_is_valid

    if wanted is None or wanted in tags:
        return wanted or (tags[0] if len(tags) == 1 else None)
    wanted = standard_tag(wanted)
    likely = {tag: Language.get(tag).maximize() for tag in (wanted, *tags) if tag_is_valid(tag)}
    alike = [tag for tag in tags if tag in likely and likely[tag] == likely.get(wanted)]
    return wanted if wanted in tags else min(alike, key=len, default=wanted)


def _at(node: Node, *path: str) -> Node:
    return node.at(path) or _NOTHING


def _text(node: Node, *path: str) -> str:
    found = _at(node, *path)
    return "" if found.kind is Kind.NULL else found.text


def _general_text(node: Node) -> str:
    """Its text, or that of its `other` variation."""
    for variations in _at(node, "variations").children.values():
        if variations.children and "stringUnit" not in node.children:
            return _general_text(variations.children.get("other") or next(iter(variations.children.values())))
    return _text(node, "stringUnit", "value")


def _translation(source: Node, target: Node) -> str:
    """Xcode fills a new unit with the source's text."""
    text = _text(target, "stringUnit", "value")
    is_copy = _text(target, "stringUnit", "state") == "new" and text == _general_text(source)
    return "" if is_copy or not text.strip() else text


def _has_translation(source: Node, target: Node) -> bool:
    return bool(_translation(source, target)) or any(name != "stringUnit" for name in target.children)


def _name(path: KeyPath) -> str:
    """`variations.plural.few` is `few`."""
    return ".".join(name for name in path if name not in ("variations", "plural", "device", "substitutions"))


def _sorted(value: Any) -> Any:
    return {name: _sorted(value[name]) for name in sorted(value)} if isinstance(value, dict) else value


def _put(writer: JsonWriter, parent: Node, values: Mapping[str, Any]) -> Iterator[Splice]:
    """Replace these members, or add them in the order of the names, which is Xcode's."""
    if values and not parent.children:
        yield writer.replaced(parent, dict(values))
        return
    previous = None
    for name in sorted({*parent.children, *values}) if values else ():
        if name not in parent.children:
            yield writer.inserted(parent, previous, {name: values[name]})
            continue
        previous = parent.children[name]
        if name in values:
            yield writer.replaced(previous, values[name])
