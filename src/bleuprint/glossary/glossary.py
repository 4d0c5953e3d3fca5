"""Finding a glossary's terms in a source, and checking a translation against them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from bleuprint.glossary.terms import Term
from bleuprint.languages.inflection import VOWELS, is_english_verb
from bleuprint.memory.similarity import WORD_OR_MARK

EVERYWHERE = "*"
"""As a source: the term's forbidden targets are forbidden in every translation."""

_MIN_STEM = 4  # letters
_ENGLISH_PLURAL = regex.compile(r"(?<=...)s$|(?<=..(?:[sxzo]|[cs]h))es$")


class Occurrence(NamedTuple):
    term: Term
    places: tuple[tuple[int, int], ...] = ()
    """Where it starts and ends in the source, each time that its target can stand for it."""
    as_verb: bool = False
    """The source has it only as a verb, and its targets are none."""


@dataclass
class _Node:
    """Of a trie over the words of source terms."""

    children: dict[str, "_Node"] = field(default_factory=dict)
    terms: list[tuple[list[str], Term]] = field(default_factory=list)
    """Those that end here, each with its words as written."""


class _Span(NamedTuple):
    """The greater of two that overlap wins."""

    length: int
    closeness: int
    """2 for a term as written, 1 for another case, 0 for an inflected form."""
    layer: int
    start: int


class Glossary:
    """Immutable, so threads may share it."""

    def __init__(self, terms: Iterable[Term] = (), language: str | None = None) -> None:
        """`language` is that of the sources; it decides which endings a term may have there."""
        self._english = language in (None, "en")
        self._tries = [_Node()]
        self._everywhere: list[Occurrence] = []
        for term in terms:
            if term.source == EVERYWHERE:
                self._everywhere.append(Occurrence(term))
                continue
            node, words = self._tries[0], [word[0] for word in _words(term.source)]
            for word in words:
                node = node.children.setdefault(self._stem(word.casefold()), _Node())
            node.terms.append((words, term))

    def overridden_by(self, other: "Glossary") -> "Glossary":
        """Both, without compiling either again. Where both hold a term, `other`'s is used."""
        both = Glossary()
        both._english, both._tries = other._english, self._tries + other._tries
        both._everywhere = self._everywhere + other._everywhere
        return both

    def find(self, source: str, skipped: Collection[str] = ()) -> list[Occurrence]:
        """The terms of a `source` without markup. Of two that overlap, the longer wins.

        A term may reach across `skipped` words.
        """
        located = [word for word in _words(source) if word[0] not in skipped]
        words = [word[0] for word in located]
        spans = {span: term for start in range(len(words)) for span, term in self._starting(words, start)}
        free, winners = set(range(len(words))), []
        for span in sorted(spans, key=lambda span: (span[:-1], -span.start), reverse=True):
            if free >= (covered := set(range(span.start, span.start + span.length))):
                free -= covered
                winners.append((span.start, span.start + span.length, spans[span]))
        places, folded = defaultdict[Term, list[tuple[int, int]]](list), [word.casefold() for word in words]
        for start, end, term in sorted(winners, key=lambda winner: winner[0]):
            usable = places[term]
            if not (
                self._english
                and term.is_no_verb
                and is_english_verb(folded[:start][-1:], folded[end : end + 1])
            ):
                usable.append((located[start].start(), located[end - 1].end()))
        return [
            *(Occurrence(term, tuple(found), not found) for term, found in places.items()),
            *self._everywhere,
        ]

    def _starting(self, words: list[str], start: int) -> Iterator[tuple[_Span, Term]]:
        for layer, trie in enumerate(self._tries):
            nodes, end = [trie], start
            while nodes and end < len(words):
                stems, end = self._possible_stems(words[end]), end + 1
                nodes = [node.children[stem] for node in nodes for stem in stems if stem in node.children]
                for written, term in (entry for node in nodes for entry in node.terms):
                    if (closeness := _closeness(written, words[start:end])) is not None:
                        yield _Span(end - start, closeness, layer, start), term

    def _stem(self, word: str) -> str:
        return word[:-1] if not self._english and len(word) > _MIN_STEM and word[-1] in VOWELS else word

    def _possible_stems(self, written: str) -> list[str]:
        """English words end in plurals only, since other endings change their meaning: space, spacing."""
        word = written.casefold()
        if not self._english:
            stems = [self._stem(word), *(word[:-cut] for cut in (1, 2) if len(word) - cut >= _MIN_STEM)]
        elif word.endswith("s"):
            stems = [word, _ENGLISH_PLURAL.sub("", word), word[:-1] if len(word) > 3 else word]
            if word.endswith("ies"):
                stems.append(word[:-3] + "y")
        else:
            return [word]
        if written[:-1].isupper() and written.endswith("s"):  # IDs
            stems.append(word[:-1])
        return list(dict.fromkeys(stems))


def shortfall(occurrence: Occurrence, output: str) -> int:
    """How many more times the source has the term than `output` uses it."""
    if not occurrence.term.targets:
        return 0
    return max(0, len(occurrence.places) - len(occurrence.term.used.findall(output)))


def forbidden_in(text: str, terms: Sequence[Term]) -> list[str]:
    """A forbidden word does not count where it lies within a target of one of the `terms`."""
    found = [match for term in terms if term.forbidden for match in term.avoided.finditer(text)]
    if not found:
        return []
    allowed = [match.span() for term in terms for match in term.used.finditer(text)]
    return [
        match[0]
        for match in found
        if not any(start <= match.start() and match.end() <= end for start, end in allowed)
    ]


def _words(text: str) -> list[regex.Match[str]]:
    return [word for word in WORD_OR_MARK.finditer(text.replace("’", "'")) if word[0] != "-"]


def _closeness(term: list[str], found: list[str]) -> int | None:
    """None where the term is an acronym and the text is not: IT is not `it`."""
    if term == found:
        return 2
    pairs = list(zip(term, found, strict=True))
    if any(
        1 < len(word) <= _MIN_STEM and word.isupper() and not seen.startswith(word) for word, seen in pairs
    ):
        return None
    return int(all(word.casefold() == seen.casefold() for word, seen in pairs))
