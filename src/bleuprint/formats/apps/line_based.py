"""What `.strings` and `.properties` share: a flat list of entries, each on lines of its own below its comments."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from bleuprint.formats.apps.keyed import KeyedCatalog
from bleuprint.formats.apps.tree import Kind, Node, Tree
from bleuprint.formats.catalogs.editing import Splice


class Lines(NamedTuple):
    """The `origin` of a node."""

    lead: str
    """The comments and blank lines since the entry before, with line feeds."""
    end: int
    """Past the line ending."""
    closing: str = ""
    """What the file's last entry lacks before another can follow."""

    @classmethod
    def of(cls, lead: str, end: int, closing: str) -> "Lines":
        return cls(lead.rstrip(" \t").replace("\r\n", "\n").replace("\r", "\n"), end, closing)


class LineBasedCatalog(KeyedCatalog):
    terminator = ""

    @abstractmethod
    def value(self, tree: Tree, node: Node) -> str:
        """The text of a new node as the file spells it."""

    @abstractmethod
    def line(self, tree: Tree, node: Node, beside: Node | None) -> str:
        """The key and the text of a new node, in the style of the one `beside` it, or else of the source's."""

    def replaced(self, tree: Tree, old: Node, new: Node) -> Iterator[Splice]:
        if old.kind is Kind.MAP:
            return self.inserted(tree, old, None, list(new.children.values()))
        if old.value_start == old.end:  # a key alone may lack the separator too
            return iter([Splice(old.start, old.end, self.line(tree, new, None))])
        return iter([Splice(old.value_start, old.end, self.value(tree, new))])

    def inserted(
        self, tree: Tree, parent: Node, previous: Node | None, new: Sequence[Node]
    ) -> Iterator[Splice]:
        text, newline, following = tree.file.text, tree.file.newline, self._following.get(previous)
        start = previous.origin.end if previous else 0
        # The comments in the gap belong to the entry that follows, or were left behind by one of the new ones.
        gap = text[start : following.start if following else None].rstrip(" \t")
        if following and (in_source := self.source.root.children.get(following.name)):
            gap = gap.removesuffix(in_source.origin.lead.replace("\n", newline))
        position = start if previous else len(gap)
        if previous:
            yield Splice(position, position, previous.origin.closing)
        elif gap and gap[-1] not in "\r\n":
            yield Splice(position, position, "\n")
        for node in new:
            lead = node.origin.lead
            if previous and lead.strip() and gap.startswith(lead.replace("\n", newline), position - start):
                position, lead = position + len(lead.replace("\n", newline)), ""
            elif not self._repeats_comments or (gap.strip() and not previous and node is new[0]):
                lead = ""
            lead = lead.encode(tree.file.encoding, "replace").decode(tree.file.encoding)
            yield Splice(
                position, position, f"{lead}{self.line(tree, node, previous or following)}{self.terminator}\n"
            )

    @cached_property
    def _following(self) -> dict[Node | None, Node]:
        nodes = sorted(self.target.root.children.values(), key=lambda node: node.start) if self.target else []
        return dict(zip([None, *nodes], nodes, strict=False))

    @cached_property
    def _repeats_comments(self) -> bool:
        """Whether the translated file has the source's comments, as Xcode's have, or is yet to be filled."""
        translated = self.target.root.children if self.target else {}
        same = [
            translated[name].origin.lead.strip() == node.origin.lead.strip()
            for name, node in self.source.root.children.items()
            if node.origin.lead and name in translated
        ]
        return not translated or 2 * sum(same) > len(same)
