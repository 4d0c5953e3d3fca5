"""The files of the WMT and IWSLT campaigns: SGM, their XML, and IWSLT's `train.tags`."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.formats.direction import choose_languages
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.safe_xml import attribute, children, elements, local_name, text_of

_SEGMENT_EDGE = re.compile(r"(<seg\b[^<>]*>|</seg\s*>)", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-f]{1,6});", re.IGNORECASE)
_ABOUT_A_TALK = re.compile(
    r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)\b", re.IGNORECASE
)


def segments(path: Path, lines: Iterable[str]) -> Iterator[str]:
    """One side's `<seg>` texts. SGM files hold a bare `&` and `<`, so no XML parser reads them."""
    parts: list[str] | None = None
    opened = 0
    for number, line in enumerate(lines, start=1):
        for index, part in enumerate(_SEGMENT_EDGE.split(line + "\n")):
            if index % 2 == 0:
                if parts is not None:
                    parts.append(part)
            elif part.endswith("/>"):
                yield ""
            elif part.startswith("</") != (parts is not None):
                raise InputError(
                    path, "a <seg> and its </seg> do not pair up", number if parts is None else opened
                )
            elif parts is None:
                parts, opened = [], number
            else:
                yield _ENTITY.sub(lambda entity: html.unescape(entity[0]), "".join(parts)).strip()
                parts = None
    if parts is not None:
        raise InputError(path, "this <seg> is never closed; the file may be cut short", opened)


def transcript(path: Path, lines: Iterable[str]) -> Iterator[str]:
    """The lines of a `train.tags` file that were spoken."""
    return (line for line in lines if not _ABOUT_A_TALK.match(line))


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    """WMT's XML since 2021, where a document holds its source and all its references."""
    for document in elements(file, report, {"doc"}):
        sides: dict[str, list[dict[str | None, str]]] = {}
        for side in children(document, "src") + children(document, "ref"):
            texts = {
                attribute(segment, "id"): text_of(file.path, segment)
                for segment in side.iter()
                if local_name(segment) == "seg"
            }
            sides.setdefault(attribute(side, "lang") or local_name(side), []).append(texts)
        if len(sides) < 2:
            report.left_out["with a blank side"] += sum(len(versions[0]) for versions in sides.values())
            continue
        source, target = choose_languages(file.path, list(sides), options, report, ordered=True)
        for key, text in sides[source][0].items():
            yield Example(text, tuple(texts.get(key, "") for texts in sides[target]))
