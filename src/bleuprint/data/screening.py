"""The one gate before a model or a memory is taught: pairs that would teach it nonsense are turned away."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from ftfy import fix_encoding
from ftfy.badness import is_bad

from bleuprint.checks import UNUSABLE
from bleuprint.checks.base import Comparison, Side, listed
from bleuprint.checks.syntax import check_icu, check_placeholders
from bleuprint.data.pair_languages import Languages, described, seen_languages, wrong_languages
from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import Example, ReadReport, source_of

_SAMPLED = 200
_MOST_SHOWN = 20
_PLACEHOLDER_SIGN = re.compile(r"[%{$#]")


class UnsoundPairsError(BleuprintError):
    """Nothing of the data can be used."""


class Fault(NamedTuple):
    kind: str
    """As a summary counts it."""
    detail: str


@dataclass
class Verdicts:
    """What one pass over some data found, so that the next need not judge it again."""

    judged: int = 0
    faults: dict[int, dict[str, Fault]] = field(default_factory=dict)
    """By an example's place, and then by target."""

    def of(self, place: int, example: Example, languages: Languages) -> dict[str, Fault]:
        if place < self.judged:
            return {
                target: fault
                for target, fault in self.faults.get(place, {}).items()
                if target in example.targets
            }
        self.judged += 1
        if faults := {
            target: fault for target in example.targets if (fault := find_fault(example, target, languages))
        }:
            self.faults[place] = faults
        return faults


def screen(
    examples: Iterable[Example], report: ReadReport, name: str | None = None, verdicts: Verdicts | None = None
) -> Iterator[Example]:
    """The sound examples. Others are counted and named in the `report`, whose languages they must be in.

    If the data as a whole is in other languages, so are its pairs that are too short to tell: all is refused.
    """
    examples = iter(examples)
    first, languages = list(islice(examples, _SAMPLED)), (report.source_lang, report.target_lang)
    if cause := wrong_languages([(example.source, example.targets[0]) for example in first], languages):
        raise UnsoundPairsError(f"{name}: {cause}" if name else cause)
    shown, kept, verdicts = list[str](), 0, verdicts or Verdicts()
    for place, example in enumerate(chain(first, examples)):
        faults = verdicts.of(place, example, languages)
        for target, fault in faults.items():
            if len(shown) < _MOST_SHOWN:
                shown.append(f"turned away {listed([example.source])} as {listed([target])}: {fault.detail}")
        if sound := tuple(target for target in example.targets if target not in faults):
            kept += 1
            yield Example(example.source, sound)
        else:
            report.kept -= 1
            report.left_out[faults[example.targets[0]].kind] += 1
    if shown and not kept:
        raise UnsoundPairsError("; ".join(shown[:3]))
    for message in shown:
        report.warn(message)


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
    ours = Side(source)
    texts = Comparison(ours, Side(target, ours), *languages, count=source.plural_count)
    findings = chain(check_icu(texts), check_placeholders(texts))
    finding = next((finding for finding in findings if finding.kind in UNUSABLE), None)
    return Fault("with broken placeholders", finding.message) if finding else None


def _is_no_translation(source: str, target: str, languages: Languages) -> bool:
    """A summary need not keep its source's placeholders."""
    if languages[0] and languages[1]:
        return languages[0] == languages[1]
    return len(source) > 3 * len(target) + 50
