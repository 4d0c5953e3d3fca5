"""Android's string resources: `string`, `plurals` and `string-array`."""

import copy
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.formats.apps.keyed import KeyedCatalog, Unit
from bleuprint.formats.apps.tree import KeyPath, Kind, Node, Tree, escaped_beyond, joined_surrogates
from bleuprint.formats.catalogs import xml_editing
from bleuprint.formats.catalogs.editing import FileText, Splice
from bleuprint.formats.catalogs.entries import Entry
from bleuprint.formats.inline import MARKER, Segment
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.plurals import CATEGORIES
from bleuprint.markup.nesting import pair_tags
from bleuprint.markup.spans import find_placeholders, has_words

_KEPT_TEXT = "{urn:oasis:names:tc:xliff:document:1.2}g"
_LOCALE = "{http://schemas.android.com/tools}locale"
_KEPT_ATTRIBUTES = ("name", "type", "product", "formatted")
_GROUPS = {"plurals": ("plurals/", Kind.MAP), "string-array": ("array/", Kind.LIST)}
_REFERENCE = re.compile(r"\s*(@\*?([\w.]+:)?\w+/[\w.]+|@null|@empty|\?([\w.]+:)?(\w+/)?[\w.]+)\s*")
_SPACES = " \t\r\n"
_SPECIAL = re.compile(rf'\\(u[0-9A-Fa-f]{{4}}|.?)|"|[{_SPACES}]+', re.DOTALL)
_HAS_SPECIAL = re.compile(r'[\\"\t\r\n]|  ')
_CONTROLS = {"n": "\n", "t": "\t"}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "'": "\\'", "\n": "\\n", "\t": "\\t"})


class AndroidCatalog(KeyedCatalog):
    """A node's `origin` is its element, and a tree's root has the document."""

    adds_rare_forms = True  # or lint reports MissingQuantity
    has_zero_form = False
    uses_printf = True

    def read(self, file: DataFile) -> Tree:
        document = xml_editing.XmlDocument(file, self.report, "resources")
        root = Node("", Kind.MAP, origin=document)
        for element in document.root.iterchildren("string", "item", *_GROUPS):
            name = element.get("name", "") + (f" ({product})" if (product := element.get("product")) else "")
            if element.tag in _GROUPS:
                prefix, kind = _GROUPS[element.tag]
                group = root.children[prefix + name] = Node(prefix + name, kind, origin=element)
                for index, item in enumerate(element.iterchildren("item")):
                    form = item.get("quantity", "other") if kind is Kind.MAP else str(index)
                    group.children[form] = _text_node(file.path, form, item)
            elif element.tag == "string" or element.get("type") == "string":
                root.children[name] = _text_node(file.path, name, element)
        return Tree(FileText(file.path, ""), root)

    def blank_tree(self) -> Tree:
        """The source's declaration and root, which names the namespaces."""
        tree = self.read(self.files.source)
        tree.root.origin.begin_editing()
        resources = tree.root.origin.root
        resources.attrib.pop(_LOCALE, None)
        resources[:], resources.text, tree.root.children = [], "\n", {}
        return tree

    def encoded(self, tree: Tree, splices: Sequence[Splice]) -> bytes:
        return bytes(tree.root.origin.encoded())

    def line_of(self, tree: Tree, node: Node) -> int:
        return int(node.origin.sourceline)

    def target_text(self, path: KeyPath, source: Node) -> str:
        node = self.target and self.target.root.at(path)
        if not node or node.kind is not Kind.TEXT or not len(node.origin):
            return super().target_text(path, source)
        file = self.files.source.path
        return _unescaped(_segment(file, node.origin).text_beside(_segment(file, source.origin)))

    def is_plural(self, node: Node) -> bool:
        return node.kind is Kind.MAP and bool(node.children) and node.children.keys() <= set(CATEGORIES)

    def is_translatable(self, unit: Unit) -> bool:
        holders = (holder for node in unit.sources for holder in (node.origin, *node.origin.iterancestors()))
        if self.files.source.path.name.startswith("donottranslate"):
            return False
        return super().is_translatable(unit) and all(
            holder.get("translatable") != "false" for holder in holders
        )

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        for form, target in zip(entry.forms, targets, strict=True):
            if target != form.target and not _keeps_tags(form.source, target):
                return "the translation lost, repeated or crossed inline tags"
        return super().fault(entry, targets)

    def replaced(self, tree: Tree, old: Node, new: Node) -> Iterator[Splice]:
        tree.root.origin.begin_editing()
        self._fill(tree.root.origin.root if old is tree.root else old.origin, new)
        return iter(())

    def inserted(
        self, tree: Tree, parent: Node, previous: Node | None, new: Sequence[Node]
    ) -> Iterator[Splice]:
        tree.root.origin.begin_editing()
        first, last = next(iter(parent.children.values())).origin, previous and previous.origin
        for node in new:
            element = _element_like(node)
            last = xml_editing.insert_before(first, element) if last is None else _insert_after(last, element)
            self._fill(element, node)
        return iter(())

    def _fill(self, element: Any, node: Node) -> None:
        if node.kind is Kind.TEXT:
            _write_text(self.files.source.path, element, node)
        elif node.kind is Kind.OTHER:
            element.text = node.text
        else:
            outer = self._step(element) if element.getparent() is not None else ""
            inner = outer + self._step(element)
            element[:], element.text = [], f"\n{inner}"
            for child in node.children.values():
                element.append(item := _element_like(child))
                item.tail = f"\n{inner}"
                self._fill(item, child)
            element[-1].tail = f"\n{outer}"

    def _step(self, element: Any) -> str:
        """The indentation of the file's entries, or else of the source's."""
        texts = (root.text or "" for root in (element.getroottree().getroot(), self.source.root.origin.root))
        return next(filter(None, (text.rpartition("\n")[2] for text in texts if text.isspace())), "")


def _text_node(path: Path, name: str, element: Any) -> Node:
    if len(element):
        return Node(name, Kind.TEXT, _unescaped(_segment(path, element).text), origin=element)
    text = element.text or ""
    if _REFERENCE.fullmatch(text):
        return Node(name, Kind.OTHER, text, origin=element)
    return Node(name, Kind.TEXT, _unescaped(text), origin=element)


def _segment(path: Path, element: Any) -> Segment:
    return Segment(path, _shown(element))


def _shown(element: Any) -> Any:
    """A copy in which each `xliff:g` is protected, or is gone if it holds no words: the checks know `%d` itself."""
    shown = copy.deepcopy(element)
    for kept in list(shown.iter(_KEPT_TEXT)):
        if _is_unwrapped(kept):
            kept.tag = "unwrapped"
        else:
            kept.set("translate", "no")
    etree.strip_tags(shown, "unwrapped")
    return shown


def _is_unwrapped(kept: Any) -> bool:
    return not len(kept) and bool(find_placeholders(kept.text or "")) and not has_words(kept.text)


def _write_text(path: Path, element: Any, node: Node) -> None:
    shown, text = _shown(node.origin), _escaped(node.text)
    tags = len({marker[2] for marker in MARKER.finditer(Segment(path, shown).text)})
    wrapped: dict[str, list[str]] = {}
    for number, kept in enumerate(filter(_is_unwrapped, node.origin.iter(_KEPT_TEXT)), start=tags + 1):
        shown.append(copy.deepcopy(kept))
        shown[-1].set("translate", "no")
        wrapped.setdefault(kept.text, []).append(f"<inline{number}/>")
    if wrapped:
        placeholders = "|".join(["%%", *map(re.escape, sorted(wrapped, key=len, reverse=True))])
        text = re.sub(placeholders, lambda found: (wrapped.get(found[0]) or [found[0]]).pop(0), text)
    Segment(path, shown).rebuild(element, text)
    for kept in element.iter(_KEPT_TEXT):
        kept.attrib.pop("translate", None)
    signs = re.findall(r"%%|%n|%(?:\d+\$)?(?=.)", node.text, re.DOTALL)
    if element.tag == "string" and "%" in signs and sum(sign not in ("%%", "%n") for sign in signs) > 1:
        element.set("formatted", "false")  # or aapt refuses "50 % to 80 %" for its two unnumbered arguments


def _element_like(node: Node) -> Any:
    source = node.origin
    attributes = {name: value for name, value in source.items() if name in _KEPT_ATTRIBUTES}
    if source.getparent().tag == "plurals":
        attributes["quantity"] = node.name
    return etree.Element(source.tag, attributes)


def _insert_after(previous: Any, element: Any) -> Any:
    """A comment on the same line stays with its entry."""
    comment = previous.getnext()
    if comment is None or comment.tag is not etree.Comment or "\n" in (previous.tail or ""):
        return xml_editing.insert_after(previous, element)
    element.tail, comment.tail = comment.tail, xml_editing.indentation(previous)
    comment.addnext(element)
    return element


def _keeps_tags(source: str, target: str) -> bool:
    markers = list(MARKER.finditer(target))
    names = [None if marker[3] else marker[1] + marker[2] for marker in markers]
    is_nested = 2 * len(pair_tags(names)) == sum(map(bool, names))
    return is_nested and sorted(MARKER.findall(source)) == sorted(marker.groups() for marker in markers)


def _unescaped(text: str) -> str:
    """Outside of quotes, a run of white space is one space."""
    is_quoted = False

    def unescaped(special: re.Match[str]) -> str:
        nonlocal is_quoted
        if special[0] == '"':
            is_quoted = not is_quoted
            return ""
        if special[1] is None:
            return special[0] if is_quoted else " "
        return chr(int(special[1][1:], 16)) if len(special[1]) > 1 else _CONTROLS.get(special[1], special[1])

    text = text.strip(_SPACES)
    return joined_surrogates(_SPECIAL.sub(unescaped, text)) if _HAS_SPECIAL.search(text) else text


def _escaped(text: str) -> str:
    text = escaped_beyond("utf-8", text.translate(_ESCAPES))
    # aapt trims and collapses every kind of space but those that do not break.
    text = re.sub(r"\A | \Z|(?<= ) |[^\S \xa0\u2007\u202f]", lambda space: f"\\u{ord(space[0]):04X}", text)
    return f"\\{text}" if text.startswith(("@", "?")) else text
