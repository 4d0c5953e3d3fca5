"""The checks of one candidate that need no model. They serve a person's text too."""

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import UNUSABLE, Finding, check
from bleuprint.glossary.glossary import Glossary
from bleuprint.glossary.verdict import judge
from bleuprint.translation.job import Checked
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Candidate


def check_output(
    config: ModelConfig, glossary: Glossary | None, segment: Segment, candidate: Candidate
) -> Checked:
    verdict = judge(glossary, segment.text, candidate.text)
    if config.translates is False:  # a summary owes its source nothing
        findings = check("", "", flags=candidate.flags & {"cut"}, damaged=candidate.damaged)
    else:
        languages = config.source_lang, config.target_lang
        findings = check(
            segment.text,
            candidate.text,
            *languages,
            flags=candidate.flags,
            damaged=candidate.damaged,
            kept=verdict.kept,
            count=segment.count,
        )
    if candidate.match and (other := candidate.match.other_context):
        findings.append(Finding("context", f"the memory has this translation for another context, `{other}`"))
    return Checked(candidate, (*findings, *verdict.findings), verdict.terms, remarks=verdict.on_verbs)


def is_set_aside(checked: Checked) -> bool:
    """A stored translation with broken syntax gives way to a search."""
    return bool(checked.candidate.match) and any(finding.kind in UNUSABLE for finding in checked.findings)
