"""Nested JSON, as i18next, Vue I18n, FormatJS and browser extensions have it; and Flutter's ARB."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bleuprint.formats.apps.json_tree import JsonWriter, parse_json, value_of
from bleuprint.formats.apps.keyed import KeyedCatalog, Unit
from bleuprint.formats.apps.tree import KeyPath, Kind, Node, Tree
from bleuprint.formats.catalogs.editing import FileText, Splice
from bleuprint.formats.catalogs.plurals import plural_rule
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.plurals import CATEGORIES
from bleuprint.languages.tags import standard_tag

_FORM_KEY = re.compile(rf"(.+)_({'|'.join(CATEGORIES)})")
_MESSAGE_KEYS = ("message", "defaultMessage")
_BESIDE_A_MESSAGE = {*_MESSAGE_KEYS, "description", "placeholders"}


class JsonCatalog(KeyedCatalog):
    adds_rare_forms = True  # i18next falls back on another language, not on `other`

    def read(self, file: DataFile) -> Tree:
        text = FileText.read(file, self.report)
        return _parsed(text if text.text.strip() else replace(text, text="{}\n"))

    def blank_tree(self) -> Tree:
        return _parsed(self.new_file("{}\n"))

    def units_in(self, parent: Node, path: KeyPath) -> Iterator[Unit]:
        plurals = _plural_keys(parent)
        for name, node in parent.children.items():
            if name in plurals:
                stem, sources = plurals[name]
                if name == f"{stem}_other":
                    paths = {category: (*path, f"{stem}_{category}") for category in CATEGORIES}
                    kind = "ordinal" if stem.endswith("_ordinal") else "plural"
                    yield self.plural_unit((*path, stem), sources, paths, kind)
            elif _is_old_singular(parent, name):
                yield self._old_plural_unit(node, parent.children[f"{name}_plural"], path)
            elif not path and self._holds_described_messages:
                texts: dict[KeyPath, Node] = {
                    (name, key): node.children[key] for key in _MESSAGE_KEYS if key in node.children
                }
                yield from self.whole_unit(node, (name,), texts)
            elif not (name.endswith("_plural") and _is_old_singular(parent, name.removesuffix("_plural"))):
                yield from self.units_of(node, (*path, name))

    def is_metadata(self, path: KeyPath) -> bool:
        return self._holds_described_messages and path[-1] not in _MESSAGE_KEYS

    def replaced(self, tree: Tree, old: Node, new: Node) -> Iterator[Splice]:
        yield self._writer(tree).replaced(old, value_of(new))

    def inserted(
        self, tree: Tree, parent: Node, previous: Node | None, new: Sequence[Node]
    ) -> Iterator[Splice]:
        yield self._writer(tree).inserted(parent, previous, {node.name: value_of(node) for node in new})

    def _writer(self, tree: Tree) -> JsonWriter:
        return JsonWriter(tree.file, tree.file if tree.root.children else self.source.file)

    @cached_property
    def _holds_described_messages(self) -> bool:
        """As in a browser extension's `messages.json`, where only each `message` is for users."""
        return all(
            node.children.keys() <= _BESIDE_A_MESSAGE and node.children.keys() & _MESSAGE_KEYS
            for node in self.source.root.children.values()
        )

    def _old_plural_unit(self, singular: Node, plural: Node, path: KeyPath) -> Unit:
        """Before version 21, i18next had `key` and `key_plural`, or else numbered the forms as gettext does."""
        forms = plural_rule("", self.language, None).forms(singular.text, plural.text, ())
        names = (
            [singular.name, plural.name] if len(forms) == 2 else [f"{singular.name}_{f.name}" for f in forms]
        )
        paths = [(*path, name) for name in names]
        sources = [singular if form.source == singular.text else plural for form in forms]
        targets = map(self.target_text, paths, sources)
        forms = tuple(replace(form, target=target) for form, target in zip(forms, targets, strict=True))
        return Unit((*path, singular.name), forms, paths, sources)


class ArbCatalog(JsonCatalog):
    """Plurals are ICU messages inside the texts, and the `@` keys are needed in the source alone."""

    def read(self, file: DataFile) -> Tree:
        tree = super().read(file)
        locale = tree.root.children.get("@@locale")
        return replace(tree, language=locale.text.replace("_", "-") if locale and locale.text else None)

    def blank_tree(self) -> Tree:
        blank = super().blank_tree()
        if self.source.language is None or self.language is None:
            return blank
        locale = {"@@locale": standard_tag(self.language).replace("-", "_")}
        return _parsed(blank.file.spliced([self._writer(blank).replaced(blank.root, locale)]))

    def units_in(self, parent: Node, path: KeyPath) -> Iterator[Unit]:
        for name, node in parent.children.items():
            if node.kind is Kind.TEXT and not name.startswith("@"):
                yield from self.units_of(node, (name,))

    def is_metadata(self, path: KeyPath) -> bool:
        return path[0].startswith("@")

    def inserted(
        self, tree: Tree, parent: Node, previous: Node | None, new: Sequence[Node]
    ) -> Iterator[Splice]:
        if previous is None:
            for node in parent.children.values():
                if not node.name.startswith("@@"):
                    break
                previous = node
        elif (described := parent.children.get(f"@{previous.name}")) and described.start > previous.start:
            previous = described
        return super().inserted(tree, parent, previous, new)


def _parsed(file: FileText) -> Tree:
    return Tree(file, parse_json(file))


def _plural_keys(parent: Node) -> dict[str, tuple[str, dict[str, Node]]]:
    """For each key such as `file_one`: its stem, and all of the stem's texts by category."""
    groups = defaultdict[str, dict[str, Node]](dict)
    for name, node in parent.children.items():
        if node.kind is Kind.TEXT and (parts := _FORM_KEY.fullmatch(name)):
            groups[parts[1]][parts[2]] = node
    return {
        node.name: (stem, forms)
        for stem, forms in groups.items()
        if "other" in forms and ("count" in forms["other"].text or ("one" in forms and "two" not in forms))
        for node in forms.values()
    }


def _is_old_singular(parent: Node, name: str) -> bool:
    plural, singular = parent.children.get(f"{name}_plural"), parent.children.get(name)
    return bool(
        plural and singular and singular.kind is Kind.TEXT and "{{count" in plural.text.replace(" ", "")
    )
