"""What the formats share that keep each language in a file of its own: pairing by key, and placing new entries.

A format says how to read a file into a `Tree`, and how to replace and insert nodes.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from bleuprint.errors import InputError
from bleuprint.formats.apps.plural_forms import plural_forms
from bleuprint.formats.apps.printf import printf_fault
from bleuprint.formats.apps.tree import KeyPath, Kind, Node, Tree
from bleuprint.formats.catalogs.editing import FileText, Splice
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles, Edit, Entry, Form, State, unique_keys
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.plurals import CATEGORIES
from bleuprint.markup.spans import find_placeholders

_Plan = dict[str, "_Plan | Node | None"]
"""By key, in the source's order: the plan of a group, a node to write, or None for what stays."""


@dataclass(slots=True)
class Unit:
    """The places of an entry."""

    path: KeyPath
    forms: Sequence[Form]
    paths: Sequence[KeyPath]
    """Of each form in the translated file."""
    sources: Sequence[Node]
    """Of each form."""
    whole: Node | None = None
    """The source's node at `path`, if a translation needs all of it, as it does of a list."""


class KeyedCatalog(Catalog):
    adds_rare_forms: ClassVar[bool] = False
    has_zero_form: ClassVar[bool] = True
    """Both as in `plural_forms`."""
    uses_printf: ClassVar[bool] = False

    def __init__(self, files: CatalogFiles, report: ReadReport) -> None:
        super().__init__(files, report)
        self.source: Tree = self.read(files.source)
        self.target = self.read(files.target) if files.target else None
        self.languages = self.source.language, self.target.language if self.target else None
        self.language = self.languages[1] or files.target_lang
        self._translated = self.target.root if self.target else Node("", Kind.MAP)
        units = list(self.units_in(self.source.root, ()))
        self.units = dict(zip(unique_keys(".".join(unit.path) for unit in units), units, strict=True))
        self.entries = [*(self._entry(key, unit) for key, unit in self.units.items()), *self._orphans()]

    @abstractmethod
    def read(self, file: DataFile) -> Tree: ...

    @abstractmethod
    def blank_tree(self) -> Tree:
        """A translated file that has no entry yet."""

    @abstractmethod
    def replaced(self, tree: Tree, old: Node, new: Node) -> Iterator[Splice]:
        """Give `old` the value of `new`, which is a source's node with the texts to write."""

    @abstractmethod
    def inserted(
        self, tree: Tree, parent: Node, previous: Node | None, new: Sequence[Node]
    ) -> Iterator[Splice]:
        """Add to a `parent` that has children: after `previous`, or else first."""

    def line_of(self, tree: Tree, node: Node) -> int:
        return tree.file.line_at(node.start)

    def target_text(self, path: KeyPath, source: Node) -> str:
        node = self._translated.at(path)
        return "" if node is None or node.is_vacant or node.children else node.text

    def units_in(self, parent: Node, path: KeyPath) -> Iterator[Unit]:
        for name, node in parent.children.items():
            yield from self.units_of(node, (*path, name))

    def units_of(self, node: Node, path: KeyPath) -> Iterator[Unit]:
        if node.kind is Kind.LIST:
            yield from self.whole_unit(node, path, dict(node.texts(path)))
        elif self.is_plural(node):
            if (translated := self._translated.at(path)) and translated.kind is Kind.TEXT and translated.text:
                # One text for every number, which Rails accepts.
                counts = find_placeholders(translated.text) or "one" not in node.children
                yield self._plain_unit(node.children["other" if counts else "one"], path)
            else:
                yield self.plural_unit(path, node.children, {name: (*path, name) for name in CATEGORIES})
        elif node.kind is Kind.MAP:
            yield from self.units_in(node, path)
        elif (translated := self._translated.at(path)) and translated.children and self.is_plural(translated):
            yield self.plural_unit(path, {"other": node}, {name: (*path, name) for name in CATEGORIES})
        else:
            yield self._plain_unit(node, path)

    def is_plural(self, node: Node) -> bool:
        forms = node.children
        if "other" not in forms or not all(name in CATEGORIES and not forms[name].children for name in forms):
            return False
        return ("one" in forms and "two" not in forms) or bool(find_placeholders(forms["other"].text))

    def plural_unit(
        self, path: KeyPath, sources: Mapping[str, Node], paths: Mapping[str, KeyPath], kind: str = "plural"
    ) -> Unit:
        """`sources` and `paths` are by category."""
        texts = {name: node.text for name, node in sources.items()}
        present = {name: node.text.strip() for name in paths if (node := self._translated.at(paths[name]))}
        forms = plural_forms(texts, present, self.language, kind, self.has_zero_form, self.adds_rare_forms)
        by_text = {node.text: node for node in sources.values()}
        forms = tuple(
            replace(form, target=self.target_text(paths[form.name], by_text[form.source])) for form in forms
        )
        return Unit(
            path, forms, [paths[form.name] for form in forms], [by_text[form.source] for form in forms]
        )

    def whole_unit(self, node: Node, path: KeyPath, texts: Mapping[KeyPath, Node]) -> Iterator[Unit]:
        """One entry for all of a list, since an item that is left out would shift the others."""
        forms = [
            Form(source.text, self.target_text(place, source), name=".".join(place[len(path) :]))
            for place, source in texts.items()
        ]
        if forms:
            yield Unit(path, forms, list(texts), list(texts.values()), node)

    def is_translatable(self, unit: Unit) -> bool:
        return all(source.kind is Kind.TEXT and source.text.strip() for source in unit.sources)

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        unit = self.units.get(entry.key)
        for path, old, new in zip(unit.paths, entry.targets, targets, strict=True) if unit else ():
            if new != old and self._is_taken(path):
                return "the translated file has another kind of value under this key"
        return printf_fault(entry, targets) if self.uses_printf else None

    def write(self, edits: Mapping[str, Edit]) -> bytes:
        plan: _Plan = {}
        for key, unit in self.units.items():
            for path, node in self._changes(unit, edits[key].targets if key in edits else ()):
                branch = plan
                for name in path[:-1]:
                    branch = branch.setdefault(name, {})  # type: ignore[assignment]
                branch[path[-1]] = node
        tree = self.target or self.blank_tree()
        return self.encoded(tree, list(self._merged(tree, tree.root, plan, self.source.root)))

    def new_file(self, text: str = "") -> FileText:
        """In the source's encoding, if that is one of Unicode's."""
        file = self.source.file
        return replace(
            file, text=text, encoding=file.encoding if file.encoding.startswith("utf") else "utf-8"
        )

    def encoded(self, tree: Tree, splices: Sequence[Splice]) -> bytes:
        file = tree.file.spliced(splices)
        if self.target is None:
            file = replace(file, text=file.text.replace("\n", self.source.file.newline))
        return file.encoded()

    def needs_language(self) -> str:
        if self.language is None:
            raise InputError(
                self.source.file.path, "its translation must name its language; give --target-lang"
            )
        return self.language

    def _plain_unit(self, source: Node, path: KeyPath) -> Unit:
        return Unit(path, (Form(source.text, self.target_text(path, source)),), (path,), (source,))

    def _entry(self, key: str, unit: Unit) -> Entry:
        nodes = [self._translated.at(path) for path in (*unit.paths, unit.path)]
        if not self.is_translatable(unit) or any(node and node.kind is Kind.OTHER for node in nodes):
            state = State.UNTRANSLATABLE
        elif self._is_out_of_step(unit):
            state = State.STALE
        elif all(form.target for form in unit.forms):
            state = State.APPROVED
        else:  # what is missing under an alias is filled where the anchor stands
            state = State.UNTRANSLATABLE if self._is_alias_on_both_sides(unit.path) else State.MISSING
        first = next(filter(None, nodes), None)
        line = self.line_of(self.target, first) if self.target and first else None
        return Entry(key, tuple(unit.forms), state, None, line, self.line_of(self.source, unit.sources[0]))

    def _orphans(self) -> Iterator[Entry]:
        if self.target is None:
            return
        known = {path for unit in self.units.values() for path in unit.paths}
        wholes = {unit.path for unit in self.units.values() if self._is_out_of_step(unit)}
        for path, node in self._translated.texts():
            if path in known or any(path[:length] in wholes for length in range(len(path))):
                continue
            in_source = self.source.root.at(path)
            if (in_source is None or in_source.children) and not self.is_metadata(path):
                key = ".".join(path)
                key = f"{key} (orphaned)" if key in self.units else key
                yield Entry(key, (Form("", node.text),), State.ORPHANED, line=self.line_of(self.target, node))

    def is_metadata(self, path: KeyPath) -> bool:
        return False

    def _is_alias_on_both_sides(self, path: KeyPath) -> bool:
        roots = (self._translated, self.source.root)
        return all(any(node.is_alias for node in root.along(path)) for root in roots)

    def _is_taken(self, path: KeyPath) -> bool:
        """Whether a text at `path` would destroy something, or change another key's value too."""
        nodes = self._translated.along(path)
        if any(node.is_alias for node in nodes):
            return True
        if nodes[-1].is_vacant:
            return False
        if len(nodes) > len(path):
            return nodes[-1].kind is not Kind.TEXT
        in_source = self.source.root.at(path[: len(nodes) - 1])
        return nodes[-1].kind is not (Kind.LIST if in_source and in_source.kind is Kind.LIST else Kind.MAP)

    def _is_out_of_step(self, unit: Unit) -> bool:
        """Whether it is a translated list of another length, whose items cannot be paired."""
        if unit.whole is None or (translated := self._translated.at(unit.path)) is None:
            return False
        return (
            translated.kind is unit.whole.kind
            and any(translated.texts())
            and not _fits(unit.whole, translated)
        )

    def _changes(self, unit: Unit, targets: Sequence[str]) -> Iterator[tuple[KeyPath, Node | None]]:
        olds = [form.target for form in unit.forms]
        targets = targets or olds
        if unit.whole and not _fits(unit.whole, self._translated.at(unit.path)):
            filled = unit.whole.with_texts(dict(zip(unit.paths, targets, strict=True)), unit.path)
            yield unit.path, filled if list(targets) != olds else None
            return
        for path, source, old, new in zip(unit.paths, unit.sources, olds, targets, strict=True):
            yield path, replace(source, name=path[-1], text=new) if new != old else None

    def _merged(self, tree: Tree, old: Node, plan: "_Plan | Node | None", source: Node) -> Iterator[Splice]:
        if not isinstance(plan, dict) or old.is_vacant:
            if new := _built(old.name, plan, source):
                yield from self.replaced(tree, old, new)
            return
        previous, run = None, list[Node]()
        for name, part in plan.items():
            if (child := old.children.get(name)) is None:
                run += filter(None, [_built(name, part, source.children.get(name, source))])
                continue
            if run:
                yield from self.inserted(tree, old, previous, run)
            yield from self._merged(tree, child, part, source.children.get(name, source))
            previous, run = child, []
        if run:
            yield from self.inserted(tree, old, previous, run)


def _built(name: str, plan: "_Plan | Node | None", source: Node) -> Node | None:
    """The node to write for a plan, if it has anything to write."""
    if not isinstance(plan, dict):
        return plan
    built = (_built(key, part, source.children.get(key, source)) for key, part in plan.items())
    children = {child.name: child for child in built if child}
    return replace(source, name=name, children=children) if children else None


def _fits(source: Node, target: Node | None) -> bool:
    """Whether the target has a place for each of the source's texts, and lists of the same lengths."""
    if target is None or (source.kind is Kind.LIST and len(source.children) != len(target.children)):
        return False
    if source.kind is Kind.MAP:
        return target.kind is Kind.MAP and all(
            _fits(child, target.children[name])
            for name, child in source.children.items()
            if name in target.children
        )
    if source.kind is Kind.LIST:
        return target.kind is Kind.LIST and all(
            map(_fits, source.children.values(), target.children.values())
        )
    return not target.children
