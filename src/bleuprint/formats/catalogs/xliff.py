"""XLIFF 1.2 and 2.0 as CAT tools write them, Trados and memoQ among them: segments, and which to trust."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from bleuprint.formats.catalogs.entries import State
from bleuprint.formats.catalogs.pairs import LEFT_OUT
from bleuprint.formats.direction import OtherRegionError, is_flipped
from bleuprint.formats.examples import Example, NotThereError, ReadOptions, ReadReport, SourceText, parse_date
from bleuprint.formats.inline import Segment, texts_of
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.safe_xml import attribute, children, elements, local_name

UNITS = {"trans-unit", "segment"}

_UNFINISHED_STATES = ("new", "needs-", "initial")
_FINISHED_STATES = ("translated", "reviewed", "final", "signed-off")
_DOUBTFUL_QUALIFIERS = ("mt-suggestion", "leveraged-mt", "fuzzy-match", "tm-suggestion", "rejected-")
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
_MEMOQ_UNCONFIRMED = {"NotStarted", "PartiallyEdited", "Edited", "Rejected"}
_MEMOQ_UNCONFIRMED |= {"PreTranslated", "MachineTranslated", "AssembledFromFragments"}
MEMOQ_STATUS = "{MQXliff}status"


@dataclass
class SegmentPair:
    """A unit, or one segment of a segmented unit."""

    unit: Any
    source: Any
    target: Any | None
    mid: str | None = None
    trados: Any | None = None
    """The segment's `sdl:seg`."""

    @property
    def stated(self) -> str:
        """XLIFF's own `state`."""
        return self._of_target("state")

    @property
    def memoq_status(self) -> str | None:
        status: str | None = self.unit.get(MEMOQ_STATUS)
        return status

    @property
    def context(self) -> str | None:
        holder = self.unit.getparent() if local_name(self.unit) == "segment" else self.unit
        return None if holder is None else holder.get("resname") or holder.get("name")

    @property
    def is_translatable(self) -> bool:
        return inherited(self.source, "translate") != "no"

    @property
    def is_locked(self) -> bool:
        locks = [attribute(element, "locked") for element in (self.unit, self.trados) if element is not None]
        return any(lock in ("true", "locked", "yes") for lock in locks)

    @property
    def is_confirmed(self) -> bool:
        """A tool's own status outweighs the standard ones, which it may leave stale."""
        if self.trados is not None:
            return self.trados.get("conf") in _TRADOS_CONFIRMED
        if self.memoq_status:
            return self.memoq_status not in _MEMOQ_UNCONFIRMED
        if self.stated.startswith(_UNFINISHED_STATES):
            return False
        if self.stated in _FINISHED_STATES or self.unit.get("approved") == "yes":
            return True
        return self.unit.get("approved") != "no" and not self._of_target("state-qualifier").startswith(
            _DOUBTFUL_QUALIFIERS
        )

    def state(self, source: Segment, target: Segment) -> State:
        if not self.is_translatable or (target.words in ("", source.words) and self.is_locked):
            return State.UNTRANSLATABLE
        if not target.words:
            return State.MISSING if source.words else State.UNTRANSLATABLE
        if self.is_confirmed:
            return State.APPROVED
        if self.trados is not None:
            is_new = not self.trados.get("conf")
        else:
            is_new = self.stated in ("new", "needs-translation") or self.memoq_status == "NotStarted"
        if is_new and target.words == source.words:  # extraction tools copy the source
            return State.MISSING
        if (
            not is_new
            or self.mid is not None
            or self.trados is not None
            or self.memoq_status
            or self.is_locked
        ):
            return State.UNREVIEWED
        # Tools that merge keep the translation of a changed source, and ask for a new one or for a look at it.
        return State.MISSING if self.stated == "needs-translation" else State.STALE

    def _of_target(self, name: str) -> str:
        holders = (self.unit, *children(self.unit, "target")[:1])
        return "".join(attribute(element, name) or "" for element in holders).lower()


def pairs_of(path: Path, unit: Any) -> list[SegmentPair]:
    """Segments pair by their `mid`. A target that has text outside any segment pairs with the whole source."""
    source, segmented, target = (
        next(iter(children(unit, name)), None) for name in ("source", "seg-source", "target")
    )
    sources, targets = segments_in(segmented), segments_in(target)
    definitions = {seg.get("id"): seg for holder in children(unit, "seg-defs") for seg in holder}
    if sources and (targets or not Segment(path, target).words):
        # Trados escapes the space in the `mid` of a segment that was split, such as "3 a".
        return [
            SegmentPair(unit, mark, targets.get(mid), mid, definitions.get(mid.replace("_x0020_", " ")))
            for mid, mark in sources.items()
        ]
    whole = segmented if source is None else source
    return (
        []
        if whole is None
        else [SegmentPair(unit, whole, target, trados=next(iter(definitions.values()), None))]
    )


def segments_in(element: Any) -> dict[str, Any]:
    marks = () if element is None else element.iter("{*}mrk")
    return {
        mark.get("mid") or f"#{place}": mark
        for place, mark in enumerate(m for m in marks if m.get("mtype") == "seg")
    }


def inherited(element: Any, *names: str) -> str | None:
    values = (attribute(holder, name) for holder in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), None)


def languages_of(unit: Any) -> tuple[str | None, str | None]:
    return inherited(unit, "source-language", "srclang"), inherited(unit, "target-language", "trglang")


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    """Each `<file>` has its own languages. Those in others than the wanted are counted."""
    directions: dict[tuple[str | None, str | None], bool | NotThereError] = {}
    passed_over, parent = 0, None
    for unit in elements(file, report, UNITS):
        if parent is None or unit.getparent() is not parent:  # its siblings inherit the same
            parent, languages, date = (
                unit.getparent(),
                languages_of(unit),
                parse_date(inherited(unit, "date")),
            )
        if languages not in directions:
            try:
                directions[languages] = is_flipped(file.path, *languages, options, report)
            except NotThereError as error:
                directions[languages] = error
        if isinstance(flipped := directions[languages], NotThereError):
            passed_over += 1
        else:
            yield from _approved_pairs(file.path, unit, flipped, date, options, report)
    faults = [fault for fault in directions.values() if isinstance(fault, NotThereError)]
    if faults and len(faults) == len(directions):
        raise max(faults, key=lambda fault: isinstance(fault, OtherRegionError))
    if passed_over:
        report.left_out["in other languages"] += passed_over


def _approved_pairs(
    path: Path, unit: Any, flipped: bool, date: datetime | None, options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    for pair in pairs_of(path, unit):
        source, target = Segment(path, pair.source), Segment(path, pair.target)
        state = pair.state(source, target)
        if state is State.MISSING and target.words:
            state = State.UNREVIEWED
        if state in LEFT_OUT:
            report.left_out[LEFT_OUT[state]] += 1
            continue
        if flipped:
            source, target = target, source
        text, translation = texts_of(source, target, options.inline_tags)
        yield Example(SourceText(text, pair.context, date, is_key=True), (translation,))
