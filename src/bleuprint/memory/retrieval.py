"""Looking a source up in one or several memories."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from bleuprint.formats.examples import Example
from bleuprint.memory.adaptation import adapt
from bleuprint.memory.similarity import similarity, words
from bleuprint.memory.store import Entry, Languages, Store, Transaction

_CANDIDATES = 40  # from each store's index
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
            yield Lookup(opened, self.hidden)

    @property
    def is_empty(self) -> bool:
        with self.open() as lookup:
            return lookup.is_empty


class Lookup:
    """Sources must be composed (NFC), as all stored text is."""

    def __init__(self, stores: Sequence[Transaction], hidden: frozenset[tuple[str, str]]) -> None:
        self._stores, self._hidden = stores, hidden

    @property
    def is_empty(self) -> bool:
        return not self._stores

    def reuse(self, source: str, context: str | None = None) -> Reuse | None:
        """The stored translations of `source`, or else those that can be adapted to it."""
        text = source.strip()
        if exact := self._ranked([store.with_source(text) for store in self._stores], context):
            targets = dict.fromkeys(entry.target for entry in exact)
            texts = [source.replace(text, target, 1) for target in targets]
            return Reuse(texts, Match(text, exact[0].target, 1.0, "exact"))
        for entry in self._ranked([store.with_template(text) for store in self._stores], context):
            adapted = adapt(entry.source, entry.target, source)
            if adapted is not None and self._best_version(entry.source, context) == entry:
                return Reuse([adapted], Match(*entry[:2], similarity(text, entry.source), "adapted"))
        return None

    def close(self, source: str, count: int, context: str | None = None) -> list[Match]:
        """Up to `count` matches that cover the words of `source` between them, the most similar first."""
        found = self._ranked([store.near(source, _CANDIDATES) for store in self._stores], context)
        similarities = {entry.source: similarity(source.strip(), entry.source) for entry in found}
        matches = [
            Match(stored, entry.target, similarities[stored])
            for stored in _covering(source, similarities, count)
            if (entry := self._best_version(stored, context))
        ]
        return sorted(matches, key=lambda match: -match.similarity)

    def _best_version(self, source: str, context: str | None) -> Entry | None:
        """A pair that was corrected guides no longer."""
        return next(iter(self._ranked([store.with_source(source) for store in self._stores], context)), None)

    def _ranked(self, by_store: Sequence[Sequence[Entry]], context: str | None) -> list[Entry]:
        """Those that fit the context come first; among equals, corrections and then the newest."""

        def rank(number: int, entry: Entry) -> tuple[bool, int, str, int, int]:
            # A correction without a context is meant for all.
            fits = not context or entry.context == context or (entry.learnt > 0 and not entry.context)
            return fits, entry.learnt, entry.date, number, entry.position

        ranked = {
            rank(number, entry): entry
            for number, entries in enumerate(by_store)
            for entry in entries
            if entry[:2] not in self._hidden
        }
        return [ranked[key] for key in sorted(ranked, reverse=True)]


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
