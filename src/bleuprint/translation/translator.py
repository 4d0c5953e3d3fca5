"""A loaded model whose sources are texts."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from textwrap import shorten
from typing import Any, Unpack

from bleuprint.checks import check, damaged_words
from bleuprint.chunks import in_chunks
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Collate, Pair
from bleuprint.data.tasks import TRANSLATION
from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.examples import Example, ReadReport, context_of
from bleuprint.glossary.files import Glossaries, load_glossary
from bleuprint.glossary.guide import GlossaryGuide
from bleuprint.interface import Source
from bleuprint.memory.guide import MemoryGuide
from bleuprint.search import Sample, Search
from bleuprint.search.constraints import SourceGuide
from bleuprint.steps import StepContext
from bleuprint.tokenization.alphabet import Alphabet
from bleuprint.translation.generator import Generator, SearchSettings, as_list
from bleuprint.translation.guidance import GuidedCall, Guides
from bleuprint.translation.steps import Segment, translate_through
from bleuprint.translation.translation import ScoreTerm, Translation, rescored

MAX_SOURCE_TOKENS = 4096
"""For a model that has no limit of its own."""


class TooLongError(BleuprintError):
    def __init__(self, index: int, length: int, limit: int) -> None:
        self.index, self.cause = index, f"{length:,} tokens, and this model reads at most {limit:,}"
        super().__init__(f"text {index + 1} has {self.cause}")


class Translator(Generator):
    task = TRANSLATION

    def translations(
        self,
        texts: Iterable[str],
        *,
        search: str | Search | None = None,
        batch_size: int | None = None,
        glossary: Glossaries | None = None,
        contexts: Iterable[str | None] | None = None,
        guides: Sequence[SourceGuide[Any]] = (),
        terms: Mapping[str, ScoreTerm] | None = None,
        **settings: Unpack[SearchSettings],
    ) -> list[Translation]:
        call = self.guided_call(_segments(as_list(texts), contexts), glossary)
        call.own_guides, call.terms = guides, terms or {}
        return self._translate(call, self.search(search, **settings), batch_size)

    def _generate(self, sources: list[str], search: Search, batch_size: int | None) -> list[Translation]:
        return self._translate(self.guided_call(_segments(sources)), search, batch_size)

    def translate_segments(
        self,
        segments: Sequence[Segment],
        search: str | Search | None = None,
        batch_size: int | None = None,
        glossary: Glossaries | None = None,
        **settings: Any,
    ) -> list[Translation]:
        """As `translations`, for texts that come with what their file says about them."""
        return self._translate(
            self.guided_call(segments, glossary), self.search(search, **settings), batch_size
        )

    def guided_call(self, segments: Sequence[Segment], glossary: Glossaries | None = None) -> GuidedCall:
        terms = self.glossary
        if glossary is not None:
            given = load_glossary(glossary, (self.config.source_lang, self.config.target_lang))
            terms = given if terms is None else terms.overridden_by(given)
        texts = {
            segment.origin: replace(segment, text=unicodedata.normalize("NFC", segment.text))
            for segment in segments
        }
        return GuidedCall(self.guides, self.memory, terms, texts)

    @cached_property
    def guides(self) -> Guides:
        tokenizer, config = self.checkpoint.tokenizer, self.config
        # Not `self.prepare`: a model that refers to itself would outlive its last use.
        prepare = partial(
            self.task.prepare,
            steps=config.text_steps,
            context=config.training_context,
            rewriting=config.rewriting,
        )
        rewrite = config.rewriting.rewrite
        return Guides(
            MemoryGuide(tokenizer, config.memory_weights), GlossaryGuide(tokenizer, rewrite), prepare, rewrite
        )

    def _translate(self, call: GuidedCall, search: Search, batch_size: int | None) -> list[Translation]:
        # The runners-up stand by, in case a text step rejects the best.
        n_best = search.n_best if isinstance(search, Sample) else max(search.n_best, search.beam_size)
        found = {
            origin: call.annotated(origin, stored) for origin, stored in call.look_up(search.n_best).items()
        }

        def translate(segments: Sequence[Segment], settings: Search) -> dict[int, Translation]:
            model = partial(self._search, call, settings.replace(n_best=n_best), batch_size)
            searched = translate_through(self.config.text_steps, segments, self.step_context, model)
            searched = rescored(searched, call.terms)
            return {
                segment.origin: call.annotated(segment.origin, self._finished(translation, search.n_best))
                for segment, translation in zip(segments, searched, strict=True)
            }

        rest = [segment for origin, segment in call.texts.items() if origin not in found]
        found |= translate(rest, search)
        if dict(wide := search.without_pruning()) != dict(search):
            # A narrow search has no runners-up, so what it could not get right is searched again in full.
            found |= translate(
                [segment for segment in rest if _needs_runners_up(found[segment.origin])], wide
            )
        return [found[origin] for origin in call.texts]

    def _search(
        self, call: GuidedCall, search: Search, batch_size: int | None, segments: Sequence[Segment]
    ) -> list[Translation]:
        tokenizer, sources = self.checkpoint.tokenizer, self.encode([segment.text for segment in segments])
        for segment, ids in zip(segments, sources, strict=True):
            if len(ids) > self._max_tokens:
                raise TooLongError(segment.origin, len(ids), self._max_tokens)
        outcomes = self.engine.search(sources, search, batch_size, call.guidance(segments))
        return [
            Translation.of(
                segment.text,
                outcome,
                tokenizer.decode,
                partial(damaged_words, tokenizer),
                unknown_characters=tokenizer.unknown in ids,
            )
            for segment, ids, outcome in zip(segments, sources, outcomes, strict=True)
        ]

    def check_lengths(self, sources: Sequence[str], data: str) -> None:
        for number, ids in enumerate(self.encode(sources) if self.config.longest_source is None else ()):
            if len(ids) > self._max_tokens:
                cause = TooLongError(number, len(ids), self._max_tokens).cause
                raise InputError(data, f"source {number + 1} ({shorten(sources[number], 40)!r}) has {cause}")

    def _finished(self, translation: Translation, n_best: int) -> Translation:
        best, config = translation.hypotheses[0], self.config
        unchanged = bool(best.terms) and best.text.strip() == translation.source.strip()  # and was searched
        raised = {"cut": best.cut, "unchanged": unchanged, "lost_characters": bool(best.damaged)}
        flags = translation.flags | {flag for flag in raised if raised[flag]}
        if config.translates is not False:
            languages = config.source_lang, config.target_lang
            findings = check(translation.source, best.text, *languages, flags=flags, damaged=best.damaged)
        else:  # a summary owes its source nothing
            findings = check("", "", flags=flags & {"cut"}, damaged=best.damaged)
        return replace(
            translation, hypotheses=translation.hypotheses[:n_best], flags=flags, findings=tuple(findings)
        )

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

    def tokenize(self, prepared: Iterable[Example], cleaning: Cleaning, report: ReadReport) -> Iterator[Pair]:
        tokenizer = self.checkpoint.tokenizer
        source_overhead = len(tokenizer.encode_sources([""])[0])
        if self.checkpoint.positions is not None:
            room = self.checkpoint.positions - source_overhead
            cleaning = cleaning.replace(max_length=min(cleaning.max_length, room))
        pairs = ((example.source, target) for example in prepared for target in example.targets)
        for chunk in in_chunks(pairs, 2000):
            sources, targets = zip(*chunk, strict=True)
            for source, target in zip(
                tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), strict=True
            ):
                lengths = len(source) - source_overhead, len(target) - 1
                if cleaning.admits(lengths, tokenizer.unknown in target, report):
                    yield source, target

    def corpus_collate(self, sources: Iterable[str]) -> Collate:
        return self.collate


def _needs_runners_up(translation: Translation) -> bool:
    missed_term = any(finding.kind == "terms" for finding in translation.findings)
    return missed_term or bool(translation.flags & {"pieced", "cut", "lost_characters"})


def _segments(texts: Sequence[str], contexts: Iterable[str | None] | None = None) -> list[Segment]:
    """Without `contexts`, a text that a reader gave keeps its own."""
    given = [context_of(Example(text, ())) for text in texts] if contexts is None else list(contexts)
    if isinstance(contexts, str) or len(given) != len(texts):
        raise BleuprintError(f"give a list of {len(texts)} contexts, one for each text")
    return [Segment(text, at, context=given[at]) for at, text in enumerate(texts)]
