"""What every protocol asks for: a model for a language pair, translations, and storing a correction."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bleuprint.checks.language import other_language
from bleuprint.errors import BleuprintError
from bleuprint.formats.documents.document import Document
from bleuprint.glossary.glossary import Glossary
from bleuprint.languages.tags import english_name, matching, standard_tag
from bleuprint.serve.errors import ForbiddenError, RequestError, TooLargeError
from bleuprint.serve.glossaries import GlossaryStore
from bleuprint.serve.languages import bare_code, identify
from bleuprint.serve.pausing import pausing
from bleuprint.serve.scheduler import Scheduler
from bleuprint.translation.translation import Translation
from bleuprint.translation.translator import TooLongError, Translator

MAX_TEXTS = 1_000
MAX_CHARACTERS = 100_000
"""In all texts of a request."""
MAX_TAGS = 5_000
MAX_ALTERNATIVES = 10
MAX_SUGGESTION = 5_000
"""Characters on either side."""


@dataclass(frozen=True, eq=False)
class ServedModel:
    name: str
    translator: Translator
    learn: Callable[[str, str], object] | None = None
    """Stores a source and its corrected translation. None while suggestions are off."""

    @property
    def source(self) -> str:
        return standard_tag(self.translator.config.source_lang or "")

    @property
    def target(self) -> str:
        return standard_tag(self.translator.config.target_lang or "")


class Detected(NamedTuple):
    model: ServedModel
    probability: float
    """That the text is in the model's source language."""


class Result(NamedTuple):
    texts: list[str]
    """A document's translation, and then its alternatives."""
    translations: Sequence[Translation]
    """Of the document's texts."""


@dataclass(frozen=True)
class _Work:
    model: ServedModel
    glossary: Glossary | None
    n_best: int

    def __call__(self, texts: list[str], batch_size: int) -> list[Translation]:
        return self.model.translator.generate(
            texts, glossary=self.glossary, batch_size=batch_size, n_best=self.n_best
        )


class Service:
    def __init__(self, models: Sequence[ServedModel], glossaries: GlossaryStore, api_key: str | None) -> None:
        self.scheduler, self.glossaries, self.api_key = Scheduler(), glossaries, api_key
        self.characters = 0
        """Of the sources translated since the start."""
        self._models: dict[tuple[str, str], ServedModel] = {}
        for model in models:
            if other := self._models.get((model.source, model.target)):
                raise BleuprintError(
                    f"{other.name} and {model.name} both translate {model.source} to {model.target},"
                    " and clients choose a model by its languages"
                )
            translator = pausing(model.translator, self.scheduler.pause)
            translator.generate(["Hello."])  # or the first client would wait for the weights to be packed
            self._models[model.source, model.target] = replace(model, translator=translator)

    @property
    def models(self) -> list[ServedModel]:
        return list(self._models.values())

    @property
    def takes_suggestions(self) -> bool:
        return all(model.learn for model in self.models)

    def find(self, source: str, target: str) -> ServedModel | None:
        candidates = {model.source: model for model in reversed(self._into(target, source))}
        return next((candidates[tag] for tag in matching(source, candidates)), None)

    def choose(self, source: str, target: str) -> ServedModel:
        if model := self.find(source, target):
            return model
        raise self._no_model(f"{source} to {target}")

    async def choose_by_text(self, documents: Sequence[Document], target: str) -> list[Detected]:
        """For each document, the model into `target` whose source language fits it best."""
        if not (models := self._into(target)):
            raise self._no_model(f"to {target}")

        def detected(document: Document) -> Detected:
            probabilities = identify(" ".join(document.texts))
            scored = (Detected(model, probabilities.get(bare_code(model.source), 0)) for model in models)
            best = max(scored, key=lambda found: found.probability)
            if language := other_language(document.texts, best.model.source):
                raise self._no_model(f"{english_name(language)}, which the text is in, to {target}")
            return best

        return await asyncio.to_thread(lambda: list(map(detected, documents)))

    async def translate(
        self,
        models: Sequence[ServedModel],
        documents: Sequence[Document],
        glossary: Glossary | None = None,
        alternatives: int = 0,
    ) -> list[Result]:
        """Each document by the model at its place."""
        results = {}
        for model in dict.fromkeys(models):
            places = [place for place, chosen in enumerate(models) if chosen is model]
            texts = [text for place in places for text in documents[place].texts]
            future = self.scheduler.submit(_Work(model, glossary, 1 + alternatives), texts)
            try:
                translations = iter(await asyncio.wrap_future(future))
            except TooLongError as error:  # its index is one within a batch
                raise RequestError(f"a text has {error.cause}") from None
            self.characters += sum(map(len, texts))
            for place in places:
                results[place] = _result(
                    documents[place], [next(translations) for _ in documents[place].texts]
                )
        return [results[place] for place in range(len(documents))]

    async def suggest(self, source_lang: str, target_lang: str, source: str, target: str) -> None:
        """Returns once the pair is on disk."""
        if not self.takes_suggestions:
            raise ForbiddenError("suggestions are off; start the server with --suggestions")
        if not source.strip() or not target.strip():
            raise RequestError("a suggestion needs a source and a translation")
        if max(len(source), len(target)) > MAX_SUGGESTION:
            raise TooLargeError(f"a suggestion may have {MAX_SUGGESTION:,} characters on either side")
        learn = self.choose(source_lang, target_lang).learn
        assert learn is not None
        await asyncio.to_thread(learn, source, target)

    def _into(self, target: str, source: str | None = None) -> list[ServedModel]:
        models = [model for model in self.models if source is None or matching(source, [model.source])]
        targets = matching(target, [model.target for model in models])
        return [model for model in models if model.target in targets]

    def _no_model(self, direction: str) -> RequestError:
        pairs = ", ".join(f"{source} to {target}" for source, target in self._models)
        return RequestError(f"no model here translates {direction}; this server has {pairs}")


def check_size(texts: Sequence[str], markup: bool = False) -> None:
    """Before a request's texts are parsed."""
    if len(texts) > MAX_TEXTS:
        raise TooLargeError(f"a request may have {MAX_TEXTS:,} texts, and this has {len(texts):,}")
    if (characters := sum(map(len, texts))) > MAX_CHARACTERS:
        raise TooLargeError(f"a request may have {MAX_CHARACTERS:,} characters, and this has {characters:,}")
    if markup and (tags := sum(text.count("<") for text in texts)) > MAX_TAGS:
        raise TooLargeError(f"a request may have {MAX_TAGS:,} tags, and this has {tags:,}")


def is_weblate_check(texts: Sequence[str], source: str | None, target: str) -> bool:
    """Weblate saves a service's settings only if it gets an answer to this, whatever languages the service has."""
    return (list(texts), (source or "").lower(), target.lower()) == (["test"], "en", "de")


def _result(document: Document, translations: Sequence[Translation]) -> Result:
    """The k-th alternative takes the k-th hypothesis of each text, or a text's last."""
    ranked = [[candidate.text for candidate in translation.hypotheses] for translation in translations]
    wholes = (
        document.assemble([texts[min(rank, len(texts) - 1)] for texts in ranked])
        for rank in range(max(map(len, ranked), default=1))
    )
    return Result(list(dict.fromkeys(wholes)), translations)
