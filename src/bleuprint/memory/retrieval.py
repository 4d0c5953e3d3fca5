"""Looking a source up in one or several memories."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from bleuprint.formats.examples import Example
from bleuprint.languages.plurals import cldr_rule
from bleuprint.markup.spans import mask_markup
from bleuprint.memory.adaptation import adapt, template
from bleuprint.memory.pair import StoredPair
from bleuprint.memory.similarity import similarity, words
from bleuprint.memory.store import Languages, Store, Transaction

_CANDIDATES = 40  # from each store's index
_NEAR = 0.5
_FEW_WORDS = 4
_COVERAGE_WEIGHT = 1.5  # against similarity


@dataclass(frozen=True)
class Match:
    """A stored pair, and how near its source is to one that was looked up."""

    source: str
    target: str
    similarity: float
    """From 0 to 1, by the edit distance in words. Only the same text has 1."""
    kind: Literal["exact", "adapted", "close"] = "close"
    """An adapted match differs only in numbers or placeholders. A close one guides the search."""
    learnt: int = field(default=0, compare=False, repr=False)
    """For a correction: when it was added."""
    other_context: str | None = field(default=None, compare=False, repr=False)
    """The sense that a reused pair was stored for, if that is not the one that was asked for."""

    @property
    def is_correction(self) -> bool:
        return self.learnt > 0

    @property
    def is_near(self) -> bool:
        """Near enough to show to a translator."""
        return self.similarity >= _NEAR


class Reuse(NamedTuple):
    """Translations that need no search, best first, and the match behind the first."""

    texts: list[str]
    match: Match


@dataclass(frozen=True)
class Memory:
    stores: Sequence[Store]
    """Of two pairs that are equally new, the later store's wins."""
    languages: Languages = (None, None)
    hidden: frozenset[tuple[str, str]] = frozenset()
    has_close_matches: bool = True

    def without(self, examples: Iterable[Example]) -> "Memory":
        """This memory as if it lacked `examples`, so that they can be scored."""
        pairs = {
            (example.source.strip(), target.strip()) for example in examples for target in example.targets
        }
        return replace(self, hidden=self.hidden | pairs)

    @contextmanager
    def open(self) -> Iterator["Lookup"]:
        """Writers wait for the block to end, so keep searches out of it."""
        with ExitStack() as stack:
            opened = list(filter(None, (stack.enter_context(store.reading()) for store in self.stores)))
            for store in opened:
                store.require(self.languages)
            yield Lookup(opened, self.hidden, self.languages[1])

    @property
    def is_empty(self) -> bool:
        with self.open() as lookup:
            return lookup.is_empty


class Lookup:
    """Sources must be composed (NFC), as all stored text is."""

    def __init__(
        self, stores: Sequence[Transaction], hidden: frozenset[tuple[str, str]], target_lang: str | None
    ) -> None:
        self._stores, self._hidden, self._target_lang = stores, hidden, target_lang

    @property
    def is_empty(self) -> bool:
        return not self._stores

    def reuse(
        self, source: str, context: str | None = None, count: int | None = None, any_form: bool = True
    ) -> Reuse | None:
        """The stored translations of `source`, or else those that can be adapted to it.

        With `count`, they are of the plural form for that number. A pair that names no form needs `any_form`.
        """

        def usable(by_store: Iterable[Sequence[StoredPair]]) -> list[StoredPair]:
            ranked = self._ranked(by_store, context, count)
            return [pair for pair in ranked if any_form or pair.plural_count is not None]

        text = source.strip()
        if exact := usable(store.with_source(text) for store in self._stores):
            targets = dict.fromkeys(pair.target for pair in exact)
            texts = [source.replace(text, target, 1) for target in targets]
            return Reuse(texts, _match(exact[0], 1.0, "exact", context))
        for pair in usable(store.with_template(text) for store in self._stores):
            adapted = adapt(pair.source, pair.target, source, self._target_lang)
            if adapted is not None and self._best_version(pair.source, context, count) == pair:
                return Reuse([adapted], _match(pair, similarity(text, pair.source), "adapted", context))
        return None

    def close(self, source: str, count: int, context: str | None = None) -> list[Match]:
        """Up to `count` matches that cover the words of `source` between them, the most similar first."""
        found = self._ranked((store.near(source, _CANDIDATES) for store in self._stores), context)
        if len(words(mask_markup(source))) < _FEW_WORDS:
            found = [pair for pair in found if not _has_other_values(pair.source, source)]
        similarities = {pair.source: similarity(source.strip(), pair.source) for pair in found}
        matches = [
            Match(stored, pair.target, similarities[stored], learnt=pair.learnt)
            for stored in _covering(source, similarities, count)
            if (pair := self._best_version(stored, context))
        ]
        return sorted(matches, key=lambda match: -match.similarity)

    def versions(self, source: str) -> list[StoredPair]:
        return self._ranked((store.with_source(source) for store in self._stores), None)

    def _best_version(self, source: str, context: str | None, count: int | None = None) -> StoredPair | None:
        """A pair that was corrected guides no longer."""
        versions = (store.with_source(source) for store in self._stores)
        return next(iter(self._ranked(versions, context, count)), None)

    def _ranked(
        self, by_store: Iterable[Sequence[StoredPair]], context: str | None, count: int | None = None
    ) -> list[StoredPair]:
        """Those that fit the context best come first; among equals, corrections and then the newest."""
        ranked = {
            (_fit(pair, context), pair.learnt, pair.date, number, pair.position): pair
            for number, pairs in enumerate(by_store)
            for pair in pairs
            if pair[:2] not in self._hidden and not self._is_other_form(pair, count)
        }
        return [ranked[key] for key in sorted(ranked, reverse=True)]

    def _is_other_form(self, pair: StoredPair, count: int | None) -> bool:
        if count is None or pair.plural_count is None or pair.plural_count == count:
            return False
        category = cldr_rule(self._target_lang)
        return category is None or category(pair.plural_count) != category(count)


def _match(
    pair: StoredPair, similarity: float, kind: Literal["exact", "adapted"], context: str | None
) -> Match:
    return Match(
        pair.source, pair.target, similarity, kind, pair.learnt, None if _fit(pair, context) else pair.sense
    )


def _has_other_values(stored: str, source: str) -> bool:
    """In a text of few words, the values decide what the words mean: `%s left`, `{username} left`."""
    return stored != source.strip() and template(stored) == template(source)


def _fit(pair: StoredPair, context: str | None) -> int:
    """2 for a pair that is meant for the context, 1 for one that names no other sense, and else 0."""
    if pair.is_for_all_contexts or (pair.context == context if context else pair.sense is None):
        return 2
    return 1 if pair.sense is None else 0


def _covering(source: str, similarities: dict[str, float], count: int) -> Iterator[str]:
    """The most similar, and then greedily: a word or pair of words is worth half for each time it was covered."""
    worth = dict.fromkeys(_ngrams(source), 1.0)
    shared = {stored: sorted(_ngrams(stored) & worth.keys()) for stored in similarities}
    weight = 0.0
    for _ in range(min(count, len(shared))):
        scores = {
            stored: similarities[stored] + weight * sum(map(worth.__getitem__, ngrams))
            for stored, ngrams in shared.items()
        }
        yield (best := max(scores, key=scores.__getitem__))
        for ngram in shared.pop(best):
            worth[ngram] /= 2
        weight = _COVERAGE_WEIGHT / max(1, len(worth))


def _ngrams(text: str) -> set[str]:
    found = words(text)
    return {*found, *map(" ".join, pairwise(found))}
