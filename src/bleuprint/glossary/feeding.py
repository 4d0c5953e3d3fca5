"""Sources in which a term's target stands in its place (as in Song et al. 2019), and sources that probe for it."""

from collections.abc import Sequence

import regex

from bleuprint.glossary.glossary import Occurrence
from bleuprint.glossary.terms import Term
from bleuprint.languages.function_words import function_words
from bleuprint.steps.stand_ins import STAND_INS

NAME = "X"
_BEFORE, _AFTER = regex.compile(r"(?r)(\p{L}{3,})[ -]"), regex.compile(r"[ -](\p{L}{3,})")


def with_targets(source: str, occurrences: Sequence[Occurrence]) -> str:
    places = sorted(
        ((place, one.term) for one in occurrences for place in one.places), key=lambda one: one[0]
    )
    for (start, end), term in reversed(places):
        written = source[start:end]
        source = (
            source[:start]
            + " ".join([as_written(term, written, start == 0), *_stand_ins(written)])
            + source[end:]
        )
    return source


def as_written(term: Term, written: str, opens_text: bool) -> str:
    """The term's first target, with the capital and the plural that the source has `written`."""
    target = term.targets[0]
    if opens_text and not written.islower() and target[:2].islower():
        target = target[0].upper() + target[1:]
    if written.casefold().endswith("s") and not term.source.casefold().endswith("s"):
        head, space, rest = target.partition(" ")
        target = head + "s" * (head[-1] not in "sx") + space + rest
    return target


def without_term(source: str, occurrence: Occurrence) -> str:
    """It has a mere name in its place. The target would not do, since a model may read that as the term."""
    for start, end in reversed(occurrence.places):
        source = " ".join([source[:start] + NAME, *_stand_ins(source[start:end])]) + source[end:]
    return source


def without_neighbours(source: str, occurrence: Occurrence, language: str | None) -> str:
    """It lacks the words beside the term that could form a compound with it."""
    for start, end in reversed(occurrence.places):
        for found in (_AFTER.match(source, end), _BEFORE.match(source, 0, start)):
            if found and found[1].casefold() not in function_words(language):
                source = source[: found.start()] + source[found.end() :]
    return source


def _stand_ins(written: str) -> list[str]:
    """Those that a term reaches across."""
    return [word for word in written.split() if word in STAND_INS]
