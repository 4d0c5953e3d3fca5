"""Paired tags. A model translates worse around stand-ins for them, and puts them back in the wrong places.

So the sentence is translated without them, and the words inside each pair are translated alone. Each pair then
goes round the stretch of the sentence that is most like the translation of its words. If there is none, the
tags are left to the markup step. A word that a tag splits, as in `<b>W</b>elcome`, is translated whole.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from bleuprint.languages.scripts import UNSPACED
from bleuprint.markup.spans import Span, between, find_spans, has_words, mask_markup, tag_structure
from bleuprint.steps.base import StepContext, TextStep, Unchanged

_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\W{UNSPACED}]+['’]?|[^\w\s-]")
_TOUCHING = regex.compile(r"[\p{Cased}\d]{2}")
_ONE_WORD = regex.compile(r"\p{Cased}\p{Ll}|\p{Lu}{2}")
_LETTERS, _LETTERS_BEFORE = regex.compile(r"\p{Cased}*"), regex.compile(r"(?r)\p{Cased}*")
_EMPHASIS = regex.compile(r"(?i)</?(?:b|i|u|em|strong)[\s>]")
_WITHIN_LINE = regex.compile(
    r"(?i)</?(?:b|i|u|em|strong|a|big|font|g|mark|small|span|(?:inline)?\d+)[\s>]|[\[\]]"
)
_LEAST_LIKENESS = 0.4
_MOST_WORDS, _MOST_TAGS, _MOST_CHARACTERS = 200, 100, 3000  # the search for a stretch is quadratic
_WEIGHT_OF_PLACE, _WEIGHT_OF_LENGTH = 0.2, 0.4


class _TagPair(NamedTuple):
    opening: Span
    closing: Span
    start: int
    end: int
    """Of the words that it encloses or splits, in the text without the pairs."""
    letters: tuple[int, int] | None = None
    """For a pair around a part of one word: where in the word that starts and ends."""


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
            # A tag on one letter may mark a key, which the translator has put in any word.
            if len(alike) == 1 and not (pair.letters or alike[0].letters):
                examples.append((words, plain[alike[0].start : alike[0].end].strip()))
        return list(dict.fromkeys(examples))

    def restore(self, outputs: Sequence[str]) -> str | None:
        if outputs == self.parts:
            return self.text
        sentence, *insides = outputs
        words = _words(sentence)
        stretches: dict[_TagPair, range] = {}
        for pair, inside in zip(self._pairs, insides, strict=True):  # an outer pair comes before those in it
            if not (stretch := self._stretch(pair, inside, sentence, words, stretches)):
                return None
            stretches[pair] = stretch
        places = {pair: (words[stretch[0]][0], words[stretch[-1]][1]) for pair, stretch in stretches.items()}
        tagged = self._with_tags(sentence, places)
        return tagged if _enclosed(tagged) == _enclosed(self.text) else None

    def _stretch(
        self,
        pair: _TagPair,
        inside: str,
        sentence: str,
        words: Sequence[tuple[int, int]],
        placed: dict[_TagPair, range],
    ) -> range:
        """The `words` of `sentence` that say what `inside` says. Empty if there are none."""
        free = set(range(len(words)))
        for other, stretch in placed.items():
            if pair.letters and (other.start, other.end) == (pair.start, pair.end):
                return stretch
            is_outer = other.closing.start > pair.closing.start
            free = free.intersection(stretch) if is_outer else free.difference(stretch)
        trigrams = [_trigrams(sentence[start:end]) for start, end in words]
        wanted = Counter(gram for start, end in _words(inside) for gram in _trigrams(inside[start:end]))
        place = pair.start / len(self._plain), pair.end / len(self._plain)
        if not (found := _most_alike(trigrams, free, wanted, place)):
            # Stand-ins would cut a split word in two, so the word in its place is the better guess.
            return _word_at(place[0], sentence, words, free) if pair.letters else found
        if sentence[slice(*words[found[0]])] in ",;:" and inside[:1] not in ",;:":
            found = found[1:] or found
        if sentence[words[found[-1]][1] - 1] in "'’" and found.stop in free:  # an elision keeps its word
            found = range(found.start, found.stop + 1)
        return self._closed_up(pair, found, placed, free)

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
            if pair.letters:
                first, last = pair.letters
                if last < pair.end - pair.start:
                    end = min(start + last, end)
                start = min(start + first, end - 1)
            # A space that was inside the pair stays inside.
            if self._plain[pair.start] == " " == sentence[start - 1 : start]:
                start -= 1
            if self._plain[pair.end - 1] == " " == sentence[end : end + 1]:
                end += 1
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
    """Takes out the pairs that enclose words or parts of one. Those of `<b>%s</b>` and `m<sup>2</sup>` stay."""
    spans = {span.start: span for span in find_spans(text) if span.partner is not None}
    if not 0 < len(spans) <= _MOST_TAGS or not has_words(text) or len(text.split()) > _MOST_WORDS:
        return text, []
    tags = []
    for opening in (span for span in spans.values() if span.opens):
        closing = spans[opening.partner or 0]
        inside = text[opening.end : closing.start]
        says_something = has_words(inside) or any(map(str.isdigit, mask_markup(inside)))
        if says_something and _can_go(opening, text) and _can_go(closing, text):
            tags += [opening, closing]
    tags.sort(key=lambda tag: tag.start)
    plain, places, splitting = _taken_out(text, tags)
    if len(plain) > _MOST_CHARACTERS:
        return text, []
    pairs = []
    for tag in (tag for tag in tags if tag.opens):
        first, last = start, end = places[tag.start], places[tag.partner or 0]
        if start in splitting:
            start = next(_LETTERS_BEFORE.finditer(plain, 0, start)).start()
        if end in splitting:
            end = next(_LETTERS.finditer(plain, end)).end()
        is_part_of_word = (start, end) != (first, last) and plain[start:end].isalpha()
        letters = (first - start, last - start) if is_part_of_word else None
        pairs.append(_TagPair(tag, spans[tag.partner or 0], start, end, letters))
    return plain, pairs


def _can_go(tag: Span, text: str) -> bool:
    neighbours = text[tag.start - 1 : tag.start] + text[tag.end : tag.end + 1]
    return not _TOUCHING.match(neighbours) or _split_word([tag], neighbours)


def _split_word(tags: Sequence[Span], neighbours: str) -> bool:
    """Whether the two characters around a run of tags are of one word. Not so in `</span><span>`."""
    allowed = _WITHIN_LINE if len({tag.opens for tag in tags}) == 1 else _EMPHASIS
    return bool(_ONE_WORD.match(neighbours)) and all(allowed.match(tag.text) for tag in tags)


def _taken_out(text: str, tags: Sequence[Span]) -> tuple[str, dict[int, int], set[int]]:
    """The text without `tags`, the place there of each tag's start, and the places that are inside a word."""
    plain, *pieces = between(text, tags)
    places, splitting, run = {}, set(), []
    for tag, piece in zip(tags, pieces, strict=True):
        places[tag.start] = len(plain)
        run.append(tag)
        if not piece:
            continue
        neighbours = plain[-1:] + piece[0]
        if _split_word(run, neighbours):
            splitting.add(len(plain))
        elif _TOUCHING.match(neighbours):  # between two cells, the tags were all that kept the words apart
            plain += " "
        plain, run = plain + piece, []
    return plain, places, splitting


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


def _word_at(share: float, sentence: str, words: Sequence[tuple[int, int]], free: set[int]) -> range:
    """The `free` word that starts nearest to this share of the sentence, if there is one."""
    distances = {
        number: abs(start / len(sentence) - share)
        for number, (start, _) in enumerate(words)
        if number in free and sentence[start].isalpha()
    }
    if not distances:
        return range(0)
    nearest = min(distances, key=distances.__getitem__)
    return range(nearest, nearest + 1)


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
