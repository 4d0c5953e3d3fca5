"""TMX translation memories, versions 1.1 to 1.4b."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.data.direction import choose_languages
from bleuprint.data.examples import Example, ReadOptions, ReadReport
from bleuprint.data.formats.markup import FORBIDDEN, attribute, children, elements, local_name, text_of
from bleuprint.data.io.lines import DataFile
from bleuprint.text.languages import matching

_NATIVE_CODE = {"bpt", "ept", "it", "ph", "ut"}
_UNITS_SEARCHED_FOR_LANGUAGES = 2000
_REVIEW = {"type": "x-needs-review"}
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    declared: list[str] = []

    def units() -> Iterator[dict[str, str]]:
        for element in elements(file, report, {"header", "tu"}):
            if local_name(element) == "header":
                declared.append(attribute(element, "srclang") or "")
            elif any(note.get("type") == _REVIEW["type"] for note in children(element, "prop")):
                report.left_out["marked for review"] += 1
            else:
                yield {
                    _language(variant): _segment(file.path, variant) for variant in children(element, "tuv")
                }

    rest = units()
    top = list(islice(rest, _UNITS_SEARCHED_FOR_LANGUAGES))
    if not top:
        return
    found = list(dict.fromkeys(language for unit in top for language in unit))
    first = matching(declared[0], found)[:1] if declared else []
    ordered = first + [language for language in found if language not in first]
    source, target = choose_languages(file.path, ordered, report, ordered=bool(first))
    for unit in chain(top, rest):
        yield Example(unit.get(source, ""), (unit.get(target, ""),))


def _language(variant: Any) -> str:
    return (attribute(variant, "lang") or "").lower().replace("_", "-")


def _segment(path: Path, variant: Any) -> str:
    return "".join(text_of(path, segment, _NATIVE_CODE) for segment in children(variant, "seg"))


def write(path: Path, pairs: Iterable[tuple[str, str]], languages: tuple[str, str], version: str) -> None:
    """TMX 1.4b. Each unit is marked as a machine's, so that it is never trained on."""
    header = {
        "creationtool": "bleuprint",
        "creationtoolversion": version,
        "segtype": "sentence",
        "o-tmf": "bleuprint",
    }
    header |= {"adminlang": "en", "srclang": languages[0].replace("_", "-"), "datatype": "plaintext"}
    with path.open("wb") as file, etree.xmlfile(file, encoding="UTF-8") as document:
        document.write_declaration()
        with document.element("tmx", version="1.4"):
            document.write("\n", etree.Element("header", header), "\n")
            with document.element("body"):
                for pair in pairs:
                    unit = etree.Element("tu", creationid="MT!")
                    etree.SubElement(unit, "prop", _REVIEW).text = "machine translation"
                    for language, text in zip(languages, pair, strict=True):
                        variant = etree.SubElement(unit, "tuv", {_XML_LANG: language.replace("_", "-")})
                        etree.SubElement(variant, "seg").text = FORBIDDEN.sub(" ", text)
                    document.write("\n", unit)
