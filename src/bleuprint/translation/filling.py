"""From a catalog's entries to their drafts: what is translated, what is fit to be written, and with which notes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import UNUSABLE, Finding
from bleuprint.data.pair_languages import seen_together
from bleuprint.formats.catalogs.drafts import record_of
from bleuprint.formats.catalogs.entries import Catalog, Edit, Entry, MatchUsed, State
from bleuprint.languages.tags import english_name, language_of, matching
from bleuprint.memory.difference import difference
from bleuprint.translation.request import Segment
from bleuprint.translation.streaming import FileTranslator
from bleuprint.translation.translation import Translation


@dataclass(frozen=True)
class Draft:
    entry: Entry
    translations: Sequence[Translation]
    """One for each form that is ours to write."""
    findings: Sequence[Finding]
    edit: Edit
    """Without targets, if they were not fit to be written."""

    @property
    def weakest(self) -> Translation:
        return _weakest(self.translations)


def segments_of(entry: Entry) -> list[Segment]:
    forms = (entry.forms[at] for at in entry.open_forms)
    return [
        Segment(form.source, entry.context, form.count, form.count is None or len(entry.forms) <= 2)
        for form in forms
    ]


def other_language_of(catalog: Catalog, config: ModelConfig) -> str | None:
    """Says so if the catalog is plainly in another language than the model writes."""
    stated, writes = catalog.languages[1], config.target_lang
    if stated and writes and not (matching(stated, [writes]) or matching(writes, [stated])):
        return f"this catalog is in {stated}, and the model writes {writes}"
    forms = (form for entry in catalog.entries if entry.state is State.APPROVED for form in entry.forms)
    _, seen = seen_together([(form.source, form.target) for form in forms], (config.source_lang, writes))
    # Entries that still hold their source say nothing of the catalog's language.
    if seen and seen != language_of(config.source_lang or ""):
        return f"this catalog's translations are in {english_name(seen)}, and the model writes {writes}"
    return None


def draft_entries(
    catalog: Catalog, entries: Sequence[Entry], files: FileTranslator, strict: bool = False
) -> list[Draft]:
    translator = replace(files.translator, keeps_lines=True)
    segments = [segment for entry in entries for segment in segments_of(entry)]
    lines = [entry.source_line for entry in entries for _ in entry.open_forms]
    translations = iter(replace(files, translator=translator).translate(segments, lines))
    return [
        draft_of(catalog, entry, [next(translations) for _ in entry.open_forms], strict) for entry in entries
    ]


def draft_of(
    catalog: Catalog, entry: Entry, translations: Sequence[Translation], strict: bool = False
) -> Draft:
    """With `strict`, any finding keeps the translations out of the file."""
    translations = [_within_limit(entry, translation) for translation in translations]
    findings = list(dict.fromkeys(finding for one in translations for finding in one.findings))
    new = {at: translation.text for at, translation in zip(entry.open_forms, translations, strict=True)}
    targets = tuple(new.get(at, old) for at, old in enumerate(entry.targets))
    is_fit = not any(strict or finding.kind in UNUSABLE for finding in findings)
    if is_fit and (fault := catalog.fault(entry, targets) if all(targets) else "the model wrote nothing"):
        findings.append(Finding("format", f"left empty: {fault}"))
        is_fit = False
    notes = tuple(finding.message for finding in findings)
    if not is_fit:  # an earlier draft stays as it is, with its notes
        return Draft(
            entry, translations, findings, Edit(notes=notes if entry.state is State.MISSING else entry.notes)
        )
    forms = tuple(replace(form, target=target) for form, target in zip(entry.forms, targets, strict=True))
    record = record_of(replace(entry, forms=forms), entry.open_forms)
    weakest = _weakest(translations)
    edit = Edit(targets, (_origin_note(weakest), *notes, str(record)), match=_match_used(weakest))
    return Draft(entry, translations, findings, edit)


def _weakest(translations: Sequence[Translation]) -> Translation:
    """Of an entry's plural forms, the one that speaks for it."""
    return min(translations, key=lambda translation: translation.confidence)


def _within_limit(entry: Entry, translation: Translation) -> Translation:
    if fault := entry.length_fault(translation.text):
        return replace(translation, findings=(*translation.findings, Finding("length", fault)))
    return translation


def _origin_note(translation: Translation) -> str:
    match, origin = translation.match, "from the model"
    if match and translation.origin == "exact":
        origin = "exact match"
    elif match and translation.origin != "model":
        origin = f"{translation.origin} match ({int(100 * match.similarity)}%)"
        if differs := difference(translation.source, match.source):
            origin += f" that {differs}"
    return f"{origin}; confidence {translation.confidence:.0%}"


def _match_used(translation: Translation) -> MatchUsed | None:
    if (match := translation.match) is None or translation.origin == "model":
        return None
    return MatchUsed(match.source, match.target, match.similarity, translation.origin != "close")
