"""What a client gets for a document. Most clients show no findings, so nothing unusable may be among its texts."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from bleuprint.checks import UNUSABLE, Finding
from bleuprint.formats.documents.document import Document
from bleuprint.serve.models import ServedModel
from bleuprint.translation.translation import Translation

_LEFT = Finding("untranslated", "the source is sent back, because its translation could not be used")


class Result(NamedTuple):
    text: str
    alternatives: list[str]
    findings: list[Finding]
    confidence: float
    """That of its least confident text."""

    @classmethod
    def of(cls, document: Document, translations: Sequence[Translation], model: ServedModel) -> Self:
        """The k-th alternative takes the k-th usable hypothesis of each text, or a text's last."""
        ranked = [_usable_texts(translation, model) for translation in translations]
        text, *alternatives = dict.fromkeys(
            document.assemble([texts[min(rank, len(texts) - 1)] for texts in ranked])
            for rank in range(max(map(len, ranked), default=1))
        )
        findings = list(dict.fromkeys(finding for one in translations for finding in one.findings))
        if not is_usable(findings):
            return cls(text, alternatives, [*findings, _LEFT], 0.0)
        confidence = min((translation.confidence for translation in translations), default=1.0)
        return cls(text, alternatives, findings, round(confidence, 3))

    @classmethod
    def unchanged(cls, document: Document, finding: Finding | None) -> Self:
        text = document.assemble(document.texts)
        return cls(text, [], [finding], 0.0) if finding else cls(text, [], [], 1.0)


def is_usable(findings: Sequence[Finding]) -> bool:
    return not any(finding.kind in UNUSABLE for finding in findings)


def _usable_texts(translation: Translation, model: ServedModel) -> list[str]:
    if not is_usable(translation.findings):
        return [translation.source]
    texts = [translation.text]
    for candidate in translation.hypotheses[1:]:
        if is_usable(model.check(translation.source, candidate).findings):
            texts.append(candidate.text)
    return texts
