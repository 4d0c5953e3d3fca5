"""Java's `.properties`, whose texts with arguments go through `MessageFormat`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bleuprint.errors import InputError
from bleuprint.formats.apps.line_based import LineBasedCatalog, Lines
from bleuprint.formats.apps.tree import Kind, Node, Tree, escaped_beyond, joined_surrogates
from bleuprint.formats.catalogs.editing import FileText
from bleuprint.formats.catalogs.entries import Entry
from bleuprint.formats.io.lines import DataFile

_CONTINUED = r"\\(?:\r\n?|\n)[ \t\f]*+"
_SPACE = rf"(?:[ \t\f]|{_CONTINUED})*+"
_ENTRY = re.compile(
    rf"""(?P<lead>(?:[ \t\f\r\n]++|[\#!][^\r\n]*+)*+)(?!\Z)
    (?P<key>(?:[^\\=: \t\f\r\n]++|{_CONTINUED}|\\.)*+){_SPACE}[=:]?{_SPACE}
    (?P<value>(?:[^\\\r\n]++|{_CONTINUED}|\\.?)*+)(?P<ending>\r\n?|\n|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(rf"{_CONTINUED}|\\(u[0-9A-Fa-f]{{4}}|.?)", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})

_ARGUMENT = re.compile(r"\{\d+(?:,[^{}]*)?\}")
_IS_PATTERN = re.compile(r"\{\d+[,}]|\w''\w")
_APOSTROPHES = re.compile(r"''|'[^'\w\s]?[{}][^']{0,200}'|'")
"""A doubled one, braces between two, which `MessageFormat` shows as they are, or a lone one, which it swallows."""


class PropertiesCatalog(LineBasedCatalog):
    def read(self, file: DataFile) -> Tree:
        """Java takes what is not UTF-8 for ISO-8859-1. A file of ASCII stays so, which every Java reads."""
        text = FileText.read(
            DataFile(file.path, file.stated_encoding or "iso-8859-1", file.sample), self.report
        )
        if text.text.isascii() and text.encoding == "utf-8" and not text.byte_order_mark:
            text = replace(text, encoding="ascii")
        return _parsed(text)

    def blank_tree(self) -> Tree:
        return Tree(FileText(self.source.file.path, "", "ascii"), Node("", Kind.MAP))

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        source = self.source.root.children.get(entry.key)
        if source is None or "{" not in source.text or not _IS_PATTERN.search(source.text):
            return None
        if tuple(targets) == entry.targets and self.target:
            translated = self.target.root.children.get(entry.key)
            if translated and _has_lone_apostrophe(self.target, translated) > _has_lone_apostrophe(
                self.source, source
            ):
                return "MessageFormat swallows a single apostrophe, and the arguments after it; write ''"
        elif re.search(r"\{\d+, *choice", source.text) and targets[0].count(_choice_of(source.text)):
            return "the branches of its choice format are not translated"
        if _stray_braces(targets[0]) > _stray_braces(source.text):
            return "the translation has a brace that MessageFormat would refuse"
        return None

    def value(self, tree: Tree, node: Node) -> str:
        text, source = node.text, _spelling(self.source, node)
        if _IS_PATTERN.search(source):
            quoted = [part for part in _APOSTROPHES.findall(source) if len(part) > 2]
            kept_or_lone = "|".join([*map(re.escape, quoted), "'"])
            text = re.sub(kept_or_lone, lambda found: "''" if found[0] == "'" else found[0], text)
        return re.sub("^[ =:]", r"\\\g<0>", escaped_beyond(tree.file.encoding, text.translate(_ESCAPES)))

    def line(self, tree: Tree, node: Node, beside: Node | None) -> str:
        model, text = (beside, tree.file.text) if beside else (node, self.source.file.text)
        equals = re.search(r" ?[=:] ?\Z", text[model.start : model.value_start])
        key = escaped_beyond(
            tree.file.encoding, re.sub("^[#!]|[ =:]", r"\\\g<0>", node.name.translate(_ESCAPES))
        )
        return f"{key}{equals[0] if equals else '='}{self.value(tree, node)}"


def _parsed(file: FileText) -> Tree:
    root, position = Node("", Kind.MAP), 0
    while entry := _ENTRY.match(file.text, position):
        try:
            name, text = _unescaped(entry["key"]), _unescaped(entry["value"])
        except ValueError:
            line = file.line_at(entry.start("key"))
            raise InputError(file.path, "\\u must be followed by four hexadecimal digits", line) from None
        if "''" in text and _IS_PATTERN.search(text):
            text = _APOSTROPHES.sub(lambda found: "'" if found[0] == "''" else found[0], text)
        position = entry.end()
        # A backslash at the very end would continue on the next entry's line.
        closing = "" if entry["ending"] else "\n\n" if entry[0].endswith("\\") else "\n"
        lines = Lines.of(entry["lead"], position, closing)
        root.children[name] = Node(name, Kind.TEXT, text, {}, entry.start("key"), *entry.span("value"), lines)
    return Tree(file, root)


def _unescaped(spelling: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        code = escape[1] or ""
        return chr(int(code[1:], 16)) if code.startswith("u") else _CONTROLS.get(code, code)

    return joined_surrogates(_ESCAPE.sub(unescaped, spelling)) if "\\" in spelling else spelling


def _spelling(tree: Tree, node: Node) -> str:
    """With its apostrophes as `MessageFormat` gets them."""
    return _unescaped(tree.file.text[node.value_start : node.end])


def _has_lone_apostrophe(tree: Tree, node: Node) -> bool:
    return "'" in _APOSTROPHES.findall(_spelling(tree, node))


def _choice_of(text: str) -> str:
    """The start of the first choice, up to the end of its first branch."""
    return next(re.finditer(r"\{\d+, *choice[^|}]*", text))[0]


def _stray_braces(text: str) -> int:
    return len(re.findall("[{}]", _ARGUMENT.sub("", text)))
