"""A YAML document as a tree, from the events of libyaml, which Ruby reads it with too. No tag is acted on."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import yaml

from bleuprint.errors import InputError
from bleuprint.formats.apps.tree import DEEPEST, Kind, Node
from bleuprint.formats.catalogs.editing import FileText

MOST_REPEATED = 100_000
"""How many values all aliases together may stand for. A hundred characters count as one more."""

_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*[ \t]*)*")
_NULL = re.compile("~|null|Null|NULL|")
_NO_TEXT = re.compile(r"(?i:yes|no|true|false|on|off)|:.+|[-+]?\.?\d[\d_.,:+eE-]*")


class Spelling(NamedTuple):
    """The `origin` of a node."""

    name: str
    key: str
    """With its quotes."""
    column: int
    """Of the key."""
    in_flow: bool
    """It stands between braces or brackets."""
    style: str = ""
    """A quote, `|`, `>`, `flow`, or nothing."""


def parse_yaml(file: FileText) -> Node:
    """Without any key, the root has no `origin`, and spans what should make way for the first one."""
    try:
        root = _Parser(file).document()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        offset = len(file.text.encode()[: getattr(error, "position", 0)].decode(errors="ignore"))
        line = mark.line + 1 if mark else file.line_at(offset)
        raise InputError(file.path, f"this is not valid YAML: {cause}", line) from None
    if root is None or (root.kind is Kind.NULL and not root.text):
        return Node("", Kind.MAP, start=len(file.text), end=len(file.text))
    if root.kind is not Kind.MAP:
        raise InputError(file.path, "this is YAML, but not a mapping of keys and texts")
    return root if root.children else Node("", Kind.MAP, start=root.value_start, end=root.end)


class _Parser:
    def __init__(self, file: FileText) -> None:
        self._file = file
        self._events: Any = yaml.parse(file.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        """Each with its size and its height."""
        self._size = self._repeated = self._deepest = 0

    def document(self) -> Node | None:
        root = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if root is not None:
                    raise self._error("it holds more than one YAML document", event)
                root = self._node(event, Spelling("", "", 0, False), 0, 0)
        return root

    def _node(self, event: Any, spelling: Spelling, start: int, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, spelling, start, depth)
        value_start, end = event.start_mark.index, event.end_mark.index
        if event.anchor or event.tag:
            value_start = min(end, next(_PROPERTIES.finditer(self._file.text, value_start)).end())
        node = Node(spelling.name, Kind.TEXT, "", {}, start, value_start, end, spelling)
        size, deepest, self._deepest = self._size, self._deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            self._read_scalar(node, event)
        elif depth >= DEEPEST:
            raise self._error(f"this is nested over {DEEPEST} levels deep", event)
        else:
            self._read_children(node, event, depth + 1)
        self._size += 1 + len(node.text) // 100
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - size, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return node

    def _read_scalar(self, node: Node, event: Any) -> None:
        node.text = event.value
        if event.style:
            node.origin = node.origin._replace(style=event.style)
        elif _NULL.fullmatch(event.value):
            node.kind = Kind.NULL
        elif _NO_TEXT.fullmatch(event.value):
            node.kind = Kind.OTHER
        spelt = self._file.text[node.value_start : node.end]
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            node.kind, node.text = Kind.OTHER, self._file.text[event.start_mark.index : node.end]
        if event.style in ("|", ">"):  # its span takes in the blank lines after it, which only `+` keeps
            kept = re.sub(r"(\r\n?|\n) *\Z", "", spelt) if "+" in spelt[:3] else spelt.rstrip()
            node.end = node.value_start + len(kept)

    def _read_children(self, node: Node, opening: Any, depth: int) -> None:
        node.kind = Kind.MAP if isinstance(opening, yaml.MappingStartEvent) else Kind.LIST
        in_flow, text = bool(opening.flow_style), self._file.text
        for event in self._events:
            start, column, end = event.start_mark.index, event.start_mark.column, event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                break
            if node.kind is Kind.LIST:
                spelling = Spelling(str(len(node.children)), "", column, in_flow)
            elif isinstance(event, yaml.ScalarEvent):
                spelling = Spelling(event.value, text[start:end], column, in_flow)
                event = next(self._events)
            else:
                raise self._error("this key is not a plain text", event)
            child = self._node(event, spelling, start, depth)
            node.end = child.end
            if spelling.key == "<<":
                _merge(node, child)
            else:
                node.children[child.name] = child
        if in_flow:
            node.origin, node.end = node.origin._replace(style="flow"), end

    def _alias(self, event: Any, spelling: Spelling, start: int, depth: int) -> Node:
        if event.anchor not in self._anchors:
            raise self._error(f"the alias *{event.anchor} stands inside or before its anchor", event)
        node, size, height = self._anchors[event.anchor]
        self._size, self._repeated = self._size + size, self._repeated + size
        self._deepest = max(self._deepest, depth + height)
        if self._repeated > MOST_REPEATED or self._deepest > DEEPEST:
            raise self._error(
                f"its aliases expand to over {MOST_REPEATED:,} values or {DEEPEST} levels", event
            )
        origin = spelling._replace(style=node.origin.style)
        place = {"start": start, "value_start": event.start_mark.index, "end": event.end_mark.index}
        return replace(node, name=spelling.name, origin=origin, is_alias=True, **place)

    def _error(self, cause: str, event: Any) -> InputError:
        return InputError(self._file.path, cause, event.start_mark.line + 1)


def _merge(parent: Node, merged: Node) -> None:
    """The keys that `<<` brings stand where it does."""
    for mapping in merged.children.values() if merged.kind is Kind.LIST else [merged]:
        for name, node in mapping.children.items():
            origin = node.origin._replace(column=merged.origin.column, in_flow=merged.origin.in_flow)
            inherited = replace(node, start=merged.start, end=merged.end, origin=origin, is_alias=True)
            parent.children.setdefault(name, inherited)
