"""Filling in the untranslated segments of an XLIFF document."""

import copy
from collections.abc import Sequence
from typing import Any

from lxml import etree

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.catalog import Gap
from bleuprint.formats.catalogs.xliff import MEMOQ_STATUS, UNITS, Pair, languages_of, pairs_of, segments_in
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.inline import Segment
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.safe_xml import FORBIDDEN, children, elements, local_name
from bleuprint.languages.tags import matching, standard_tag

_AUTHOR = "bleuprint"


class XliffCatalog:
    def __init__(self, file: DataFile, report: ReadReport) -> None:
        found = list(elements(file, report, UNITS | {"xliff"}, keep=True))
        if not found or local_name(found[-1]) != "xliff":
            raise InputError(file.path, "this is not an XLIFF document")
        *units, self._root = found
        self._path, self._report = file.path, report
        self._untranslated = [
            pair for unit in units for pair in pairs_of(file.path, unit) if self._is_gap(pair)
        ]
        self._pairs: dict[Gap, Pair] = {}
        first = [pair.unit for pair in self._untranslated[:1]] or units
        self.languages = languages_of(first[0]) if first else (None, None)

    def find_gaps(self, target_lang: str | None) -> list[Gap]:
        """Of `<file>`s in several languages, those in the target language are filled."""
        by_languages = [(languages_of(pair.unit), pair) for pair in self._untranslated]
        directions = list(dict.fromkeys(languages for languages, _ in by_languages))
        targets = matching(target_lang or "", [target for _, target in directions if target])
        fitting = [languages for languages in directions if languages[1] in (*targets, None)] or directions[
            :1
        ]
        chosen = [languages for languages in fitting if matching(languages[0] or "", [fitting[0][0] or ""])]
        self._pairs = {self._gap(pair): pair for languages, pair in by_languages if languages in chosen}
        if others := [
            f"{source} to {target}" for source, target in directions if (source, target) not in chosen
        ]:
            count = len(by_languages) - len(self._pairs)
            self._report.warn(
                f"{self._path}: {count:,} segments for {', '.join(others)} were left as they are"
            )
        if target_lang:
            self._name_target(standard_tag(target_lang))
        return list(self._pairs)

    def fill(self, gap: Gap, texts: Sequence[str], notes: Sequence[str] = ()) -> bool:
        pair = self._pairs[gap]
        source = Segment(self._path, pair.source)
        if texts and not source.fits(texts[0]):
            texts, notes = (), [*notes, "left empty: the translation lost, repeated or crossed inline tags"]
        if texts:
            source.rebuild(_target_of(pair), texts[0])
            _mark_for_review(pair)
        _write_notes(pair, notes)
        return bool(texts)

    def write(self) -> bytes:
        document: bytes = etree.tostring(self._root.getroottree(), encoding="UTF-8", xml_declaration=True)
        return document + b"\n"

    def _is_gap(self, pair: Pair) -> bool:
        source, target = (Segment(self._path, side).words for side in (pair.source, pair.target))
        if not source or not pair.is_translatable or pair.is_locked:
            return False
        # Extraction tools copy the source into a target that they mark as new.
        is_new = pair.state in ("new", "needs-translation") or pair.memoq_status == "NotStarted"
        return not target or (
            target == source and (is_new if pair.trados is None else not pair.trados.get("conf"))
        )

    def _gap(self, pair: Pair) -> Gap:
        place = ", ".join(
            filter(None, [f"unit {_unit_of(pair).get('id', 'without an id')}", _segment_name(pair)])
        )
        return Gap((Segment(self._path, pair.source).text,), place, pair.source.sourceline, pair.context)

    def _name_target(self, tag: str) -> None:
        if self._root.get("version", "").startswith("2"):
            self._root.set("trgLang", self._root.get("trgLang") or tag)
            return
        for pair in self._pairs.values():
            for file in pair.unit.iterancestors("{*}file"):
                file.set("target-language", file.get("target-language") or tag)


def _unit_of(pair: Pair) -> Any:
    return pair.unit.getparent() if local_name(pair.unit) == "segment" else pair.unit


def _segment_name(pair: Pair) -> str:
    siblings = children(_unit_of(pair), "segment")
    name = pair.unit.get("id") or siblings.index(pair.unit) + 1 if len(siblings) > 1 else pair.mid
    return f"segment {name}" if name else ""


def _element_after(previous: Any, name: str) -> Any:
    """A new element in the same namespace, indented as `previous` is."""
    element, before = (
        etree.Element(etree.QName(etree.QName(previous).namespace, name)),
        previous.getprevious(),
    )
    element.tail, previous.tail = previous.tail, previous.getparent().text if before is None else before.tail
    previous.addnext(element)
    return element


def _last_side(unit: Any) -> Any:
    return [child for child in unit if local_name(child) in ("source", "seg-source", "target")][-1]


def _target_of(pair: Pair) -> Any:
    """The element for a pair's translation. A segmented target repeats all that lies between the segments."""
    if not children(pair.unit, "target"):
        _element_after(_last_side(pair.unit), "target")
    target = children(pair.unit, "target")[0]
    if pair.mid is None:
        return target
    if pair.mid not in (existing := segments_in(target)):
        frame = copy.deepcopy(children(pair.unit, "seg-source")[0])
        for mid, mark in segments_in(frame).items():
            mark.text, mark[:] = (existing[mid].text, list(existing[mid])) if mid in existing else (None, [])
        target.text, target[:] = frame.text, list(frame)
    return segments_in(target)[pair.mid]


def _mark_for_review(pair: Pair) -> None:
    if local_name(pair.unit) == "segment":
        pair.unit.attrib.update({"state": "initial", "subState": f"{_AUTHOR}:needs-review"})
        return
    marks = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
    children(pair.unit, "target")[0].attrib.update(marks)
    if pair.unit.get("approved"):
        pair.unit.set("approved", "no")
    if pair.memoq_status:
        pair.unit.set(MEMOQ_STATUS, "PreTranslated")
    if pair.trados is not None:
        pair.trados.attrib.update({"conf": "Draft", "origin": "mt", "origin-system": _AUTHOR})


def _write_notes(pair: Pair, notes: Sequence[str]) -> None:
    """They replace those of an earlier run. XLIFF 2 keeps them in `<notes>`, which must not be empty."""
    unit, is_modern = _unit_of(pair), local_name(pair.unit) == "segment"
    author, prefix = "category" if is_modern else "from", _segment_name(pair) and f"{_segment_name(pair)}: "
    for note in list(unit.iter("{*}note")):
        if note.get(author) == _AUTHOR and (note.text or "").startswith(prefix):
            if (previous := note.getprevious()) is not None:
                previous.tail = note.tail
            note.getparent().remove(note)
    if is_modern and notes and not children(unit, "notes"):
        first = next(child for child in unit if local_name(child) in ("originaldata", "segment", "ignorable"))
        first.addprevious(etree.Element(etree.QName(etree.QName(unit).namespace, "notes")))
    for text in notes:
        if is_modern:
            note = etree.SubElement(
                children(unit, "notes")[0], etree.QName(etree.QName(unit).namespace, "note")
            )
        else:
            note = _element_after([_last_side(unit), *children(unit, "note")][-1], "note")
        note.set(author, _AUTHOR)
        note.text = prefix + FORBIDDEN.sub(" ", text)
    for holder in children(unit, "notes"):
        if not len(holder):
            unit.remove(holder)
