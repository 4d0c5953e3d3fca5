"""A catalog as data: the translations that a person has approved."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from bleuprint.formats.catalogs.entries import Entry, Form, State
from bleuprint.formats.catalogs.plurals import count_placeholders
from bleuprint.formats.examples import Example, ReadReport, SourceText

LEFT_OUT = {
    State.UNREVIEWED: "marked for review",
    State.DRAFT: "marked for review",
    State.OUTDATED_DRAFT: "marked for review",
    State.STALE: "whose source has changed",
    State.ORPHANED: "whose key is gone from the source",
    State.UNTRANSLATABLE: "locked or not to be translated",
}


def approved_pairs(
    entries: Iterable[Entry],
    report: ReadReport,
    flipped: bool = False,
    date: datetime | None = None,
    every_form: bool = False,
) -> Iterator[Example]:
    """A missing translation is a blank target, which the caller counts. A memory takes `every_form` of a plural."""
    for entry in entries:
        if entry.state in LEFT_OUT:
            report.left_out[LEFT_OUT[entry.state]] += 1
            continue
        takes_all = len(entry.forms) == 1 or (every_form and not flipped)
        for form in entry.forms if takes_all else _plainest_forms(entry):
            source, target = (form.target, form.source) if flipped else (form.source, form.target)
            count = None if flipped else form.count
            yield Example(SourceText(source, entry.context, date, plural_count=count), (target,))


def _plainest_forms(entry: Entry) -> Iterator[Form]:
    """One for each source. "One file" is not paired with a form that shows its number."""
    forms = sorted(entry.forms, key=lambda form: (not form.target, not form.count, form.count or 0))
    most = max(map(count_placeholders, entry.sources))
    for source in dict.fromkeys(form.source for form in forms):
        own, wanted = [form for form in forms if form.source == source], count_placeholders(source)
        best = next((form for form in own if count_placeholders(form.target) == wanted), own[0])
        if wanted >= min(count_placeholders(best.target), most):
            yield best
