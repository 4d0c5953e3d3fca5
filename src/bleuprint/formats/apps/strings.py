"""Apple's `.strings`: lines of `"key" = "text";`, in UTF-8 or UTF-16."""

import re

from bleuprint.errors import InputError
from bleuprint.formats.apps.line_based import LineBasedCatalog, Lines
from bleuprint.formats.apps.tree import Kind, Node, Tree, escaped_beyond, joined_surrogates
from bleuprint.formats.catalogs.editing import FileText
from bleuprint.formats.io.lines import DataFile

_GAP = r"(?:\s++|//[^\r\n]*+|/\*.*?\*/)*+"
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\w$/:.-]++'
_ENTRY = re.compile(
    rf"""(?P<lead>{_GAP})(?P<key>{_STRING})(?:{_GAP}={_GAP}(?P<value>{_STRING}))?{_GAP};
    (?P<rest>[ \t]*+(?://[^\r\n]*+|/\*(?:(?!\*/)[^\r\n])*+\*/[ \t]*+)?(?:\r\n?|\n|\Z))?""",
    re.DOTALL | re.VERBOSE,
)
_ONLY_GAP = re.compile(_GAP, re.DOTALL)
_ESCAPE = re.compile(r"\\(?:[Uu]([0-9A-Fa-f]{4})|([0-7]{1,3})|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class StringsCatalog(LineBasedCatalog):
    uses_printf = True
    terminator = ";"

    def blank_tree(self) -> Tree:
        return Tree(self.new_file(), Node("", Kind.MAP))

    def read(self, data: DataFile) -> Tree:
        file = FileText.read(data, self.report)
        root, position = Node("", Kind.MAP), 0
        while entry := _ENTRY.match(file.text, position):
            name, position = _unquoted(entry["key"]), entry.end()
            # A key alone stands for itself as the text.
            text = _unquoted(entry["value"]) if entry["value"] else name
            place = entry.span("value") if entry["value"] else (entry.end("key"),) * 2
            lines = Lines.of(entry["lead"], position, "" if entry[0][-1] in "\r\n" else "\n")
            root.children[name] = Node(name, Kind.TEXT, text, {}, entry.start("key"), *place, lines)
        position = next(_ONLY_GAP.finditer(file.text, position)).end()
        if position < len(file.text):
            cause = 'this is not an entry of the form "key" = "text";'
            raise InputError(file.path, cause, file.line_at(position))
        return Tree(file, root)

    def value(self, tree: Tree, node: Node) -> str:
        return _quoted(node.text, tree)

    def line(self, tree: Tree, node: Node, beside: Node | None) -> str:
        model, text = (beside, tree.file.text) if beside else (node, self.source.file.text)
        equals = re.search(r"[ \t]?=[ \t]?\Z", text[model.start : model.value_start])
        return f"{_quoted(node.name, tree)}{equals[0] if equals else ' = '}{self.value(tree, node)}"


def _quoted(text: str, tree: Tree) -> str:
    return '"' + escaped_beyond(tree.file.encoding, text.translate(_ESCAPES), "\\U") + '"'


def _unquoted(string: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        code, octal, character = escape.groups()
        if character is None:
            return chr(int(code, 16) if code else int(octal, 8))
        return _CONTROLS.get(character, character)

    if not string.startswith('"'):
        return string
    text = string[1:-1].replace("\r\n", "\n")
    return joined_surrogates(_ESCAPE.sub(unescaped, text)) if "\\" in text else text
