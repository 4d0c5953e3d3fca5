"""What is not language passes through the model as stand-ins, which any tokenizer can spell and models copy.

A number stands in for a number, so that the words around it take the right form and order, and an identifier
for itself; `Z1`, `Z2` and so on stand in for the rest. An output that loses one is rejected. When all are, the
text is tried with `Z1` for everything, and then piece by piece.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex

from bleuprint.markup.placeholders import COUNT_MARK, POSITION
from bleuprint.markup.spans import (
    Span,
    between,
    empty_pairs,
    find_identifiers,
    find_spans,
    interleave,
    position_of,
    tag_structure,
)
from bleuprint.steps.base import Skipped, Split, StepContext, TextStep, Unchanged

STAND_IN_LETTERS = "ZYXW123456789"
STAND_INS = [letter + digit for letter in "ZYXW" for digit in "123456789"]
# Too large to be spelt out, and of the general plural form in Slavic languages too.
_NUMBERS = [tens + units for units in "5678" for tens in "23456789"]
_JOINS = regex.compile(r"[-./:_=,+*@#$|]{0,3}")
_LONGEST_SHOWN_IDENTIFIER = 100
_NUMBER_STANDS_FREE = regex.compile(r"(?<![\w.,$#])")
_ELISION = regex.compile(r"\p{L}'")
_LANGUAGE = regex.compile(r"[\p{L}\d](?:.*[\p{L}\p{M}\d])?", regex.DOTALL)


@dataclass(frozen=True)
class _Slot:
    """Spans that share one stand-in, such as `%s.%s`, `</b></a>` or `<b>%d</b>`."""

    span: Span
    """From the first to the last. Its kind is `tag` only if theirs all are."""
    members: tuple[Span, ...]
    stand_in: str = ""
    padded: tuple[bool, bool] = (False, False)
    """Whether a space was put before and after the stand-in, to keep it apart from a word."""


class StandIns(TextStep):
    natural = True
    """Whether to try numbers for numbers, and identifiers for themselves."""

    def __init__(self, text: str, slots: Sequence[_Slot], context: StepContext) -> None:
        self._slots, self._context = slots, context
        super().__init__(text, [_masked(text, slots)])

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        slots = _find_slots(text, context)
        filled = _with_stand_ins(text, slots, cls.natural)
        step: TextStep
        if context.training:
            step = cls(text, filled, context) if len(filled) == len(slots) else Unchanged(text, [text])
        elif not any(map(str.isalpha, "".join(between(text, [slot.span for slot in slots])))):
            step = Skipped.prepare(text, context)
        elif not slots:
            step = Unchanged(text, [text])
        elif len(filled) == len(slots):
            step = cls(text, filled, context)
        else:
            step = _Piecewise(text, slots, context)
        if not step.flag and any(
            span.kind == "unreadable" and span.text[0].isalpha() for slot in slots for span in slot.members
        ):
            step.flag = "unknown_characters"
        return step

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        """No pair teaches losing a stand-in: what only one side has stays as text there, or goes if it is a tag."""
        target_slots = _find_slots(target, self._context)
        if not (self._slots or target_slots):
            return [(self.text, target)]
        our_openings, their_openings = _openings(self.text), _openings(target)
        waiting: defaultdict[str, deque[_Slot]] = defaultdict(deque)
        for slot in sorted(target_slots, key=lambda slot: position_of(slot.span)):
            waiting[_identity(slot, their_openings)].append(slot)
        ours, theirs = [], []
        for slot in sorted(self._slots, key=lambda slot: position_of(slot.span)):
            if alike := waiting[_identity(slot, our_openings)]:
                ours.append(slot)
                theirs.append(_with_stand_in(target, alike.popleft(), slot.stand_in))
        pair = _for_training(self.text, self._slots, ours), _for_training(target, target_slots, theirs)
        return [pair if all(map(str.strip, pair)) else (self.text, target)]

    def restore(self, outputs: Sequence[str]) -> str | None:
        if outputs == self.parts:
            return self.text
        waiting: defaultdict[str, deque[_Slot]] = defaultdict(deque)
        for slot in self._slots:
            waiting[slot.stand_in.upper()].append(slot)
        restored, *rest = self._stand_in.split(outputs[0])
        for stand_in, words in zip(rest[::2], rest[1::2], strict=True):
            if not waiting[stand_in.upper()]:
                return None
            slot = waiting[stand_in.upper()].popleft()
            restored = restored.rstrip(" ") if slot.padded[0] else restored
            # In an ICU message, a straight apostrophe would quote the placeholder.
            if slot.span.text[0] == "{" and _ELISION.search(restored[-2:]):
                restored = restored[:-1] + "’"
            restored += slot.span.text + (words.lstrip(" ") if slot.padded[1] else words)
        if any(waiting.values()) or _form(restored) != self._form:
            return None
        return restored

    def fallback(self) -> TextStep:
        plain = _with_stand_ins(self.text, self._slots, natural=False)
        if plain == self._slots or len(plain) < len(self._slots):
            return _Piecewise(self.text, self._slots, self._context)
        retry = StandIns(self.text, plain, self._context)
        retry.flag = self.flag
        return retry

    @cached_property
    def _stand_in(self) -> regex.Pattern[str]:
        stand_ins = sorted({slot.stand_in for slot in self._slots}, key=len, reverse=True)
        patterns = [text if text in STAND_INS else rf"(?<!\w){regex.escape(text)}" for text in stand_ins]
        return regex.compile(rf"({'|'.join(patterns)})(?![\d_])", regex.IGNORECASE)

    @cached_property
    def _form(self) -> tuple[object, ...]:
        return _form(self.text)


class PlainStandIns(StandIns):
    """For a model that was trained with `Z1` for numbers too."""

    natural = False


class _Piecewise(Split):
    """The stretches of words between the slots, each translated alone."""

    flag = "pieced"

    def __init__(self, text: str, slots: Sequence[_Slot], context: StepContext) -> None:
        starts, ends = (
            [0, *(slot.span.end for slot in slots)],
            [*(slot.span.start for slot in slots), len(text)],
        )
        stretches = (_LANGUAGE.search(text, start, end) for start, end in zip(starts, ends, strict=True))
        super().__init__(
            text, [words.span() for words in stretches if words and any(map(str.isalpha, words[0]))], context
        )

    def restore(self, outputs: Sequence[str]) -> str:
        return super().restore([output.rstrip(" .:") for output in outputs])  # the gaps hold the punctuation


def _form(text: str) -> tuple[object, ...]:
    """What a translation must share with its source."""
    spans = find_spans(text)
    kept = Counter(span.text for span in spans if span.kind in ("placeholder", "tag", "code", "entity"))
    return (
        kept,
        [span.text for span in spans if span.takes_next_value],
        tag_structure(spans),
        empty_pairs(text),
    )


def _find_slots(text: str, context: StepContext) -> list[_Slot]:
    spans = sorted([*find_spans(text), *find_identifiers(text)], key=lambda span: span.start)
    if context.alphabet is not None:
        rest = interleave(between(text, spans), [" " * len(span.text) for span in spans])
        places = context.alphabet.find_unreadable(rest)
        spans += [Span(start, end, text[start:end], "unreadable") for start, end in places]
    return [
        _slot(text, tuple(members)) for members in _grouped(text, sorted(spans, key=lambda span: span.start))
    ]


class _Group(NamedTuple):
    first: int
    """The index of its first span. It lasts until the next group."""
    is_tags: bool


def _grouped(text: str, spans: Sequence[Span]) -> list[Sequence[Span]]:
    """Spans that touch, and a pair of tags with no words inside, are one thing in the sentence."""
    groups: list[_Group] = []
    last_word = -1  # where the latest stretch with letters or digits ends
    for index, (span, before) in enumerate(zip(spans, between(text, spans), strict=False)):
        if any(map(str.isalnum, before)):
            last_word = span.start
        group = _Group(index, span.kind == "tag")
        if span.closes and last_word <= (opening := span.partner or 0):
            while groups and spans[group.first].start > opening:
                group = _Group(groups[-1].first, groups.pop().is_tags and group.is_tags)
        if groups and _touch(text, spans[group.first - 1].end, spans[group.first].start, groups[-1], group):
            group = groups.pop()
        groups.append(group)
    return [spans[first:end] for first, end in pairwise([*(group.first for group in groups), len(spans)])]


def _touch(text: str, start: int, end: int, left: _Group, right: _Group) -> bool:
    """Whether what lies from `start` to `end`, between two groups, joins them."""
    if left.is_tags or right.is_tags:
        return left.is_tags and right.is_tags and not text[start:end].strip()
    return bool(_JOINS.fullmatch(text, start, end))


def _slot(text: str, members: tuple[Span, ...]) -> _Slot:
    start, end = members[0].start, members[-1].end
    kind = next((span.kind for span in members if span.kind != "tag"), "tag")
    return _Slot(Span(start, end, text[start:end], kind), members)


def _with_stand_ins(text: str, slots: Sequence[_Slot], natural: bool) -> list[_Slot]:
    """The slots for which there are stand-ins enough. None is something that `text` says itself."""
    if not slots:
        return []
    said = set(regex.findall(r"\d+", " ".join(between(text, [slot.span for slot in slots]))))
    taken, in_capitals = said | set(COUNT_MARK.findall(text)), text.upper()
    plain = (stand_in for stand_in in STAND_INS if stand_in not in in_capitals)
    numbers = (number for number in _NUMBERS if number not in taken)

    def natural_stand_in(slot: _Slot) -> str | None:
        values = [span for span in slot.members if span.kind != "tag"] or slot.members
        if (
            len(values) > 1
            or not _NUMBER_STANDS_FREE.match(text, slot.span.start)
            or regex.match(r"[.,]?\d|_", text[slot.span.end : slot.span.end + 2])
        ):
            return None
        if count := COUNT_MARK.search(values[0].text):
            return None if count[1] in said else str(count[1])
        if (
            values[0].kind == "identifier"
            and len(slot.members) == 1
            and len(slot.span.text) <= _LONGEST_SHOWN_IDENTIFIER
            and not regex.search(r"\d", slot.span.text)
        ):
            return slot.span.text
        return next(numbers, None) if values[0].is_number else None

    filled = []
    for slot in slots:
        stand_in = natural_stand_in(slot) if natural else None
        if stand_in := stand_in or next(plain, None):
            filled.append(_with_stand_in(text, slot, stand_in))
    return filled


def _with_stand_in(text: str, slot: _Slot, stand_in: str) -> _Slot:
    before, after = text[slot.span.start - 1 : slot.span.start], text[slot.span.end : slot.span.end + 1]
    if slot.span.kind == "tag":
        padded = before.strip() not in '(["“«', after.strip() not in '.,;:!?)]"”»'
    else:
        padded = before.isalnum(), after.isalnum() and not stand_in.isdigit()
    return replace(slot, stand_in=stand_in, padded=padded)


def _masked(text: str, slots: Sequence[_Slot]) -> str:
    stand_ins = []
    for slot in slots:
        before, after = (" " if is_padded else "" for is_padded in slot.padded)
        stand_ins.append(before + slot.stand_in + after)
    return interleave(between(text, [slot.span for slot in slots]), stand_ins)


def _for_training(text: str, slots: Sequence[_Slot], matched: Sequence[_Slot]) -> str:
    chosen = {
        slot.span.start: _Slot(slot.span, slot.members, " ") for slot in slots if slot.span.kind == "tag"
    }
    chosen |= {slot.span.start: slot for slot in matched}
    return COUNT_MARK.sub("", _masked(text, [chosen[start] for start in sorted(chosen)]))


def _openings(text: str) -> dict[int | None, str]:
    """The opening tags, by where their closing tags start."""
    return {span.partner: span.text for span in find_spans(text) if span.opens}


def _identity(slot: _Slot, openings: dict[int | None, str]) -> str:
    """What a slot shares with its like in a translation: `%2$s` is a `%s`, and `</g>` goes by its opening tag."""
    return openings.get(slot.span.start, "") + POSITION.sub("", slot.span.text)
