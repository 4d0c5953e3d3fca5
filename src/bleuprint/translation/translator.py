"""A loaded model whose sources are texts, and the one path from a request to its translations."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from textwrap import shorten

from bleuprint.data.tasks import TRANSLATION
from bleuprint.errors import BleuprintError, InputError
from bleuprint.interface import Source
from bleuprint.steps import StepContext
from bleuprint.tokenization.alphabet import Alphabet
from bleuprint.translation.choosing import Chooser
from bleuprint.translation.generator import Generator
from bleuprint.translation.guidance import Guides
from bleuprint.translation.job import Attempt, Job
from bleuprint.translation.lookup import look_up, matches_of_parts
from bleuprint.translation.preparation import Part
from bleuprint.translation.request import TranslationRequest
from bleuprint.translation.translation import Translation, candidates_of

MAX_SOURCE_TOKENS = 4096
"""For a model that has no limit of its own."""


class TooLongError(BleuprintError):
    def __init__(self, index: int, length: int, limit: int) -> None:
        self.index, self.cause = index, f"{length:,} tokens, and this model reads at most {limit:,}"
        super().__init__(f"text {index + 1} has {self.cause}")


class Translator(Generator):
    task = TRANSLATION

    def answer(self, request: TranslationRequest) -> list[Translation]:
        """The path of every text: look up, prepare, search, restore, check and choose.

        A text goes round again while a text step falls back, or the chooser asks for another attempt.
        """
        jobs, chooser = list(map(Job.of, count(), request.segments)), Chooser(self.config, request)
        if self.memory is not None:
            look_up(self.memory, jobs)
        chooser.choose(jobs)
        while waiting := [job for job in jobs if job.attempt]:
            for job in waiting:
                job.prepare(self.config.text_steps, self.step_context)
            self._search(request, waiting)
            for job in waiting:
                job.restore()
            chooser.choose([job for job in waiting if job.candidates])
        return [job.result(request.search.n_best) for job in jobs]

    def _search(self, request: TranslationRequest, jobs: Sequence[Job]) -> None:
        """Gives its candidates to each part that waits. Those with the same kind of attempt go together."""
        batches = defaultdict[Attempt, list[tuple[Job, Part]]](list)
        for job in jobs:
            if job.attempt and job.prepared:
                batches[job.attempt] += ((job, part) for part in job.prepared.waiting())
        for attempt, parts in batches.items():
            texts = [part.text for _, part in parts]
            sources = self.encode(texts)
            for (job, _), ids in zip(parts, sources, strict=True):
                if len(ids) > self._max_tokens:
                    raise TooLongError(job.index, len(ids), self._max_tokens)
            matches = matches_of_parts(self.memory, parts) if self.memory else []
            guidance = self.guides.start(request, texts, matches)
            outcomes = self.engine.search(
                sources, attempt.search(request.search), request.batch_size, guidance
            )
            for (_, part), ids, outcome in zip(parts, sources, outcomes, strict=True):
                part.candidates = candidates_of(outcome, self.tokenizer, self.tokenizer.unknown in ids)

    @cached_property
    def guides(self) -> Guides:
        return Guides(self.tokenizer, self.config)

    def check_lengths(self, sources: Sequence[str], data: str) -> None:
        for number, ids in enumerate(self.encode(sources) if self.config.longest_source is None else ()):
            if len(ids) > self._max_tokens:
                cause = TooLongError(number, len(ids), self._max_tokens).cause
                raise InputError(data, f"source {number + 1} ({shorten(sources[number], 40)!r}) has {cause}")

    @property
    def _max_tokens(self) -> int:
        return self.checkpoint.positions or MAX_SOURCE_TOKENS

    @cached_property
    def step_context(self) -> StepContext:
        longest = self.config.longest_source and min(self.config.longest_source, self._max_tokens)
        fits = (lambda text: len(self.encode([text])[0]) <= longest) if longest else None
        alphabet = Alphabet(self.checkpoint.tokenizer, self.config.rewriting.rewrite)
        return StepContext(self.config.source_lang, self.config.target_lang, fits, alphabet=alphabet)

    def encode(self, sources: Sequence[str]) -> list[list[int]]:
        return self.checkpoint.tokenizer.encode_sources(list(map(self.config.rewriting.rewrite, sources)))

    def collate(self, encoded: Sequence[list[int]]) -> Source:
        return Source.of_ids(encoded)
