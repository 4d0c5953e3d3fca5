"""XLIFF 1.2 and 2.0: reading the translated units, and filling in the others."""

import copy
import re
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree

from bleuprint.data.direction import is_flipped
from bleuprint.data.examples import Example, ReadOptions, ReadReport
from bleuprint.data.formats.markup import FORBIDDEN, attribute, children, elements, local_name, text_of
from bleuprint.data.io.lines import DataFile
from bleuprint.errors import InputError

_UNITS = {"trans-unit", "segment"}
_NATIVE_CODE = {"bpt", "ept", "it", "ph"}
_WRAPPERS = {"g", "mrk", "pc"}
_UNTRANSLATED_STATES = {"new", "needs-translation"}
_OUR_STATE = "bleuprint:needs-review"
_MARKER = re.compile(r"(</?inline\d+/?>)")


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    flips: dict[tuple[str | None, str | None], bool] = {}
    for unit in elements(file, report, _UNITS):
        if (languages := _languages(unit)) not in flips:
            flips[languages] = is_flipped(file.path, *languages, report)
        texts = [
            "".join(text_of(file.path, element, _NATIVE_CODE) for element in children(unit, side))
            for side in ("source", "target")
        ]
        if texts[1].strip() and _needs_review(unit):
            report.left_out["marked for review"] += 1
        else:
            source, target = reversed(texts) if flips[languages] else texts
            yield Example(source, (target,))


def _inherited(unit: Any, *names: str) -> str | None:
    values = (attribute(element, name) for element in (unit, *unit.iterancestors()) for name in names)
    return next(filter(None, values), None)


def _languages(unit: Any) -> tuple[str | None, str | None]:
    return _inherited(unit, "source-language", "srclang"), _inherited(unit, "target-language", "trglang")


def _state(unit: Any) -> str:
    return "".join(
        attribute(element, "state") or "" for element in (unit, *children(unit, "target")[:1])
    ).lower()


def _needs_review(unit: Any) -> bool:
    return _state(unit).startswith(("new", "needs-", "initial"))


class Catalog:
    """A whole document, with the sources that still lack a target.

    Inline tags travel through the model as `<inline1>`, `</inline1>` and `<inline2/>`.
    """

    def __init__(self, file: DataFile, report: ReadReport) -> None:
        path = file.path
        found = list(elements(file, report, _UNITS | {"xliff"}, keep=True))
        if not found or local_name(found[-1]) != "xliff":
            raise InputError(path, "this is not an XLIFF document")
        *units, self._root = found
        self._path = path
        self.languages = _languages(units[0]) if units else (None, None)
        self._units = [unit for unit in units if self._lacks_target(unit)]
        self.gaps = [[self._flattened(_source(unit), [])] for unit in self._units]

    def fill(self, number: int, texts: Sequence[str]) -> None:
        unit = self._units[number]
        source, inline = _source(unit), list[Any]()
        self._flattened(source, inline)
        target = next(iter(children(unit, "target")), None)
        if target is None:
            target = etree.Element(source.tag.removesuffix("source").removesuffix("seg-") + "target")
            before = source.getprevious()
            target.tail, source.tail = source.tail, unit.text if before is None else before.tail
            source.addnext(target)
        target[:], target.text = [], None
        _rebuild(target, FORBIDDEN.sub(" ", texts[0]), inline)
        if local_name(unit) == "segment":
            unit.attrib.update({"state": "initial", "subState": _OUR_STATE})
        else:
            target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})

    def write(self, target_lang: str | None) -> bytes:
        modern = self._root.get("version", "").startswith("2")
        for element in [self._root] if modern else children(self._root, "file"):
            name = "trgLang" if modern else "target-language"
            if target_lang and not element.get(name):
                element.set(name, target_lang.replace("_", "-"))
        document: bytes = etree.tostring(self._root.getroottree(), encoding="UTF-8", xml_declaration=True)
        return document + b"\n"

    def _lacks_target(self, unit: Any) -> bool:
        if _inherited(unit, "translate") == "no" or not children(unit, "source"):
            return False
        source = text_of(self._path, _source(unit), _NATIVE_CODE).strip()
        target = "".join(
            text_of(self._path, element, _NATIVE_CODE) for element in children(unit, "target")
        ).strip()
        # Extraction tools copy the source into a target that they mark as new.
        return bool(source) and (not target or (target == source and _state(unit) in _UNTRANSLATED_STATES))

    def _flattened(self, element: Any, inline: list[Any]) -> str:
        text = element.text or ""
        for child in element:
            inline.append(child)
            name = f"inline{len(inline)}"
            text += (
                f"<{name}>{self._flattened(child, inline)}</{name}>"
                if local_name(child) in _WRAPPERS
                else f"<{name}/>"
            )
            text += child.tail or ""
        return str(text)


def _source(unit: Any) -> Any:
    """A segmented source's markers must appear in the target too."""
    return (children(unit, "seg-source") or children(unit, "source"))[0]


def _rebuild(target: Any, text: str, inline: list[Any]) -> None:
    """Tags keep their order in translation, so they still nest."""
    current = target
    for part in _MARKER.split(text):
        number = int(re.sub(r"\D", "", part)) if _MARKER.fullmatch(part) else 0
        if not 0 < number <= len(inline):
            if len(current):
                current[-1].tail = (current[-1].tail or "") + part
            else:
                current.text = (current.text or "") + part
        elif part.startswith("</"):
            current = current if current is target else current.getparent()
        elif part.endswith("/>"):
            current.append(copy.deepcopy(inline[number - 1]))
            current[-1].tail = None
        else:
            current = etree.SubElement(current, inline[number - 1].tag, inline[number - 1].attrib)
