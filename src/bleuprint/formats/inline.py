"""The inline tags of TMX and XLIFF, which a model sees as `<inline1>`, `</inline1>` and `<inline2/>`."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.formats.safe_xml import FORBIDDEN, attribute, entity_text, local_name
from bleuprint.markup.nesting import pair_tags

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
            self._add(element)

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
        if Counter(marker[0] for marker in markers) != Counter(
            each[0] for each in MARKER.finditer(self.text)
        ):
            return False
        names = [marker[1] + marker[2] for marker in markers if not marker[3]]
        return 2 * len(pair_tags(names)) == len(names)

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

    def _add(self, element: Any) -> None:
        content = list(self._content(element))
        closings = pair_tags(None if isinstance(part, str) else _name_in_pair(part) for part in content)
        opened: dict[int, _Tag] = {}  # by the place of their closers
        for place, part in enumerate(content):
            if isinstance(part, str):
                self._parts.append(part)
            elif place in opened:
                self._parts.append((opened[place], "</inline{}>"))
            else:
                holds_text = bool(len(part) or part.text) and local_name(part) not in _NATIVE_CODE
                self._tags.append(tag := _Tag(part, wraps=holds_text and not _is_protected(part)))
                if place in closings and not tag.wraps:
                    tag.closer, opened[closings[place]] = content[closings[place]], tag
                self._parts.append((tag, "<inline{}>" if tag.is_paired else "<inline{}/>"))
                if tag.wraps:
                    self._add(part)
                    self._parts.append((tag, "</inline{}>"))

    def _content(self, element: Any) -> Iterator[Any]:
        """Its texts and tags. The range of a tracked insertion or of a comment is no tag."""
        yield element.text or ""
        for child in element:
            if child.tag is etree.Entity:
                yield entity_text(self._path, child)
            elif local_name(child) and not is_deleted(child):
                if (child.get("mtype") or "").startswith(("x-sdl-", "x-mq-tc")):
                    yield from self._content(child)
                else:
                    yield child
            yield child.tail or ""

    def _written(self, numbers: dict[_Tag, int]) -> str:
        def shown(tag: _Tag, pattern: str) -> str:
            if tag in numbers:
                return pattern.format(numbers[tag])
            if _is_protected(tag.element) and local_name(tag.element) not in _NATIVE_CODE:
                return "".join(tag.element.itertext())
            return " " if not tag.is_paired and _is_line_break(tag.element) else ""

        return "".join(part if isinstance(part, str) else shown(*part) for part in self._parts)


def texts_of(source: Segment, target: Segment, with_tags: bool) -> tuple[str, str]:
    """A side with nothing but tags is blank."""
    if with_tags and source.words and target.words:
        return source.text, target.text_beside(source)
    return source.words, target.words


def is_deleted(element: Any) -> bool:
    """A tracked deletion of Trados or memoQ."""
    return element.get("mtype") == "x-sdl-deleted" or attribute(element, "tctype") == "del"


def _is_protected(element: Any) -> bool:
    return bool(element.get("mtype") == "protected" or element.get("translate") == "no")


def _is_line_break(element: Any) -> bool:
    clues = [element.text, *map(element.get, ("type", "ctype", "subType", "equiv-text"))]
    return any(_BREAK.search(clue) for clue in clues if clue)


def _name_in_pair(element: Any) -> str | None:
    """For `pair_tags`: what the two ends of a pair share, with a slash before the closer's."""
    name, link = (
        local_name(element),
        next(filter(None, map(element.get, ("startRef", "rid", "i", "id"))), None),
    )
    if name in _CLOSERS:
        return f"/{_CLOSERS[name]} {link}"
    return f"{name} {link}" if name in _CLOSERS.values() else None


def _append(element: Any, text: str) -> None:
    if len(element):
        element[-1].tail = (element[-1].tail or "") + text
    else:
        element.text = (element.text or "") + text
