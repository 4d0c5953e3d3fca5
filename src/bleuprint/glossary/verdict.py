"""Checking a translation against a glossary."""

from dataclasses import dataclass
from typing import NamedTuple

from bleuprint.checks.base import Finding, Side, listed
from bleuprint.glossary.glossary import Glossary, forbidden_in
from bleuprint.markup.spans import between, interleave


@dataclass(frozen=True)
class TermUse:
    source: str
    targets: tuple[str, ...]
    used: bool


class Verdict(NamedTuple):
    terms: tuple[TermUse, ...] = ()
    """Those of the source."""
    findings: tuple[Finding, ...] = ()
    kept: tuple[str, ...] = ()
    """Names in the source that the glossary keeps as they are."""
    on_verbs: tuple[Finding, ...] = ()
    """Those of the findings that are on a noun's term where the source has a verb. Using it would be no gain."""


def judge(glossary: Glossary | None, source: str, output: str) -> Verdict:
    """Words inside placeholders, tags, addresses and code count on neither side."""
    if glossary is None:
        return Verdict()
    ours = Side(source)
    if not (occurrences := glossary.find(_prose(ours))):
        return Verdict()
    text, uses, findings, on_verbs = _prose(Side(output, ours)), [], [], []
    for term, _, as_verb in occurrences:
        if not term.targets:
            continue
        uses.append(TermUse(term.source, term.targets, bool(term.used.search(text))))
        if not uses[-1].used:
            either = " or ".join(f"`{target}`" for target in term.targets)
            reason = ", which is a verb here" if as_verb else ""
            findings.append(Finding("terms", f"the glossary wants {either} for `{term.source}`{reason}"))
            if as_verb:
                on_verbs.append(findings[-1])
    terms = [occurrence.term for occurrence in occurrences]
    if forbidden := forbidden_in(text, terms):
        findings.append(Finding("terms", f"the glossary forbids {listed(forbidden)}"))
    return Verdict(
        tuple(uses), tuple(findings), tuple(term.source for term in terms if term.is_kept), tuple(on_verbs)
    )


def _prose(side: Side) -> str:
    """A term may reach across a tag, but not across a value. A symbol may be part of one, as in C++."""
    spans = [span for span in side.spans if span.kind != "symbol"]
    return interleave(between(side.text, spans), [" " if span.kind == "tag" else " 0 " for span in spans])
