"""What every protocol asks for: translations, and storing a correction."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bleuprint.checks import UNUSABLE
from bleuprint.formats.documents.document import Document
from bleuprint.glossary.glossary import Glossary
from bleuprint.search import Beam
from bleuprint.serve.downloads import Downloads
from bleuprint.serve.errors import ForbiddenError, NotFoundError, RequestError, TooLargeError
from bleuprint.serve.glossaries import GlossaryStore
from bleuprint.serve.limits import MAX_SUGGESTION
from bleuprint.serve.models import Choice, Models, ServedModel
from bleuprint.serve.results import Result
from bleuprint.serve.scheduler import Scheduler
from bleuprint.translation.request import Segment, TooLongError
from bleuprint.translation.translation import Candidate, Translation


@dataclass(frozen=True)
class _Work:
    model: ServedModel
    glossary: Glossary | None
    n_best: int

    def __call__(self, segments: list[Segment], batch_size: int) -> list[Translation]:
        """Asking for alternatives never changes the translation."""
        translator, n_best = self.model.translator, self.n_best
        generate = partial(translator.generate, segments, batch_size=batch_size, glossary=self.glossary)
        usual = translator.search()
        if n_best == 1 or (
            isinstance(usual, Beam) and n_best <= usual.beam_size and not translator.config.pruning
        ):
            return generate(n_best=n_best)
        # The usual search keeps too few hypotheses, so the alternatives come from a wider one.
        wider = generate(search="beam", beam_size=max(n_best, usual.beam_size), n_best=n_best)
        translations = []
        for translation, others in zip(generate(), wider, strict=True):
            runners_up = [other for other in others.hypotheses if other.text != translation.text]
            translations.append(
                replace(translation, hypotheses=[*translation.hypotheses, *runners_up][:n_best])
            )
        return translations


class Service:
    def __init__(self, models: Sequence[ServedModel], glossaries: GlossaryStore, api_key: str | None) -> None:
        self.scheduler, self.glossaries, self.api_key = Scheduler(), glossaries, api_key
        self.models = Models(
            [
                replace(model, translator=replace(model.translator, between_steps=self.scheduler.pause))
                for model in models
            ]
        )
        self.downloads = Downloads()
        self.characters = 0
        """Of the sources translated since the start."""
        for model in self.models:  # or the first client would wait for the weights to be packed
            model.translator.generate(["Hello."])

    @property
    def takes_suggestions(self) -> bool:
        return all(model.learn for model in self.models)

    async def generate(
        self,
        model: ServedModel,
        segments: Sequence[Segment],
        glossary: Glossary | None = None,
        alternatives: int = 0,
    ) -> list[Translation]:
        """`Translator.generate`, in its turn."""
        future = self.scheduler.submit(_Work(model, glossary, 1 + alternatives), segments)
        try:
            translations = await asyncio.wrap_future(future)
        except TooLongError as error:  # its index is one within a batch
            raise RequestError(f"a text has {error.cause}") from None
        self.characters += sum(len(segment.text) for segment in segments)
        return translations

    async def translate(
        self,
        documents: Sequence[Document],
        source: str | None,
        target: str,
        glossary: Glossary | None = None,
        alternatives: int = 0,
    ) -> list[tuple[Choice, Result]]:
        """Without a `source` language, each document's is detected."""
        choices = await asyncio.to_thread(self.models.choose, documents, source, target)
        translations = {}
        for model in dict.fromkeys(choice.model for choice in choices if choice.model):
            own = (
                document for document, choice in zip(documents, choices, strict=True) if choice.model is model
            )
            segments = [Segment(text) for document in own for text in document.texts]
            translations[model] = iter(await self.generate(model, segments, glossary, alternatives))

        def result(document: Document, choice: Choice) -> tuple[Choice, Result]:
            if choice.model is None:
                return choice, Result.unchanged(document, choice.finding)
            own = [next(translations[choice.model]) for _ in document.texts]
            return choice, Result.of(document, own, choice.model)

        return await asyncio.to_thread(lambda: list(map(result, documents, choices)))

    async def suggest(self, source_lang: str, target_lang: str, source: str, target: str) -> None:
        """Returns once the pair is on disk."""
        model, learn = self._correctable(source_lang, target_lang, source, target)
        checked = await asyncio.to_thread(model.check, source, Candidate(target))
        if broken := [finding.message for finding in checked.findings if finding.kind in UNUSABLE]:
            raise RequestError(f"this translation was not saved: {'; '.join(broken)}")
        await asyncio.to_thread(learn, source, target, False)

    async def forget(self, source_lang: str, target_lang: str, source: str, target: str) -> None:
        model, learn = self._correctable(source_lang, target_lang, source, target)
        if not await asyncio.to_thread(model.has_correction, source, target):
            raise NotFoundError("the memory has no such correction")
        if not await asyncio.to_thread(learn, source, target, True):
            raise ForbiddenError("this correction is in a memory that the server only reads")

    def _correctable(
        self, source_lang: str, target_lang: str, source: str, target: str
    ) -> tuple[ServedModel, Callable[[str, str, bool], int]]:
        if not self.takes_suggestions:
            raise ForbiddenError("suggestions are off; start the server with --suggestions")
        if not source.strip() or not target.strip():
            raise RequestError("a suggestion needs a source and a translation")
        if max(len(source), len(target)) > MAX_SUGGESTION:
            raise TooLargeError(f"a suggestion may have {MAX_SUGGESTION:,} characters on either side")
        model = self.models.require(source_lang, target_lang)
        assert model.learn is not None
        return model, model.learn
