"""An XLIFF document as a catalog. Only the units that are edited change in the file."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.catalogs import xliff_editing as editing
from bleuprint.formats.catalogs.entries import Catalog, CatalogFiles, Edit, Entry, Form, State, unique_keys
from bleuprint.formats.catalogs.xliff import SegmentPair, inherited, languages_of, pairs_of
from bleuprint.formats.catalogs.xml_editing import XmlDocument
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.inline import Segment
from bleuprint.formats.safe_xml import children
from bleuprint.languages.tags import language_of, matching, standard_tag


class XliffCatalog(Catalog):
    is_bilingual = True
    keeps_notes = True
    marks_review = True

    def __init__(self, files: CatalogFiles, report: ReadReport) -> None:
        super().__init__(files, report)
        self._path = (files.target or files.source).path
        self._document = XmlDocument(files.target or files.source, report, "xliff")
        self._parts = self._parts_to_fill()
        self._new_units: set[Any] = set()
        if files.target is None and self._is_in_source_language():
            self._document.begin_editing()
            editing.start_translation(self._parts)
        self.languages = languages_of(self._parts[0]) if self._parts else (None, None)
        self._pairs: dict[str, SegmentPair] = {}
        self._sources: dict[str, Any] = {}
        """By key, the element that has the present source: the template's, where that differs."""
        template = None if files.target is None else self._merge(XmlDocument(files.source, report, "xliff"))
        self.entries = [
            entry
            for key, unit in self._keyed_units(self._parts).items()
            for entry in self._entries_of(key, unit, template)
        ]

    @property
    def target_languages(self) -> Sequence[str]:
        targets = (languages_of(part)[1] for part in children(self._document.root, "file"))
        return list(dict.fromkeys(filter(None, targets)))

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        if targets[0] == entry.targets[0] or Segment(self._path, self._sources[entry.key]).fits(targets[0]):
            return None
        return "the translation lost, repeated or crossed inline tags"

    def write(self, edits: Mapping[str, Edit]) -> bytes:
        self._document.begin_editing()
        if self.files.target_lang:
            editing.name_target_language(self._parts, standard_tag(self.files.target_lang))
        for entry in self.entries:
            if (edit := edits.get(entry.key)) is None:
                continue
            pair, source = self._pairs[entry.key], self._sources[entry.key]
            editing.write_notes(pair, edit.notes)
            if not edit.targets:
                continue
            if source is not pair.source:
                pair.source.text, pair.source[:] = source.text, copy.deepcopy(list(source))
            if edit.targets != entry.targets:
                if entry.state is State.MISSING:
                    editing.keep_previous_version(self._path, pair)
                Segment(self._path, pair.source).rebuild(editing.target_of(pair), edit.targets[0])
            if edit.approves:
                editing.mark_approved(pair)
            else:
                editing.mark_for_review(pair, edit.match)
            editing.write_match(pair, edit.match)
        return self._document.encoded()

    def _parts_to_fill(self) -> list[Any]:
        """The `<file>`s in the target language, or else in the first one's."""
        parts = children(self._document.root, "file")
        directions = list(dict.fromkeys(map(languages_of, parts)))
        targets = matching(self.files.target_lang or "", self.target_languages)
        fitting = [languages for languages in directions if languages[1] in (*targets, None)] or directions[
            :1
        ]
        chosen = [
            pair for pair in fitting if pair == fitting[0] or matching(pair[0] or "", [fitting[0][0] or ""])
        ]
        others = [f"{source} to {target}" for source, target in directions if (source, target) not in chosen]
        if others and self.files.target_lang:
            self.report.warn(f"{self._path}: the parts for {', '.join(others)} were left as they are")
        return [part for part in parts if languages_of(part) in chosen]

    def _is_in_source_language(self) -> bool:
        """Whether it is a template as Symfony has them, from English into English, and another language is wanted."""
        tags = [tag for part in self._parts for tag in languages_of(part)]
        is_one_language = len(set(tags)) == 1 and tags[0] is not None
        return is_one_language and language_of(self.files.target_lang or "") not in (
            language_of(tags[0] or ""),
            None,
        )

    def _keyed_units(self, parts: Sequence[Any]) -> dict[str, Any]:
        units = [(part, unit) for part in parts for unit in part.iter("{*}trans-unit", "{*}unit")]
        keys = (f"{_name_of(part)}: {unit.get('id', '')}" for part, unit in units)
        return dict(zip(unique_keys(keys), (unit for _, unit in units), strict=True))

    def _merge(self, template: XmlDocument) -> dict[str, Any]:
        """Add the units that only the template has. Returns all of the template's by key."""
        root, wanted = self._document.root, children(template.root, "file")
        if template.root.get("version", "1")[:1] != root.get("version", "1")[:1]:
            raise InputError(self._path, f"this is another version of XLIFF than {self.files.source.path}")
        if len(wanted) == len(self._parts) == 1:  # tools differ in what they call the only part
            wanted[0].set("original", _name_of(self._parts[0]))
        units, present = self._keyed_units(wanted), self._keyed_units(self._parts)
        parts = {_name_of(part): part for part in self._parts}
        for key, unit in units.items():
            if key in present:
                continue
            self._document.begin_editing()
            origin = next(unit.iterancestors("{*}file"))
            name = _name_of(origin)
            if name not in parts:
                parts[name] = editing.add_part(root, origin, self.languages[1])
                self._parts.append(parts[name])
            with_target = self.languages[1] is not None and languages_of(unit)[1] == self.languages[1]
            self._new_units.add(editing.add_unit(parts[name], unit, with_target))
        return units

    def _entries_of(self, key: str, unit: Any, template: Mapping[str, Any] | None) -> Iterator[Entry]:
        pairs = self._pairs_in(unit)
        wanted = unit if template is None else template.get(key)
        has_changed = (
            wanted is not None and wanted is not unit and self._text_of(wanted) != self._text_of(unit)
        )
        new_pairs = self._pairs_in(wanted) if has_changed else []
        for number, pair in enumerate(pairs, start=1):
            pair_key = key if len(pairs) == 1 else f"{key}, segment {number}"
            self._pairs[pair_key] = pair
            self._sources[pair_key] = (
                new_pairs[0].source if len(pairs) == len(new_pairs) == 1 else pair.source
            )
            entry = self._entry(pair_key, pair)
            if template is None:
                yield entry
            elif wanted is None:
                if any(entry.targets):
                    yield replace(entry, state=State.ORPHANED, source_line=None)
            else:
                line = None if unit in self._new_units else entry.line
                state = State.STALE if has_changed and (any(entry.targets) or len(pairs) > 1) else entry.state
                yield replace(entry, state=state, line=line, source_line=wanted.sourceline)

    def _entry(self, key: str, pair: SegmentPair) -> Entry:
        source, target = Segment(self._path, pair.source), Segment(self._path, pair.target)
        state = pair.state(source, target)
        translation = target.text_beside(source) if target.words and state is not State.MISSING else ""
        if state is State.MISSING and pair.is_locked:
            state = State.UNTRANSLATABLE
        if self._sources[key] is not pair.source:
            source = Segment(self._path, self._sources[key])
        width = inherited(pair.unit, "maxwidth") or ""
        limit = int(width) if width.isdecimal() and inherited(pair.unit, "size-unit") == "char" else None
        line = pair.source.sourceline
        names = [f"unit {editing.unit_of(pair).get('id', 'without an id')}", editing.segment_name(pair)]
        label = ", ".join(filter(None, names))
        notes = () if state is State.APPROVED else tuple(editing.notes_of(pair).values())
        return Entry(
            key, (Form(source.text, translation),), state, pair.context, line, line, limit, label, notes
        )

    def _pairs_in(self, unit: Any) -> list[SegmentPair]:
        return [
            pair for holder in children(unit, "segment") or [unit] for pair in pairs_of(self._path, holder)
        ]

    def _text_of(self, unit: Any) -> str:
        """Its whole source, however a tool has cut it into segments."""
        holders = children(unit, "segment") or [unit]
        texts = (
            Segment(self._path, source).text for holder in holders for source in children(holder, "source")
        )
        return " ".join(" ".join(texts).split())


def _name_of(part: Any) -> str:
    return str(part.get("original") or part.get("id") or "")
