"""Reading XML as a stream, with no DTD, no entities of its own, and limits on what it may ask for."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from html.entities import html5
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.errors import InputError
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import DataFile

FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
"""Characters that XML 1.0 cannot hold."""

_BLOCK = 1 << 18
_FORBIDDEN_OR_REFERRED = re.compile(
    FORBIDDEN.pattern + r"|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));", re.IGNORECASE
)
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")


@lru_cache(maxsize=1024)
def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def local_name(element: Any) -> str:
    return _local(element.tag) if isinstance(element.tag, str) else ""


def attribute(element: Any, name: str) -> str | None:
    """By its lower-case name, in whatever namespace."""
    for key, value in element.items():
        if _local(key) == name:
            return str(value)
    return None


def children(element: Any, name: str) -> list[Any]:
    return [child for child in element if local_name(child) == name]


def elements(file: DataFile, report: ReadReport, names: Collection[str], keep: bool = False) -> Iterator[Any]:
    """Each element with one of `names`, once it is whole. Unless told to `keep` it, it is then freed."""
    parser = etree.XMLPullParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        huge_tree=False,  # so at most 256 levels, and 10 MB in a text node
        strip_cdata=False,
        encoding="utf-8",
    )
    checked = False
    try:
        for block in _blocks(file, report):
            parser.feed(block.encode())
            for _, element in parser.read_events():
                if not checked:
                    _refuse_entities(file.path, element)
                    checked = True
                if local_name(element) in names:
                    yield element
                    while (
                        not keep
                        and (earlier := element.getprevious()) is not None
                        and element.getparent() is not None
                    ):
                        element.getparent().remove(earlier)
                    if not keep:
                        element.clear(keep_tail=True)
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$|,? (use|try) XML_PARSE_HUGE.*", "", error.msg.strip())
        raise InputError(file.path, f"this is not valid XML: {cause}", error.lineno or None) from None


def text_of(path: Path, element: Any) -> str:
    """The text in and between inline tags."""
    parts = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            parts.append(entity_text(path, child))
        elif local_name(child):
            parts.append(text_of(path, child))
        parts.append(child.tail or "")
    return "".join(parts)


def entity_text(path: Path, entity: Any) -> str:
    """HTML's entities are known without a DTD."""
    if f"{entity.name};" not in html5:
        raise InputError(
            path, f"the entity {entity.text} is not defined; DTDs are never loaded", entity.sourceline
        )
    return html5[f"{entity.name};"]


def _refuse_entities(path: Path, element: Any) -> None:
    declarations = element.getroottree().docinfo.internalDTD
    if declarations is not None and (entity := next(declarations.iterentities(), None)) is not None:
        raise InputError(
            path, f"it declares the entity {entity.name}, and such entities are never expanded", 1
        )


def _blocks(file: DataFile, report: ReadReport) -> Iterator[str]:
    """The text without what XML forbids, which lxml cannot pass over. chardet has read the declaration."""
    line, dropped, first_dropped = 1, 0, 0
    with file.open(report) as stream:
        block = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), stream.read(_BLOCK))
        while block:
            if "&" in block[-12:]:  # do not part a character reference
                block += stream.read(12)
            file.check_decoded(block, line)
            if fault := _FORBIDDEN_OR_REFERRED.search(block):
                first_dropped = first_dropped or line + block.count("\n", 0, fault.start())
                block, count = _FORBIDDEN_OR_REFERRED.subn(" ", block)
                dropped += count
            line += block.count("\n")
            yield block
            block = stream.read(_BLOCK)
    if dropped:
        report.warn(
            f"{file.path}:{first_dropped}: a control character that XML forbids was read as a space ({dropped:,} in all)"
        )
