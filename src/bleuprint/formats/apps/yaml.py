"""YAML as Rails has it, with the language as the root's only key; or without that key, as Symfony has it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bleuprint.errors import InputError
from bleuprint.formats.apps.keyed import KeyedCatalog
from bleuprint.formats.apps.tree import Kind, Node, Tree, escaped_beyond
from bleuprint.formats.apps.yaml_tree import Spelling, parse_yaml
from bleuprint.formats.catalogs.editing import FileText, Splice
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.tags import is_common_language, standard_tag

_TAG = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z\d]{2,4}){0,2}")
# Whatever YAML 1.1 or Ruby could take for something else starts with another character, or is one of these words.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|true|false|on|off|null)\Z)[^\W\d_](?:(?!: | #).)*(?<![:\s])")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_NO_COMMENT_FOLLOWS = re.compile(r"[\r\n]+ *[^\s#]|[\r\n]*\Z")


class YamlCatalog(KeyedCatalog):
    def read(self, file: DataFile) -> Tree:
        return self._parsed(FileText.read(file, self.report))

    def blank_tree(self) -> Tree:
        return self._parsed(self.new_file("---\n" if self.source.file.text.startswith("---") else ""))

    def _parsed(self, file: FileText) -> Tree:
        root = parse_yaml(file)
        named = [node for node in root.children.values() if _names_language(node)]
        if not named or len(named) < len(root.children):
            return Tree(file, root)
        if len(named) > 1:
            cause = f"it holds several languages ({', '.join(root.children)}); keep each in a file of its own"
            raise InputError(file.path, cause)
        return Tree(file, named[0], named[0].name)

    def replaced(self, tree: Tree, old: Node, new: Node) -> Iterator[Splice]:
        text = tree.file.text
        if old.origin is None:  # a file without any key
            body = self._lines(tree, list(new.children.values()), "", True)[1:]
            if self.source.language:
                language = _string(standard_tag(self.needs_language()), "", "utf-8")
                body = f"{language}:\n" + re.sub("(?m)^(?=.)", self._step, body)
            line_end = "\n" if text[: old.start].strip() and text[old.start - 1] not in "\r\n" else ""
            yield Splice(old.start, old.end, f"{line_end}{body}\n")
            return
        start = old.value_start
        while text[start - 1] in " \t":
            start -= 1
        if old.origin.in_flow or (not new.children and text[start - 1] in "\r\n"):
            space = "" if old.end > old.value_start else " "
            yield Splice(old.value_start, old.end, space + _flow(new, tree.file.encoding))
            return
        end = _line_end(text, old.end)
        if new.children and new.origin.style == "flow":
            new = replace(new, origin=new.origin._replace(style=""))
        value = self._value(
            tree, new, " " * old.origin.column, bool(_NO_COMMENT_FOLLOWS.match(text, old.end))
        )
        if value.startswith("\n"):  # a comment stays on the key's line
            yield Splice(start, old.end, "")
            yield Splice(end, end, value[1:] if text[start - 1] in "\r\n" else value)
        else:
            yield Splice(start, old.end, value)

    def inserted(
        self, tree: Tree, parent: Node, previous: Node | None, new: Sequence[Node]
    ) -> Iterator[Splice]:
        text, beside = tree.file.text, previous or min(parent.children.values(), key=lambda node: node.start)
        indent = " " * beside.origin.column
        if beside.origin.in_flow:
            members = ", ".join(f"{_key(node)}: {_flow(node, tree.file.encoding)}" for node in new)
            if previous:
                yield Splice(previous.end, previous.end, f", {members}")
            else:
                yield Splice(beside.start, beside.start, f"{members}, ")
        elif previous:
            end = _line_end(text, previous.end)
            yield Splice(end, end, self._lines(tree, new, indent, bool(_NO_COMMENT_FOLLOWS.match(text, end))))
        else:
            yield Splice(
                beside.start, beside.start, f"{self._lines(tree, new, indent, True).lstrip()}\n{indent}"
            )

    @cached_property
    def _step(self) -> str:
        for tree in filter(None, (self.target, self.source)):
            for node in (tree.root, *tree.root.children.values()):
                if (
                    node.kind is Kind.MAP
                    and node.origin
                    and node.name
                    and node.origin.style != "flow"
                    and node.children
                ):
                    return " " * int(
                        next(iter(node.children.values())).origin.column - node.origin.column or 2
                    )
        return "  "

    def _lines(self, tree: Tree, nodes: Sequence[Node], indent: str, allows_block: bool) -> str:
        """Each after a line feed. `allows_block`: no comment follows, which a block of text would swallow."""
        return "".join(
            f"\n{indent}{_key(node)}:{self._value(tree, node, indent, allows_block)}" for node in nodes
        )

    def _value(self, tree: Tree, node: Node, indent: str, allows_block: bool) -> str:
        """What follows the colon or the dash."""
        inner, style, encoding = indent + self._step, node.origin.style, tree.file.encoding
        if node.kind is Kind.TEXT:
            block = _block(node.text, style, inner, encoding) if allows_block else None
            return f" {block or _string(node.text, style, encoding)}"
        if not node.children or (style == "flow" and node.kind is Kind.LIST):
            return f" {_flow(node, encoding)}"
        if node.kind is Kind.MAP:
            return self._lines(tree, list(node.children.values()), inner, allows_block)
        return "".join(
            f"\n{inner}-{self._value(tree, item, inner, False)}" for item in node.children.values()
        )


def _names_language(node: Node) -> bool:
    return (
        node.kind in (Kind.MAP, Kind.NULL)
        and bool(_TAG.fullmatch(node.name))
        and is_common_language(node.name)
    )


def _line_end(text: str, position: int) -> int:
    return next(_REST_OF_LINE.finditer(text, position)).end()


def _key(node: Node) -> str:
    """As the source spells it, since `yes` and `"yes"` are two keys. A new plural form has another's origin."""
    spelling: Spelling = node.origin
    return spelling.key if spelling.name == node.name else node.name


def _flow(node: Node, encoding: str) -> str:
    if node.kind is Kind.MAP:
        return (
            "{"
            + ", ".join(f"{_key(child)}: {_flow(child, encoding)}" for child in node.children.values())
            + "}"
        )
    if node.kind is Kind.LIST:
        return "[" + ", ".join(_flow(child, encoding) for child in node.children.values()) + "]"
    return (
        _string(node.text, node.origin.style or '"', encoding) if node.kind is Kind.TEXT else node.text or "~"
    )


def _string(text: str, style: str, encoding: str) -> str:
    """In the given style, if that can hold it."""
    if escaped_beyond(encoding, text) == text:
        if style == "" and _PLAIN.fullmatch(text):
            return text
        if style == "'":
            return "'" + text.replace("'", "''") + "'"
    return "".join(
        character if escaped_beyond(encoding, character) == character else _escape(character)
        for character in json.dumps(text, ensure_ascii=False)
    )


def _escape(character: str) -> str:
    return f"\\u{ord(character):04X}" if character <= "\uffff" else f"\\U{ord(character):08X}"


def _block(text: str, style: str, indent: str, encoding: str) -> str | None:
    """For a source that is a block of lines, if the translation can be one."""
    lines = text.removesuffix("\n").split("\n")
    is_plain = all(escaped_beyond(encoding, line) == line for line in lines)
    if style not in ("|", ">") or not is_plain or not lines[0][:1].strip() or not lines[-1].strip():
        return None
    header = (style if len(lines) == 1 else "|") + ("" if text.endswith("\n") else "-")
    return header + "".join(f"\n{indent}{line}" if line else "\n" for line in lines)
