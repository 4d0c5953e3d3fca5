"""The inline tags of TMX and XLIFF, which a model sees as `<inline1>`, `</inline1>` and `<inline2/>`."""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.formats.safe_xml import FORBIDDEN, attribute, entity_text, local_name

MARKER = re.compile(r"<(/?)inline([1-9][0-9]{0,5})(/?)>")

_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}
_CLOSERS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_BREAK = re.compile(r"<br\b|\n|\\n|\A(x-|xlf:)?[lp]b\Z", re.IGNORECASE)


@dataclass(eq=False)
class _Tag:
    element: Any
    wraps: bool
    """The element holds its text, as `g` does."""
    closer: Any = None
    """The element that ends it, as `ept` ends `bpt`."""

    @property
    def is_paired(self) -> bool:
        return self.wraps or self.closer is not None


# How a target's tag finds the source's, from the surest way down. TMX has `x` for it, and XLIFF `id`.
_IDENTITIES: tuple[Callable[[_Tag], object], ...] = (
    lambda tag: tag.element.get("x") or tag.element.get("id") or tag.element.get("mid"),
    lambda tag: not tag.wraps and "".join(tag.element.itertext()),
    lambda tag: local_name(tag.element),
)


class Segment:
    """The content of a `seg`, a `source` or a `target`, with its tracked changes accepted."""

    def __init__(self, path: Path, element: Any) -> None:
        self._path = path
        self._tags: list[_Tag] = []
        self._parts: list[str | tuple[_Tag, str]] = []  # texts, and tags with the pattern of their marker
        if element is not None:
            self._add(element, [])

    @property
    def text(self) -> str:
        return self._written({tag: number for number, tag in enumerate(self._tags, start=1)})

    @cached_property
    def words(self) -> str:
        """The text without tags, protected text included."""
        return self._written({}).strip()

    def text_beside(self, source: "Segment") -> str:
        """With the numbers of the source's tags. A tag that the source lacks is dropped: no model could know it."""
        numbers: dict[_Tag, int] = {}
        for identity in _IDENTITIES if self._tags else ():
            free: dict[object, list[int]] = {}
            taken = set(numbers.values())
            for number, tag in reversed(list(enumerate(source._tags, start=1))):
                if number not in taken and (key := identity(tag)):
                    free.setdefault((key, tag.is_paired), []).append(number)
            for tag in self._tags:
                if tag not in numbers and (found := free.get((identity(tag), tag.is_paired))):
                    numbers[tag] = found.pop()
        return self._written(numbers)

    def fits(self, translation: str) -> bool:
        """Whether a translation has each of the tags once, and its pairs nest."""
        markers = list(MARKER.finditer(translation))
        if sorted(marker[0] for marker in markers) != sorted(
            marker[0] for marker in MARKER.finditer(self.text)
        ):
            return False
        opened: list[str] = []
        for closes, number, is_empty in (marker.groups() for marker in markers):
            if closes and (not opened or opened.pop() != number):
                return False
            if not closes and not is_empty:
                opened.append(number)
        return True

    def rebuild(self, target: Any, translation: str) -> None:
        """Make a translation that `fits` the content of `target`."""
        target[:], target.text, current, position = [], None, target, 0
        translation = FORBIDDEN.sub(" ", translation)
        for marker in MARKER.finditer(translation):
            if int(marker[2]) > len(self._tags):  # the source had it as text
                continue
            _append(current, translation[position : marker.start()])
            position, tag = marker.end(), self._tags[int(marker[2]) - 1]
            if not tag.wraps:
                current.append(copy.deepcopy(tag.closer if marker[1] and tag.is_paired else tag.element))
                current[-1].tail = None
            elif marker[1]:
                current = current.getparent()
            else:
                current = etree.SubElement(current, tag.element.tag, tag.element.attrib)
        _append(current, translation[position:])

    def _add(self, element: Any, opened: list[tuple[_Tag, int]]) -> None:
        """`opened` has the tags of this level that await a closer, each with its place among the parts."""
        self._parts.append(element.text or "")
        for child in element:
            if child.tag is etree.Entity:
                self._parts.append(entity_text(self._path, child))
            elif local_name(child) and not is_deleted(child):
                self._add_tag(child, opened)
            self._parts.append(child.tail or "")

    def _add_tag(self, element: Any, opened: list[tuple[_Tag, int]]) -> None:
        name = local_name(element)
        if (element.get("mtype") or "").startswith(
            ("x-sdl-", "x-mq-tc")
        ):  # an insertion or a comment's range
            self._add(element, opened)
            return
        for depth, (opener, place) in reversed(list(enumerate(opened))):
            if _CLOSERS.get(name) == local_name(opener.element) and _link(element) == _link(opener.element):
                opener.closer, self._parts[place] = element, (opener, "<inline{}>")
                self._parts.append((opener, "</inline{}>"))
                del opened[depth:]  # pairs that overlap this one could not nest, and stay single tags
                return
        wraps = name not in _NATIVE_CODE and not _is_protected(element) and bool(len(element) or element.text)
        self._tags.append(tag := _Tag(element, wraps))
        if name in _CLOSERS.values():
            opened.append((tag, len(self._parts)))
        self._parts.append((tag, "<inline{}>" if wraps else "<inline{}/>"))
        if wraps:
            self._add(element, [])
            self._parts.append((tag, "</inline{}>"))

    def _written(self, numbers: dict[_Tag, int]) -> str:
        def shown(tag: _Tag, pattern: str) -> str:
            if tag in numbers:
                return pattern.format(numbers[tag])
            if _is_protected(tag.element) and local_name(tag.element) not in _NATIVE_CODE:
                return "".join(tag.element.itertext())
            return " " if not tag.is_paired and _is_line_break(tag.element) else ""

        return "".join(part if isinstance(part, str) else shown(*part) for part in self._parts)


def is_deleted(element: Any) -> bool:
    """A tracked deletion of Trados or memoQ."""
    return element.get("mtype") == "x-sdl-deleted" or attribute(element, "tctype") == "del"


def _is_protected(element: Any) -> bool:
    return bool(element.get("mtype") == "protected" or element.get("translate") == "no")


def _is_line_break(element: Any) -> bool:
    clues = [element.text, *map(element.get, ("type", "ctype", "subType", "equiv-text"))]
    return any(_BREAK.search(clue) for clue in clues if clue)


def _link(element: Any) -> str | None:
    """What the two ends of a pair share."""
    return next(filter(None, map(element.get, ("startRef", "rid", "i", "id"))), None)


def _append(element: Any, text: str) -> None:
    if len(element):
        element[-1].tail = (element[-1].tail or "") + text
    else:
        element.text = (element.text or "") + text
