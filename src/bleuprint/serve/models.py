"""The models that a server has, and which of them a request's languages choose."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bleuprint.checks import Finding
from bleuprint.checks.language import other_language
from bleuprint.errors import BleuprintError
from bleuprint.formats.documents.document import Document
from bleuprint.languages.tags import differ_in_region, english_name, matching, standard_tag
from bleuprint.serve.errors import RequestError
from bleuprint.serve.languages import bare_code, identify
from bleuprint.translation.checking import check_output
from bleuprint.translation.job import Checked
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Candidate
from bleuprint.translation.translator import Translator


@dataclass(frozen=True, eq=False)
class ServedModel:
    name: str
    translator: Translator
    learn: Callable[[str, str, bool], int] | None = None
    """Stores a source and its corrected translation, or forgets them. None while suggestions are off."""

    def check(self, source: str, candidate: Candidate) -> Checked:
        return check_output(self.translator.config, self.translator.glossary, Segment(source), candidate)

    def has_correction(self, source: str, target: str) -> bool:
        """Pairs that came with the training data are none, so no client can remove them."""
        if self.translator.memory is None:
            return False
        source, target = (unicodedata.normalize("NFC", text.strip()) for text in (source, target))
        with self.translator.memory.open() as lookup:
            return any(pair.is_correction and pair.target == target for pair in lookup.versions(source))

    @property
    def source(self) -> str:
        return standard_tag(self.translator.config.source_lang or "")

    @property
    def target(self) -> str:
        return standard_tag(self.translator.config.target_lang or "")


class Choice(NamedTuple):
    """What becomes of one document."""

    model: ServedModel | None
    """None if it goes back as it came."""
    language: str
    probability: float = 1.0
    """That the document is in this language."""
    finding: Finding | None = None
    """Why no model can translate it."""


class Models:
    def __init__(self, models: Sequence[ServedModel]) -> None:
        self._by_languages: dict[tuple[str, str], ServedModel] = {}
        for model in models:
            other = self._by_languages.setdefault((model.source, model.target), model)
            if other is not model:
                raise BleuprintError(
                    f"{other.name} and {model.name} both translate {model.source} to {model.target},"
                    " and clients choose a model by its languages"
                )

    def __iter__(self) -> Iterator[ServedModel]:
        return iter(self._by_languages.values())

    def find(self, source: str, target: str) -> ServedModel | None:
        candidates = {model.source: model for model in reversed(self._into(target, source))}
        return next((candidates[tag] for tag in matching(source, candidates)), None)

    def require(self, source: str, target: str) -> ServedModel:
        if model := self.find(source, target):
            return model
        raise RequestError(self._lack_of(f"{source} to {target}"))

    def choose(self, documents: Sequence[Document], source: str | None, target: str) -> list[Choice]:
        """Without a `source` language, each document's is detected, and only a request with none to answer fails."""
        if source is not None:
            if _is_weblate_check(documents, source, target) and not self.find(source, target):
                return [Choice(None, source)]
            model = self.require(source, target)
            return [Choice(model, model.source)] * len(documents)
        if not self._into(target):
            raise RequestError(self._lack_of(f"to {target}"))
        choices = [self._detect(document, target) for document in documents]
        findings = [choice.finding for choice in choices if choice.finding]
        if findings and len(findings) == len(choices):
            raise RequestError(findings[0].message)
        return choices

    def _detect(self, document: Document, target: str) -> Choice:
        probabilities = identify(" ".join(document.texts))
        model = max(self._into(target), key=lambda model: probabilities.get(bare_code(model.source), 0))
        language = other_language(document.texts, model.source)
        if language is None:
            return Choice(model, model.source, probabilities.get(bare_code(model.source), 0))
        finding = None
        if language != bare_code(target):
            direction = f"{english_name(language)}, which the text is in, to {target}"
            finding = Finding("untranslated", self._lack_of(direction))
        return Choice(None, language, probabilities.get(language, 0), finding)

    def _into(self, target: str, source: str | None = None) -> list[ServedModel]:
        """Any region's text can be read, but who asks for `pt-PT` does not want `pt-BR` written."""
        models = [model for model in self if source is None or matching(source, [model.source])]
        targets = matching(target, [model.target for model in models])
        return [
            model
            for model in models
            if model.target in targets and not differ_in_region(target, model.target)
        ]

    def _lack_of(self, direction: str) -> str:
        pairs = ", ".join(f"{source} to {target}" for source, target in self._by_languages)
        return f"no model here translates {direction}; this server has {pairs}"


def _is_weblate_check(documents: Sequence[Document], source: str, target: str) -> bool:
    """Weblate saves a service's settings only if it gets an answer to this, whatever languages the service has."""
    texts = [list(document.texts) for document in documents]
    return (texts, source.lower(), target.lower()) == ([["test"]], "en", "de")
