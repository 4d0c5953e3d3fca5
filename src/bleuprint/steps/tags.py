"""Paired tags. A model translates worse around stand-ins for them, and puts them back in the wrong places.

So the sentence is translated without them, and the words inside each pair are translated alone. Each pair then
goes round the stretch of the sentence that is most like the translation of its words. If there is none, the
tags are left to the markup step.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from bleuprint.languages.scripts import UNSPACED
from bleuprint.markup.spans import Span, between, find_spans, has_words, mask_markup, tag_structure
from bleuprint.steps.base import StepContext, TextStep, Unchanged

_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\W{UNSPACED}]+['’]?|[^\w\s-]")
_WITHIN_WORD = regex.compile(r"[\p{Cased}\d]{2}")
_LEAST_LIKENESS = 0.4
_MOST_WORDS = 200  # the search for a stretch is quadratic
_WEIGHT_OF_PLACE, _WEIGHT_OF_LENGTH = 0.2, 0.4


class _TagPair(NamedTuple):
    opening: Span
    closing: Span
    start: int
    end: int
    """Of what it encloses, in the text without the pairs."""


class Tags(TextStep):
    def __init__(self, text: str, plain: str, pairs: Sequence[_TagPair]) -> None:
        self._plain, self._pairs = plain, pairs
        super().__init__(text, [plain.strip(), *(plain[pair.start : pair.end].strip() for pair in pairs)])

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        plain, pairs = _without_pairs(text)
        return cls(text, plain, pairs) if pairs else Unchanged(text, [text])

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        plain, theirs = _without_pairs(target)
        examples = [(self.parts[0], plain.strip())]
        for pair, words in zip(self._pairs, self.parts[1:], strict=True):
            alike = [other for other in theirs if other.opening.text == pair.opening.text]
            if len(alike) == 1:
                examples.append((words, plain[alike[0].start : alike[0].end].strip()))
        return list(dict.fromkeys(examples))

    def restore(self, outputs: Sequence[str]) -> str | None:
        if outputs == self.parts:
            return self.text
        sentence, *insides = outputs
        words = _words(sentence)
        trigrams = [_trigrams(sentence[start:end]) for start, end in words]
        stretches: dict[_TagPair, range] = {}
        for pair, inside in zip(self._pairs, insides, strict=True):  # an outer pair comes before those in it
            free = set(range(len(words)))
            for other, stretch in stretches.items():
                is_outer = other.closing.start > pair.closing.start
                free = free.intersection(stretch) if is_outer else free.difference(stretch)
            wanted = Counter(gram for start, end in _words(inside) for gram in _trigrams(inside[start:end]))
            place = pair.start / len(self._plain), pair.end / len(self._plain)
            if not (found := _most_alike(trigrams, free, wanted, place)):
                return None
            if sentence[slice(*words[found[0]])] in ",;:" and inside[:1] not in ",;:":
                found = found[1:] or found
            if sentence[words[found[-1]][1] - 1] in "'’" and found.stop in free:  # an elision keeps its word
                found = range(found.start, found.stop + 1)
            stretches[pair] = self._closed_up(pair, found, stretches, free)
        places = {pair: (words[stretch[0]][0], words[stretch[-1]][1]) for pair, stretch in stretches.items()}
        tagged = self._with_tags(sentence, places)
        return tagged if _enclosed(tagged) == _enclosed(self.text) else None

    def _closed_up(
        self, pair: _TagPair, found: range, placed: dict[_TagPair, range], free: set[int]
    ) -> range:
        """A pair that follows straight on another leaves no words between them."""
        for other, stretch in placed.items():
            follows = (
                other.closing.end <= pair.opening.start and not self._plain[other.end : pair.start].strip()
            )
            if follows and stretch.stop < found.start and free.issuperset(range(stretch.stop, found.start)):
                return range(stretch.stop, found.stop)
        return found

    def _with_tags(self, sentence: str, places: dict[_TagPair, tuple[int, int]]) -> str:
        insertions = []
        for pair, (start, end) in places.items():
            # A space that was inside the pair stays inside.
            start -= self._plain[pair.start] == " " == sentence[start - 1 : start]
            end += self._plain[pair.end - 1] == " " == sentence[end : end + 1]
            insertions += [
                (start, True, pair.opening.start, pair.opening.text),
                (end, False, pair.closing.start, pair.closing.text),
            ]
        for place, *_, tag in sorted(insertions, reverse=True):
            sentence = sentence[:place] + tag + sentence[place:]
        return sentence

    def fallback(self) -> TextStep:
        return Unchanged(self.text, [self.text])


def _without_pairs(text: str) -> tuple[str, list[_TagPair]]:
    """Takes out the pairs that enclose whole words. Those of `<b>%s</b>` and `<u>S</u>ave` stay."""
    spans = {span.start: span for span in find_spans(text) if span.partner is not None}
    if not spans or not has_words(text) or len(text.split()) > _MOST_WORDS:
        return text, []
    tags = []
    for opening in (span for span in spans.values() if span.opens):
        closing = spans[opening.partner or 0]
        cuts_word = any(
            _WITHIN_WORD.match(text[tag.start - 1 : tag.start] + text[tag.end : tag.end + 1])
            for tag in (opening, closing)
        )
        inside = text[opening.end : closing.start]
        if not cuts_word and (has_words(inside) or any(map(str.isdigit, mask_markup(inside)))):
            tags += [opening, closing]
    tags.sort(key=lambda tag: tag.start)
    plain, places = "", {}
    *pieces, rest = between(text, tags)
    for piece, tag in zip(pieces, tags, strict=True):
        # Between two paragraphs or cells, the tags were all that kept the words apart.
        plain += " " * bool(_WITHIN_WORD.match(plain[-1:] + piece[:1])) + piece
        places[tag.start] = len(plain)
    pairs = [
        _TagPair(tag, spans[tag.partner or 0], places[tag.start], places[tag.partner or 0])
        for tag in tags
        if tag.opens
    ]
    return plain + rest, pairs


def _enclosed(text: str) -> tuple[object, ...]:
    """How the tags nest, and which placeholders and addresses each pair holds."""
    spans = find_spans(text)
    held = sorted(
        (pair.text, span.text)
        for pair in spans
        if pair.opens
        for span in spans
        if span.kind != "tag" and pair.start < span.start < (pair.partner or 0)
    )
    return tag_structure(spans), held


def _words(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in _WORD.finditer(mask_markup(text, "x"))]


def _trigrams(word: str) -> list[str]:
    padded = f" {word.casefold()} "
    return [padded[start : start + 3] for start in range(len(padded) - 2)]


def _most_alike(
    words: Sequence[list[str]], free: set[int], wanted: Counter[str], place: tuple[float, float]
) -> range:
    """The stretch of `free` words with most of the `wanted` trigrams, at about their length, near `place`."""
    size, best, best_score = wanted.total(), range(0), -1.0
    for first in sorted(free):
        left, shared, length, last = wanted.copy(), 0, 0, first
        while last in free and length < 2 * size + 10:
            for trigram in words[last]:
                shared += left[trigram] > 0
                left[trigram] -= 1
            length += len(words[last])
            last += 1
            likeness = 2 * shared / (size + length)
            distance = abs(first / len(words) - place[0]) + abs(last / len(words) - place[1])
            score = (
                likeness
                - _WEIGHT_OF_PLACE * distance
                + _WEIGHT_OF_LENGTH * min(length, size) / max(length, size)
            )
            if likeness >= _LEAST_LIKENESS and score > best_score:
                best, best_score = range(first, last), score
    return best
