"""Finding a glossary's terms in a source, and checking a translation against them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from bleuprint.glossary.terms import VOWELS, Term
from bleuprint.markup.accelerators import without_accelerator
from bleuprint.memory.similarity import words_and_marks

EVERYWHERE = "*"
"""As a source: the term's forbidden targets are forbidden in every translation."""

_MIN_PART = 4  # letters of a term that is noticed inside a longer word
_ENGLISH_PLURAL = regex.compile(r"(?<=...)s$|(?<=..(?:[sxzo]|[cs]h))es$")


class Occurrence(NamedTuple):
    term: Term
    times: int
    required: bool = True
    """False for a term that is only part of a longer word, as `page` is of `homepage`."""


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
                self._everywhere.append(Occurrence(term, 1))
                continue
            node, words = self._tries[0], _words(term.source)
            for word in words:
                node = node.children.setdefault(self._stem(word.casefold()), _Node())
            node.terms.append((words, term))

    def overridden_by(self, other: "Glossary") -> "Glossary":
        """Both, without compiling either again. Where both hold a term, `other`'s is used."""
        both = Glossary()
        both._english, both._tries = other._english, self._tries + other._tries
        both._everywhere = self._everywhere + other._everywhere
        return both

    def find(self, source: str) -> list[Occurrence]:
        """The terms of `source`. Of two that overlap, the longer wins."""
        words = _words(source)
        spans = {span: term for start in range(len(words)) for span, term in self._starting(words, start)}
        free, winners = set(range(len(words))), []
        for span in sorted(spans, key=lambda span: (span[:-1], -span.start), reverse=True):
            if free >= (covered := set(range(span.start, span.start + span.length))):
                free -= covered
                winners.append(span)
        found = Counter(spans[span] for span in sorted(winners, key=lambda span: span.start))
        parts = dict.fromkeys(self._inside(words[place].casefold()) for place in sorted(free))
        return [
            *(Occurrence(term, times) for term, times in found.items()),
            *(Occurrence(term, 1, False) for term in parts if term and term.targets and term not in found),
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

    def _inside(self, word: str) -> Term | None:
        """The longest term of one word that `word` begins or ends with."""
        for length in range(min(len(word) - 1, 40), _MIN_PART - 1, -1):
            for part in (word[:length], word[-length:], word[:length] + "e"):  # create, creating
                for trie in reversed(self._tries):
                    if (node := trie.children.get(self._stem(part))) and node.terms:
                        return node.terms[-1][1]
        return None

    def _stem(self, word: str) -> str:
        return word[:-1] if not self._english and len(word) > _MIN_PART and word[-1] in VOWELS else word

    def _possible_stems(self, written: str) -> list[str]:
        """English words end in plurals only, since other endings change their meaning: space, spacing."""
        word = written.casefold()
        if not self._english:
            stems = [self._stem(word), *(word[:-cut] for cut in (1, 2) if len(word) - cut >= _MIN_PART)]
        elif word.endswith("s"):
            stems = [word, _ENGLISH_PLURAL.sub("", word), word[:-1] if len(word) > 3 else word]
            stems += [word[:-3] + "y"] * word.endswith("ies")
        else:
            return [word]
        stems += [word[:-1]] * (written[:-1].isupper() and written.endswith("s"))  # IDs
        return list(dict.fromkeys(stems))


class Verdict(NamedTuple):
    used: list[Term]
    missed: list[Term]
    forbidden: list[str]
    """As the translation writes them."""


def judge(occurrences: Sequence[Occurrence], translation: str) -> Verdict:
    required = [occurrence.term for occurrence in occurrences if occurrence.required]
    # An underscore or an ampersand may belong to a term, or be an accelerator inside it.
    texts = translation, without_accelerator(translation)
    used = [term for term in required if term.targets and any(map(term.inflected.search, texts))]
    missed = [term for term in required if term.targets and term not in used]
    return Verdict(used, missed, forbidden_in(texts[1], required))


def forbidden_in(text: str, terms: Sequence[Term]) -> list[str]:
    """A forbidden word does not count where it lies within a target of one of the `terms`."""
    found = [match for term in terms if term.forbidden for match in term.avoided.finditer(text)]
    if not found:
        return []
    allowed = [match.span() for term in terms if term.targets for match in term.whole.finditer(text)]
    return [
        match[0]
        for match in found
        if not any(start <= match.start() and match.end() <= end for start, end in allowed)
    ]


def _words(text: str) -> list[str]:
    return [word for word in words_and_marks(text.replace("’", "'")) if word != "-"]


def _closeness(term: list[str], found: list[str]) -> int | None:
    """None where the term is an acronym and the text is not: IT is not `it`."""
    if term == found:
        return 2
    pairs = list(zip(term, found, strict=True))
    if any(
        1 < len(word) <= _MIN_PART and word.isupper() and not seen.startswith(word) for word, seen in pairs
    ):
        return None
    return int(all(word.casefold() == seen.casefold() for word, seen in pairs))
