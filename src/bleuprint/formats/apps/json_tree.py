"""A JSON object as a tree, and values written into it as the file writes its own."""

import json
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.apps.tree import DEEPEST, Kind, Node, joined_surrogates
from bleuprint.formats.catalogs.editing import FileText, Splice

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_MEMBER = re.compile(rf"[\s,]*+(?:(?:({_STRING})\s*+:\s*+)?({_STRING}|[{{\[]|[^\s,\]}}]++)|([\]}}]))")
_KINDS = {'"': Kind.TEXT, "{": Kind.MAP, "[": Kind.LIST, "n": Kind.NULL}
_ESCAPED_LETTER = re.compile(r"\\u(?!00[0-7]|00a0|20[0-2])[0-9a-f]{4}", re.IGNORECASE)


@lru_cache(maxsize=2)  # a project's source is read again for each language
def parse_json(file: FileText) -> Node:
    _check(file)
    unclosed = [Node("", Kind.LIST)]
    for match in _MEMBER.finditer(file.text.rstrip()):
        key, value, _ = match.groups()
        if value is None:
            unclosed.pop().end = match.end()
            continue
        siblings, kind = unclosed[-1].children, _KINDS.get(value[0], Kind.OTHER)
        name = _decoded(key) if key else str(len(siblings))
        node = siblings[name] = Node(name, kind, "", {}, match.start(1 if key else 2), *match.span(2))
        if kind is Kind.TEXT:
            node.text = _decoded(value)
        elif kind is Kind.MAP or kind is Kind.LIST:
            unclosed.append(node)
            if len(unclosed) > DEEPEST + 1:
                raise InputError(
                    file.path, f"this is nested over {DEEPEST} levels deep", file.line_at(node.start)
                )
        else:
            node.text = value
    return unclosed[0].children["0"]


def value_of(node: Node) -> Any:
    if node.kind is Kind.MAP:
        return {name: value_of(child) for name, child in node.children.items()}
    if node.kind is Kind.LIST:
        return list(map(value_of, node.children.values()))
    return node.text if node.kind is Kind.TEXT else json.loads(node.text)


class JsonWriter:
    def __init__(self, file: FileText, model: FileText) -> None:
        """It indents and escapes as `model` does."""
        self._text, self._model = file.text, model.text
        has_only_escapes = model.text.isascii() and _ESCAPED_LETTER.search(model.text)
        self._is_ascii = bool(has_only_escapes) or not file.encoding.startswith("utf")

    def replaced(self, old: Node, value: Any) -> Splice:
        return Splice(old.value_start, old.end, self._written(value, self._gap_before(old) or "\n"))

    def inserted(self, parent: Node, previous: Node | None, values: Mapping[str, Any]) -> Splice:
        """Into an object that has members: after `previous`, or else first."""
        beside = previous or min(parent.children.values(), key=lambda child: child.start)
        gap = self._gap_before(beside)
        members = [
            self._written(name, gap) + self._colon + self._written(values[name], gap) for name in values
        ]
        if previous is None:
            return Splice(beside.start, beside.start, "".join(f"{member},{gap}" for member in members))
        return Splice(previous.end, previous.end, "".join(f",{gap}{member}" for member in members))

    def _gap_before(self, node: Node) -> str:
        """A line feed and the indentation, or else the spaces after the comma."""
        before = self._text[max(0, node.start - 1000) : node.start]
        gap = before[len(before.rstrip()) :].replace("\r", "\n")
        return gap[max(gap.rfind("\n"), 0) :]

    def _written(self, value: Any, gap: str) -> str:
        indent = self._indent if gap.startswith("\n") else None
        separators = ("," if indent is not None else f",{gap}", self._colon)
        written = json.dumps(value, ensure_ascii=self._is_ascii, indent=indent, separators=separators)
        return written.replace("\n", gap)

    @cached_property
    def _indent(self) -> str | None:
        first = re.match(r'\s*\{[ \t]*[\r\n]+([ \t]*)"', self._model)
        return first[1] if first else None

    @cached_property
    def _colon(self) -> str:
        first = re.match(rf"\s*\{{\s*{_STRING}( ?: ?)", self._model)
        return first[1] if first else ": "


def _check(file: FileText) -> None:
    try:
        is_object = isinstance(json.loads(file.text, strict=False), dict)
    except json.JSONDecodeError as error:
        is_object = error.msg != "Extra data"
        if is_object:
            cause = f"this is not valid JSON: {error.msg.lower().removesuffix(' at')}"
            raise InputError(file.path, cause, file.line_at(error.pos)) from None
    except (RecursionError, ValueError):
        raise InputError(
            file.path, f"this is nested over {DEEPEST} levels deep, or a number is too long"
        ) from None
    if not is_object:
        raise InputError(file.path, "this is JSON, but not one object of keys and texts")


def _decoded(string: str) -> str:
    return joined_surrogates(json.loads(string, strict=False)) if "\\" in string else string[1:-1]
