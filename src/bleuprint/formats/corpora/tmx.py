"""TMX translation memories, versions 1.1 to 1.4b."""

import copy
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.formats.direction import choose_languages, fitting
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, SourceText, parse_date
from bleuprint.formats.inline import Segment
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.safe_xml import FORBIDDEN, attribute, children, elements, local_name, text_of
from bleuprint.languages.tags import differ_in_region, matching, standard_tag

_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}
_UNITS_SEARCHED_FOR_LANGUAGES = 2000
_REVIEW = {"type": "x-needs-review"}
_MACHINE = "MT!"
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    declared: list[str] = []

    def units() -> Iterator[Any]:
        for element in elements(file, report, {"header", "tu"}):
            if local_name(element) == "header":
                declared.append(attribute(element, "srclang") or "")
            elif _property(element, _REVIEW["type"]) is not None:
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
        elif not options.inline_tags:
            yield Example(_untagged(file.path, source, options), (_untagged(file.path, target, options),))
        elif _MACHINE in (_latest(variant, unit, "id") for variant in (source, target)):
            report.left_out["made by a machine"] += 1
        else:
            yield _example(file.path, unit, source, target)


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
        if not self._options.inline_tags or not (matching(name, [tag]) and matching(tag, [name])):
            return False
        if wanted and matching(wanted, [name]) and differ_in_region(wanted, tag):
            return False
        return not any(tag in tags and name in map(self._names.get, tags) for tags in self._together)


def _variants(unit: Any) -> dict[str, Any]:
    return {(attribute(tuv, "lang") or "").lower().replace("_", "-"): tuv for tuv in children(unit, "tuv")}


def _property(element: Any, kind: str) -> str | None:
    return next(
        (prop.text or "" for prop in children(element, "prop") if prop.get("type", "").lower() == kind), None
    )


def _latest(variant: Any, unit: Any, what: str) -> str | None:
    """The `id` or the `date` of the last change. What a person has edited is no longer a machine's."""
    values = (element.get(event + what) for event in ("change", "creation") for element in (variant, unit))
    return next(filter(None, values), None)


def _example(path: Path, unit: Any, *variants: Any) -> Example:
    source, target = (Segment(path, next(iter(children(variant, "seg")), None)) for variant in variants)
    if not (source.words and target.words):
        return Example("", ())
    context = _property(unit, "x-context") or _property(variants[0], "x-context")
    date = parse_date(_latest(variants[1], unit, "date"))
    return Example(SourceText(source.text, context, date), (target.text_beside(source),))


def _untagged(path: Path, variant: Any, options: ReadOptions) -> str:
    segments = children(variant, "seg")
    return "".join(
        Segment(path, seg).words if options.scoring else text_of(path, seg, _NATIVE_CODE) for seg in segments
    )


def write(path: Path, pairs: Iterable[tuple[str, str]], languages: tuple[str, str], version: str) -> None:
    """TMX 1.4b. Each unit is marked as a machine's, so that it is never trained on."""
    header = {
        "creationtool": "bleuprint",
        "creationtoolversion": version,
        "segtype": "sentence",
        "o-tmf": "bleuprint",
    }
    header |= {"adminlang": "en", "srclang": standard_tag(languages[0]), "datatype": "plaintext"}
    with path.open("wb") as file, etree.xmlfile(file, encoding="UTF-8") as document:
        document.write_declaration()
        with document.element("tmx", version="1.4"):
            document.write("\n", etree.Element("header", header), "\n")
            with document.element("body"):
                for pair in pairs:
                    unit = etree.Element("tu", creationid=_MACHINE)
                    etree.SubElement(unit, "prop", _REVIEW).text = "machine translation"
                    for language, text in zip(languages, pair, strict=True):
                        variant = etree.SubElement(unit, "tuv", {_XML_LANG: standard_tag(language)})
                        etree.SubElement(variant, "seg").text = FORBIDDEN.sub(" ", text)
                    document.write("\n", unit)
