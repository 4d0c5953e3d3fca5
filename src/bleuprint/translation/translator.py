"""A loaded model whose sources are texts, and the one path from a request to its translations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from textwrap import shorten
from typing import Any

from bleuprint.data.tasks import TRANSLATION
from bleuprint.errors import BleuprintError, InputError
from bleuprint.interface import Source
from bleuprint.search.constraints import Guide
from bleuprint.search.forced import TokenScores
from bleuprint.steps import StepContext
from bleuprint.tokenization.alphabet import Alphabet
from bleuprint.translation.choosing import Chooser
from bleuprint.translation.doubting import Doubter
from bleuprint.translation.generator import Generator
from bleuprint.translation.guidance import Guides, Plan
from bleuprint.translation.job import Attempt, Job
from bleuprint.translation.lending import Lender
from bleuprint.translation.lookup import look_up, look_up_sentence
from bleuprint.translation.request import TooLongError, TranslationRequest
from bleuprint.translation.translation import Translation, candidates_of

MAX_SOURCE_TOKENS = 4096
"""For a model that has no limit of its own."""


class Translator(Generator):
    task = TRANSLATION

    def answer(self, request: TranslationRequest) -> list[Translation]:
        """The path of every text: look up, prepare, search, restore, check and choose.

        A text goes round again while a text step falls back, or the chooser asks for another attempt.
        """
        jobs = list(map(Job.of, count(), request.segments))
        lender = self.lender(request)
        chooser = Chooser(self.config, request, Doubter(self.config, lender.texts, lender.score))
        while waiting := [job for job in jobs if job.attempt]:
            look_up(self.memory, waiting)
            for job in waiting:
                job.prepare(
                    self.config.text_steps, self.step_context, partial(look_up_sentence, self.memory, job)
                )
            self._search(request, lender, waiting)
            for job in waiting:
                job.restore()
            chooser.choose([job for job in waiting if job.candidates])
        return [job.result(request.search.n_best, self.config.confidence) for job in jobs]

    def _search(self, request: TranslationRequest, lender: Lender, jobs: Sequence[Job]) -> None:
        """Each part that waits. Those with the same attempt and the same guides go together."""
        parts = [(job, part) for job in jobs for part in job.unsearched()]
        for (job, _), ids in zip(parts, self.encode([part.text for _, part in parts]), strict=True):
            if len(ids) > self._max_tokens:
                raise TooLongError(job.index, len(ids), self._max_tokens)
        batches = defaultdict[tuple[Attempt, tuple[Guide[Any], ...]], list[Plan]](list)
        for plan in self.guides.plans(request, lender, parts):
            if plan.job.attempt:
                batches[plan.job.attempt, tuple(plan.states)].append(plan)
        for (attempt, guides), plans in batches.items():
            sources = [ids[: self._max_tokens] for ids in self.encode([plan.source for plan in plans])]
            guidance = {guide: [plan.states[guide] for plan in plans] for guide in guides}
            search = self.guides.search(request.search, attempt, guides)
            outcomes = self.engine.search(sources, search, request.batch_size, guidance)
            for plan, ids, outcome in zip(plans, sources, outcomes, strict=True):
                found = candidates_of(plan.part.text, outcome, self.tokenizer, self.tokenizer.unknown in ids)
                if not found:  # as after a guide's NaN
                    raise BleuprintError(f"the search found no output for text {plan.job.index + 1}")
                if request.glossary is not None:  # its term is 0 until it has put a target in
                    found = [replace(one, terms={"glossary": 0.0, **one.terms}) for one in found]
                plan.job.searched[plan.part.text] = plan.sift(found)

    def lender(self, request: TranslationRequest) -> Lender:
        def score(pairs: Sequence[tuple[str, Sequence[int]]]) -> list[TokenScores]:
            sources = [ids[: self._max_tokens] for ids in self.encode([source for source, _ in pairs])]
            return self.engine.score_tokens(
                sources, [target for _, target in pairs], request.search.temperature
            )

        return Lender(self.config, self.tokenizer, self.guides.texts, score, self._max_tokens)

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
