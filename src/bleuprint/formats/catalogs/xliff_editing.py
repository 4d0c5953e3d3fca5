"""The changes that are made in an XLIFF tree: targets, their states, notes, and units from a template."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from bleuprint.formats.catalogs.entries import MatchUsed
from bleuprint.formats.catalogs.xliff import MEMOQ_STATUS, SegmentPair, inherited, segments_in
from bleuprint.formats.catalogs.xml_editing import insert_after, insert_before, new_element, remove
from bleuprint.formats.inline import MARKER, Segment
from bleuprint.formats.safe_xml import FORBIDDEN, children, local_name

_AUTHOR = "bleuprint"
_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"


def unit_of(pair: SegmentPair) -> Any:
    return pair.unit.getparent() if _is_version_2(pair) else pair.unit


def segment_name(pair: SegmentPair) -> str:
    name = pair.mid
    if _is_version_2(pair) and len(siblings := children(unit_of(pair), "segment")) > 1:
        name = pair.unit.get("id") or str(siblings.index(pair.unit) + 1)
    return f"segment {name}" if name else ""


def target_of(pair: SegmentPair) -> Any:
    """The element for a pair's translation. A segmented target repeats all that lies between the segments."""
    if not children(pair.unit, "target"):
        insert_after(_last_side(pair.unit), new_element(pair.unit, "target"))
    target = children(pair.unit, "target")[0]
    if pair.mid is None:
        return target
    if pair.mid not in (existing := segments_in(target)):
        frame = copy.deepcopy(children(pair.unit, "seg-source")[0])
        for mid, mark in segments_in(frame).items():
            mark.text, mark[:] = (existing[mid].text, list(existing[mid])) if mid in existing else (None, [])
        target.text, target[:] = frame.text, list(frame)
    return segments_in(target)[pair.mid]


def keep_previous_version(path: Path, pair: SegmentPair) -> None:
    """A unit that asks for a new translation may still hold a person's old one."""
    if Segment(path, pair.target).words not in ("", Segment(path, pair.source).words):
        previous: Any = copy.deepcopy(pair.target)
        previous.attrib.clear()
        previous.tail = None
        holder = new_element(pair.unit, "alt-trans", alttranstype="previous-version")
        insert_after(_last_side(pair.unit), holder).append(previous)


def mark_for_review(pair: SegmentPair, match: MatchUsed | None) -> None:
    if _is_version_2(pair):
        pair.unit.attrib.update({"state": "initial", "subState": f"{_AUTHOR}:needs-review"})
        return
    qualifier, origin = "mt-suggestion", {"origin": "mt"}
    if match and match.is_reused:
        qualifier = "exact-match" if match.similarity == 1 else "fuzzy-match"
        origin = {"origin": "tm", "percent": _percent(match)}
    marks = {"state": "needs-review-translation", "state-qualifier": qualifier}
    children(pair.unit, "target")[0].attrib.update(marks)
    if pair.unit.get("approved"):
        pair.unit.set("approved", "no")
    if pair.memoq_status:
        pair.unit.set(MEMOQ_STATUS, "PreTranslated")
    if pair.trados is not None:
        pair.trados.attrib.pop("percent", None)
        pair.trados.attrib.update({"conf": "Draft", **origin, "origin-system": _AUTHOR})


def write_match(pair: SegmentPair, match: MatchUsed | None) -> None:
    """As an `<alt-trans>`, or in XLIFF 2's module for translation candidates. It replaces our earlier one."""
    unit = unit_of(pair)
    place = {"mid": pair.mid} if pair.mid else {}
    if _is_version_2(pair):
        if match and not pair.unit.get("id"):
            pair.unit.set("id", f"{_AUTHOR}-{unit.index(pair.unit)}")
        place = {"ref": f"#{pair.unit.get('id')}"}
    for earlier in list(unit.iter("{*}alt-trans", f"{{{_MATCHES}}}match")):
        if earlier.get("origin") == _AUTHOR and place.items() <= set(earlier.items()):
            remove(earlier)
    holder = unit.find(f"{{{_MATCHES}}}matches")
    if match is None:
        if holder is not None and not len(holder):
            remove(holder)
        return
    if _is_version_2(pair):
        if holder is None:
            holder = insert_before(unit[0], etree.Element(f"{{{_MATCHES}}}matches", nsmap={"mtc": _MATCHES}))
        element = _append(
            holder, new_element(holder, "match", similarity=_percent(match), origin=_AUTHOR, **place)
        )
    else:
        element = new_element(
            unit, "alt-trans", **{"match-quality": _percent(match)}, origin=_AUTHOR, **place
        )
        insert_after([_last_side(unit), *children(unit, "note")][-1], element)
    for name, text in (("source", match.source), ("target", match.target)):
        element.append(new_element(unit, name))
        element[-1].text = FORBIDDEN.sub(" ", MARKER.sub("", text))


def _percent(match: MatchUsed) -> str:
    return str(int(100 * match.similarity))


def mark_approved(pair: SegmentPair) -> None:
    if _is_version_2(pair):
        pair.unit.set("state", "translated")
        pair.unit.attrib.pop("subState", None)
        return
    if pair.trados is not None:
        pair.trados.set("conf", "Translated")
    # The state is the whole unit's, so it waits for the last of its drafts.
    if not any(note.get("from") == _AUTHOR for note in children(pair.unit, "note")):
        children(pair.unit, "target")[0].set("state", "translated")
        if pair.memoq_status:
            pair.unit.set(MEMOQ_STATUS, "ManuallyConfirmed")


def notes_of(pair: SegmentPair) -> dict[Any, str]:
    """Our own, by their elements."""
    notes = [
        note for note in unit_of(pair).iter("{*}note") if _AUTHOR in (note.get("from"), note.get("category"))
    ]
    prefix = _note_prefix(pair) if notes else ""
    return {
        note: note.text.removeprefix(prefix) for note in notes if note.text and note.text.startswith(prefix)
    }


def write_notes(pair: SegmentPair, notes: Sequence[str]) -> None:
    """They replace our earlier ones. XLIFF 2 keeps them in `<notes>`, which must not be empty."""
    unit = unit_of(pair)
    for note in notes_of(pair):
        remove(note)
    for text in notes:
        note = new_element(unit, "note", **{"category" if _is_version_2(pair) else "from": _AUTHOR})
        note.text = _note_prefix(pair) + FORBIDDEN.sub(" ", text)
        if not _is_version_2(pair):
            insert_after([_last_side(unit), *children(unit, "note")][-1], note)
            continue
        if not children(unit, "notes"):
            first = next(
                child for child in unit if local_name(child) in ("originaldata", "segment", "ignorable")
            )
            insert_before(first, new_element(unit, "notes"))
        _append(children(unit, "notes")[0], note)
    for holder in children(unit, "notes"):
        if not len(holder):
            remove(holder)


def name_target_language(parts: Sequence[Any], tag: str) -> None:
    for part in parts:
        holder, name = _language_attribute(part)
        holder.set(name, holder.get(name) or tag)


def start_translation(parts: Sequence[Any]) -> None:
    """Make templates of `<file>`s whose targets only repeat their sources."""
    for part in parts:
        holder, name = _language_attribute(part)
        holder.set(name, "")
        _remove_targets(part)


def add_part(root: Any, origin: Any, target_lang: str | None) -> Any:
    """An empty `<file>` like the template's `origin`."""
    part = _append(root, new_element(root, "file", **origin.attrib))
    if children(origin, "body"):
        part.append(new_element(root, "body"))
        part.set("target-language", target_lang or "")
    return part


def add_unit(part: Any, origin: Any, with_target: bool) -> Any:
    unit = copy.deepcopy(origin)
    unit.tail = None
    if not with_target:
        _remove_targets(unit)
    for name in ("translate", "maxwidth", "size-unit"):  # its group stays behind
        if value := inherited(origin, name):
            unit.set(name, value)
    return _append((children(part, "body") or [part])[0], unit)


def _remove_targets(element: Any) -> None:
    for holder in list(element.iter("{*}trans-unit", "{*}segment")):
        for name in ("approved", "state", "subState"):
            holder.attrib.pop(name, None)
        for target in children(holder, "target"):
            remove(target)


def _append(holder: Any, element: Any) -> Any:
    if (last := next(reversed(holder), None)) is not None:
        return insert_after(last, element)
    holder.append(element)
    return element


def _language_attribute(part: Any) -> tuple[Any, str]:
    root = part.getparent()
    return (root, "trgLang") if root.get("version", "").startswith("2") else (part, "target-language")


def _is_version_2(pair: SegmentPair) -> bool:
    return local_name(pair.unit) == "segment"


def _note_prefix(pair: SegmentPair) -> str:
    name = segment_name(pair)
    return f"{name}: " if name else ""


def _last_side(unit: Any) -> Any:
    return [child for child in unit if local_name(child) in ("source", "seg-source", "target")][-1]
