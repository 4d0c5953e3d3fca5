"""The one gate before a model or a memory is taught: pairs that would teach it nonsense are turned away."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from ftfy import fix_encoding
from ftfy.badness import is_bad

from bleuprint.checks.base import Comparison, listed
from bleuprint.checks.syntax import check_icu, check_placeholders
from bleuprint.data.pair_languages import Languages, described, seen_languages, wrong_languages
from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import Example, ReadReport, source_of
from bleuprint.markup.placeholders import IN_ORDER

_SAMPLED = 200
_MOST_SHOWN = 20
_PLACEHOLDER_SIGN = re.compile(r"[%{$#]")
_DATE_FIELD = re.compile(r"%[-_]?[A-Za-z]")
_ONLY_IN_DATES = {f"%{letter}" for letter in "YyBbHIM"}


class UnsoundPairsError(BleuprintError):
    """Nothing of the data can be used."""


class Fault(NamedTuple):
    kind: str
    """As a summary counts it."""
    detail: str


def screen(examples: Iterable[Example], report: ReadReport) -> Iterator[Example]:
    """The sound examples. Others are counted and named in the `report`, whose languages they must be in.

    If the data as a whole is in other languages, so are its pairs that are too short to tell: all is refused.
    """
    examples, languages = iter(examples), (report.source_lang, report.target_lang)
    first = list(islice(examples, _SAMPLED))
    if not report.photos and (cause := wrong_languages([(one.source, one.targets[0]) for one in first], languages)):
        raise UnsoundPairsError(cause)
    faults, kept = [], 0
    for example in chain(first, examples):
        sound = []
        for target in example.targets:
            if fault := _garbled(target) if report.photos else find_fault(example, target, languages):
                faults.append(f"{listed([example.source])} as {listed([target])}: {fault.detail}")
                kind = fault.kind
            else:
                sound.append(target)
        if sound:
            kept += 1
            yield Example(example.source, tuple(sound))
        else:
            report.kept -= 1
            report.left_out[kind] += 1
        del faults[_MOST_SHOWN:]
    if faults and not kept:
        raise UnsoundPairsError(f"turned away {'; '.join(faults[:3])}")
    for message in faults:
        report.warn(f"turned away {message}")


def find_fault(example: Example, target: str, languages: Languages) -> Fault | None:
    source = example.source
    if fault := _garbled(source) or _garbled(target) or _broken_placeholders(example, target, languages):
        return fault
    if seen := seen_languages(source, target, languages):
        return Fault("in other languages", described(seen, languages, "the source is", "the target is"))
    return None


def _garbled(text: str) -> Fault | None:
    # `is_bad` alone also takes German's »Übernehmen« for garbled.
    if "\ufffd" in text or (is_bad(text) and fix_encoding(text) != text):
        return Fault("with garbled text", "the text is garbled, as if it was once read in the wrong encoding")
    return None


def _broken_placeholders(example: Example, target: str, languages: Languages) -> Fault | None:
    source = source_of(example)
    if not _PLACEHOLDER_SIGN.search(source + target) or _is_no_translation(source, target, languages):
        return None
    texts = Comparison(source, target, *languages)
    finding = next(check_icu(texts), None)
    if finding is None and not _may_differ(texts, is_plural_form=source.plural_count is not None):
        finding = next(check_placeholders(texts), None)
    return finding and Fault("with broken placeholders", finding.message)


def _may_differ(texts: Comparison, is_plural_form: bool) -> bool:
    """A person may repeat a named value, write a date otherwise, and spell a plural form's number out."""
    ours, theirs = (set(side.texts_of("placeholder")) for side in (texts.source, texts.output))
    if ours == theirs:
        return not any(map(IN_ORDER.match, ours))
    if all(map(_DATE_FIELD.fullmatch, ours | theirs)) and ours & _ONLY_IN_DATES and theirs:
        return True
    return is_plural_form and len(ours ^ theirs) == 1


def _is_no_translation(source: str, target: str, languages: Languages) -> bool:
    """A summary need not keep its source's placeholders."""
    if languages[0] and languages[1]:
        return languages[0] == languages[1]
    return len(source) > 3 * len(target) + 50
