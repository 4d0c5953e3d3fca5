"""A file of keys as a tree, which knows where each of its parts stands in the file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from bleuprint.formats.catalogs.editing import FileText

DEEPEST = 50
"""Levels of nesting."""

KeyPath = tuple[str, ...]


class Kind(Enum):
    TEXT = auto()
    MAP = auto()
    LIST = auto()
    NULL = auto()
    OTHER = auto()
    """A number, a reference or the like, which is never translated."""


@dataclass(slots=True, eq=False)
class Node:
    name: str
    """Its key, or its index in a list."""
    kind: Kind
    text: str = ""
    """A text without its escapes, or another value as the file spells it."""
    children: dict[str, "Node"] = field(default_factory=dict)
    start: int = 0
    """Of its key."""
    value_start: int = 0
    end: int = 0
    origin: Any = None
    """What else its format needs to write it."""
    is_alias: bool = False
    """It repeats a part of the file that stands elsewhere."""

    @property
    def is_vacant(self) -> bool:
        return self.kind is Kind.NULL or not (self.children or self.text.strip())

    def along(self, path: Sequence[str]) -> list["Node"]:
        """The nodes from here down `path`, as far as they exist."""
        nodes = [self]
        for name in path:
            if (child := nodes[-1].children.get(name)) is None:
                break
            nodes.append(child)
        return nodes

    def at(self, path: Sequence[str]) -> "Node | None":
        node: Node | None = self
        for name in path:
            node = node and node.children.get(name)
        return node

    def texts(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, "Node"]]:
        """All that are not blank, each with its way from here after `path`."""
        if self.kind is Kind.TEXT and not self.is_vacant:
            yield path, self
        for name, child in self.children.items():
            yield from child.texts((*path, name))

    def with_texts(self, texts: Mapping[KeyPath, str], path: KeyPath = ()) -> "Node":
        children = {name: child.with_texts(texts, (*path, name)) for name, child in self.children.items()}
        return replace(self, text=texts.get(path, self.text), children=children)


@dataclass(frozen=True)
class Tree:
    file: FileText
    root: Node
    language: str | None = None
    """Where the file names its own."""


def joined_surrogates(text: str) -> str:
    """Escapes spell a character beyond U+FFFF in two halves. A lone half, which no encoding has, becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escaped_beyond(encoding: str, text: str, mark: str = "\\u") -> str:
    """With an escape such as `\\u00E9` for each character that is invisible or that the encoding lacks."""

    def escaped(character: str) -> str:
        is_control = (
            character < " " or "\x7f" <= character <= "\x9f" or character in "\u2028\u2029\ufeff\ufffe\uffff"
        )
        if not is_control and character.encode(encoding, "ignore").decode(encoding):
            return character
        halves = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).upper().split()
        return "".join(mark + half for half in halves)

    return text if text.isascii() and text.isprintable() else "".join(map(escaped, text))
