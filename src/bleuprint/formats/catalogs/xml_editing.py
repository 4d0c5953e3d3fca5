"""Editing an XML document as a tree, and writing back the very bytes of all that has not changed.

lxml alone would change the declaration, quotes, character references, empty elements and line endings.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.editing import FileText
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.safe_xml import elements

_QUOTED = r""""[^"]*"|'[^']*'"""
_MARKUP = re.compile(
    rf"""<!--.*?--> | <!\[CDATA\[.*?\]\]> | <\?.*?\?> | <!(?:{_QUOTED}|[^"'\[>])*+[\[>]
    | (?P<tag><(?:{_QUOTED}|[^"'>])*+>)""",
    re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf"(\s+)([^\s=]+)\s*=\s*(?:{_QUOTED})")
_TAG_END = re.compile(r"(?<!\s)\s*/?>\Z")
_LEGACY_ENCODING = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)
_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"


@dataclass
class _Original:
    """An element as the tree had it before any edit, and as the file spells it."""

    attributes: dict[str, str]
    text: str
    tail: str
    start_tag: str
    raw_text: str = ""
    end_tag: str = ""
    raw_tail: str = ""


class XmlDocument:
    def __init__(self, file: DataFile, report: ReadReport, root_name: str) -> None:
        """`root_name` is the local name that the root must have, in lower case."""
        found = list(elements(file, report, {root_name}, keep=True))
        if not found or found[-1].getparent() is not None:
            raise InputError(file.path, f"the root element is not <{root_name}>")
        self.root: Any = found[-1]
        self._file = FileText.read(file, report)
        self._originals: dict[Any, _Original] = {}
        self._prologue = ""

    def begin_editing(self) -> None:
        """Call it before the tree is first changed. Reading alone is spared its cost."""
        if self._originals:
            return
        text, in_order, unclosed = self._file.text, self.root.iter(etree.Element), list[_Original]()
        tags = [match for match in _MARKUP.finditer(text) if match["tag"]]
        self._prologue = text[: tags[0].start()]
        for tag, end in zip(tags, [*(later.start() for later in tags[1:]), len(text)], strict=True):
            following = text[tag.end() : end]
            if tag[0].startswith("</"):
                original = unclosed.pop()
                original.end_tag, original.raw_tail = tag[0], following
                continue
            element = next(in_order)
            original = _Original(_attributes_of(element), _text_of(element), _tail_of(element), tag[0])
            self._originals[element] = original
            if tag[0].endswith("/>"):
                original.raw_tail = following
            else:
                original.raw_text = following
                unclosed.append(original)

    def encoded(self) -> bytes:
        self.begin_editing()
        text = "".join([self._prologue, *self._written(self.root)])
        file = replace(self._file, text=text)
        if self._file.text.isascii() and _LEGACY_ENCODING.match(text) and file.encoding == "utf-8":
            file = replace(file, encoding="ascii")
        return file.encoded("xmlcharrefreplace")

    def _written(self, element: Any) -> Iterator[str]:
        original = self._originals.get(element) or _Original({}, "", "", _new_start_tag(element))
        start_tag, end_tag = _with_attributes(original, _attributes_of(element)), original.end_tag
        text, tail = _text_of(element), _tail_of(element)
        if not end_tag and (text or len(element)):
            start_tag, end_tag = _TAG_END.sub(">", start_tag), f"</{_name_of(element)}>"
        yield start_tag
        yield original.raw_text if text == original.text else text.replace("\n", self._file.newline)
        for child in element.iterchildren(etree.Element):
            yield from self._written(child)
        yield end_tag
        yield original.raw_tail if tail == original.tail else tail.replace("\n", self._file.newline)


def new_element(beside: Any, name: str, **attributes: str) -> Any:
    """In the namespace of `beside`."""
    return etree.Element(etree.QName(etree.QName(beside).namespace, name), attributes)


def insert_after(previous: Any, element: Any) -> Any:
    """Put `element` after `previous`, indented as that is, and return it."""
    element.tail, previous.tail = previous.tail, indentation(previous)
    previous.addnext(element)
    return element


def insert_before(following: Any, element: Any) -> Any:
    element.tail = indentation(following)
    following.addprevious(element)
    return element


def remove(element: Any) -> None:
    """Undo `insert_after` or `insert_before`."""
    if (previous := element.getprevious()) is not None:
        previous.tail = element.tail
    element.getparent().remove(element)


def indentation(element: Any) -> str:
    previous = element.getprevious()
    before = (element.getparent().text if previous is None else previous.tail) or ""
    return before[max(before.rfind("\n"), 0) :] if before.isspace() else ""


def _text_of(element: Any) -> str:
    return _up_to_next_tag(element.text, iter(element))


def _tail_of(element: Any) -> str:
    return _up_to_next_tag(element.tail, element.itersiblings())


def _up_to_next_tag(text: str | None, nodes: Iterator[Any]) -> str:
    """As XML, with the comments and entities on the way."""
    others = takewhile(lambda node: not isinstance(node.tag, str), nodes)
    rest = "".join(etree.tostring(node, encoding="unicode") for node in others)
    return escape(text or "", {"\r": "&#13;"}) + rest


def _name_of(element: Any) -> str:
    name = etree.QName(element).localname
    return f"{element.prefix}:{name}" if element.prefix else str(name)


def _attributes_of(element: Any) -> dict[str, str]:
    """By their names as a file spells them."""
    attributes = {}
    for name, value in element.items():
        if name.startswith("{"):
            namespace, _, name = name[1:].partition("}")
            prefixes = {uri: prefix for prefix, uri in element.nsmap.items() if prefix}
            name = f"{'xml' if namespace == _XML_NAMESPACE else prefixes[namespace]}:{name}"
        attributes[name] = value
    return attributes


def _new_start_tag(element: Any) -> str:
    known = element.getparent().nsmap
    declarations = (
        f" {f'xmlns:{prefix}' if prefix else 'xmlns'}={_quoted(uri)}"
        for prefix, uri in element.nsmap.items()
        if known.get(prefix) != uri
    )
    return f"<{_name_of(element)}{''.join(declarations)}/>"


def _with_attributes(original: _Original, attributes: dict[str, str]) -> str:
    if attributes == original.attributes:
        return original.start_tag

    def updated(match: re.Match[str]) -> str:
        space, name = match.groups()
        if attributes.get(name) == original.attributes.get(name):
            return match[0]
        return f"{space}{name}={_quoted(attributes[name])}" if name in attributes else ""

    added = "".join(
        f" {name}={_quoted(value)}" for name, value in attributes.items() if name not in original.attributes
    )
    return _TAG_END.sub(lambda end: added + end[0], _ATTRIBUTE.sub(updated, original.start_tag), count=1)


def _quoted(value: str) -> str:
    return '"' + escape(value, {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}) + '"'
