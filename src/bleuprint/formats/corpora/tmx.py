"""TMX translation memories, versions 1.1 to 1.4b."""

import copy
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.formats.direction import choose_languages, fitting
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, SourceText, parse_date, source_of
from bleuprint.formats.inline import MARKER, Segment, texts_of
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.safe_xml import FORBIDDEN, attribute, children, elements, local_name
from bleuprint.languages.tags import differ_in_region, matching, standard_tag

_UNITS_SEARCHED_FOR_LANGUAGES = 2000
_MACHINE = "MT!"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# The types of a unit's properties
_REVIEW, _CONTEXT = "x-needs-review", "x-context"
_KEY, _PLURAL_COUNT, _LEARNT = "x-bleuprint-key", "x-bleuprint-plural-count", "x-bleuprint-learnt"


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    declared: list[str] = []

    def units() -> Iterator[Any]:
        for element in elements(file, report, {"header", "tu"}):
            if local_name(element) == "header":
                declared.append(attribute(element, "srclang") or "")
            elif _REVIEW in _properties(element):
                report.left_out["marked for review"] += 1
            else:
                yield element

    rest = units()
    top = list(map(copy.deepcopy, islice(rest, _UNITS_SEARCHED_FOR_LANGUAGES)))  # the parser frees its own
    if not top:
        return
    languages = _Languages({tuple(_variants(unit)): None for unit in top}, declared, options)
    first = matching(declared[0], languages.found)[:1] if declared else []
    ordered = list(dict.fromkeys(first + languages.found))
    sides = choose_languages(file.path, ordered, options, report, ordered=bool(first))
    if len(ordered) > 2:
        report.notice(f"{file.path}: read {sides[0]} to {sides[1]}, of {', '.join(ordered)}")
    for unit in chain(top, rest):
        variants = _variants(unit)
        source, target = (languages.variant(variants, side) for side in sides)
        if source is None or target is None:
            report.left_out["without both languages"] += 1
        elif _MACHINE in (_latest(variant, unit, "id") for variant in (source, target)):
            report.left_out["made by a machine"] += 1
        else:
            yield _example(file.path, unit, (source, target), options)


class _Languages:
    """Merged memories spell one language in several ways: `EN`, `en-US`, `en-GB`. Each goes by one of its tags.

    Tags stay apart if a unit has both, if their scripts differ, or if the user wants the target of one region.
    """

    def __init__(
        self, together: Collection[tuple[str, ...]], declared: list[str], options: ReadOptions
    ) -> None:
        self._together, self._options = together, options
        self._names: dict[str, str] = {}
        tags = list(dict.fromkeys(chain.from_iterable(together)))
        wanted = filter(None, (options.target_lang, options.source_lang, *declared))
        for tag in (*chain.from_iterable(fitting(language, tags) for language in wanted), *tags):
            self._name(tag)
        self.found = list(dict.fromkeys(map(self._name, tags)))

    def variant(self, variants: dict[str, Any], language: str) -> Any:
        if language in variants:
            return variants[language]
        return next((variant for tag, variant in variants.items() if self._name(tag) == language), None)

    def _name(self, tag: str) -> str:
        if tag not in self._names:
            self._names[tag] = next((name for name in self._names.values() if self._are_one(name, tag)), tag)
        return self._names[tag]

    def _are_one(self, name: str, tag: str) -> bool:
        wanted = self._options.target_lang
        if not (matching(name, [tag]) and matching(tag, [name])):
            return False
        if wanted and matching(wanted, [name]) and differ_in_region(wanted, tag):
            return False
        return not any(tag in tags and name in map(self._names.get, tags) for tags in self._together)


def _variants(unit: Any) -> dict[str, Any]:
    return {(attribute(tuv, "lang") or "").lower().replace("_", "-"): tuv for tuv in children(unit, "tuv")}


def _properties(element: Any) -> dict[str, str]:
    """The first of each type."""
    return {prop.get("type", "").lower(): prop.text or "" for prop in reversed(children(element, "prop"))}


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 20 and int(text) < 1 << 62 else None


def _learnt(value: str, texts: str) -> int | None:
    """When a pair of an exported memory was learnt. One that has been edited since is a new correction."""
    written, _, checksum = value.partition(" ")
    if (learnt := _number(written)) is None or checksum != _checksum(texts):
        return None
    return min(learnt, time.time_ns())


def _checksum(texts: str) -> str:
    letters = "".join(FORBIDDEN.sub("", MARKER.sub("", texts)).split())
    return f"{zlib.crc32(letters.encode()):x}"


def _latest(variant: Any, unit: Any, what: str) -> str | None:
    """The `id` or the `date` of the last change. What a person has edited is no longer a machine's."""
    values = (element.get(event + what) for event in ("change", "creation") for element in (variant, unit))
    return next(filter(None, values), None)


def _example(path: Path, unit: Any, variants: Sequence[Any], options: ReadOptions) -> Example:
    source, target = (Segment(path, next(iter(children(variant, "seg")), None)) for variant in variants)
    text, translation = texts_of(source, target, options.inline_tags)
    properties = _properties(variants[0]) | _properties(unit)
    described = SourceText(
        text,
        properties.get(_KEY, properties.get(_CONTEXT)),
        parse_date(_latest(variants[1], unit, "date")),
        is_key=_KEY in properties,
        plural_count=_number(properties.get(_PLURAL_COUNT)),
        learnt=_learnt(properties.get(_LEARNT, ""), source.words + target.words),
    )
    return Example(described, (translation,))


def write(path: Path, examples: Iterable[Example], languages: Sequence[str], by_machine: bool) -> None:
    """TMX 1.4b. Units `by_machine` are marked, so that they are never trained on."""
    tags = list(map(standard_tag, languages))
    header = {
        "creationtool": "bleuprint",
        "creationtoolversion": version("bleuprint"),
        "o-tmf": "bleuprint",
        "segtype": "sentence",
        "adminlang": "en",
        "srclang": tags[0],
        "datatype": "plaintext",
    }
    with path.open("wb") as file, etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write("\n", etree.Element("header", header), "\n")
            with xml.element("body"):
                for example in examples:
                    xml.write("\n", _unit(example, tags, by_machine))


def _unit(example: Example, languages: Sequence[str], by_machine: bool) -> Any:
    source, unit = source_of(example), etree.Element("tu")
    if source.date:
        unit.set("changedate", f"{source.date:%Y%m%dT%H%M%SZ}")
    properties = {
        _KEY if source.is_key else _CONTEXT: source.context,
        _PLURAL_COUNT: source.plural_count,
        _LEARNT: None
        if source.learnt is None
        else f"{source.learnt} {_checksum(source + example.targets[0])}",
    }
    if by_machine:
        unit.set("creationid", _MACHINE)
        properties[_REVIEW] = "machine translation"
    for kind, value in properties.items():
        if value is not None:
            etree.SubElement(unit, "prop", type=kind).text = FORBIDDEN.sub(" ", str(value))
    for language, text in zip(languages, (source, *example.targets), strict=True):
        etree.SubElement(unit, "tuv", {_XML_LANG: language}).append(_segment(text))
    return unit


def _segment(text: str) -> Any:
    segment = etree.Element("seg")
    segment.text, *rest = MARKER.split(FORBIDDEN.sub(" ", text))
    for closes, number, is_empty, after in zip(*(rest[start::4] for start in range(4)), strict=True):
        if closes:
            etree.SubElement(segment, "ept", i=number)
        elif is_empty:
            etree.SubElement(segment, "ph", x=number)
        else:
            etree.SubElement(segment, "bpt", i=number, x=number)
        segment[-1].tail = after
    return segment
