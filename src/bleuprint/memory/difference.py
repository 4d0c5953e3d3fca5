"""In which words a source differs from a stored one."""

from collections.abc import Sequence
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from bleuprint.checks.base import listed
from bleuprint.languages.function_words import empty_words, function_words
from bleuprint.memory.similarity import words, words_and_marks

_SAYS_SOMETHING = regex.compile(r"[\w\p{S}%‰#&]")
_WORD = regex.compile(r"\b(?:\p{L}{3,}(?:['’]t)?|no)\b", regex.IGNORECASE)
_STEM = 5  # letters


class Difference(NamedTuple):
    new: tuple[str, ...]
    """Runs of words that only the new source has."""
    stored: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.new or self.stored)

    def __str__(self) -> str:
        """What is to be said of the stored source."""
        if self.new and self.stored:
            return f"has {listed(self.stored)} in place of {listed(self.new)}"
        return f"lacks {listed(self.new)}" if self.new else f"also has {listed(self.stored)}"


def difference(source: str, stored: str) -> Difference:
    """Case and punctuation are no difference. Order, numbers and symbols are."""
    ours, theirs = _said(source), _said(stored)
    new, old = [], []
    for change in Indel.opcodes(_folded(ours), _folded(theirs)):
        if change.tag != "equal":
            new.append(" ".join(ours[change.src_start : change.src_end]))
            old.append(" ".join(theirs[change.dest_start : change.dest_end]))
    return Difference(tuple(filter(None, new)), tuple(filter(None, old)))


def without_new_words(source: str, other: str, language: str | None) -> str | None:
    """`source` without the words that `other` lacks in any form. None if those are all function words."""
    stems, skipped = {word[:_STEM] for word in words(other)}, empty_words(language)

    def kept(found: regex.Match[str]) -> str:
        word = found[0].casefold()
        return found[0] if stems.issuperset(part[:_STEM] for part in words(word)) or word in skipped else ""

    shorter = _WORD.sub(kept, source)
    return None if shorter == source else " ".join(shorter.split())


def _said(text: str) -> list[str]:
    return list(filter(_SAYS_SOMETHING.match, words_and_marks(text)))


def _folded(said: Sequence[str]) -> list[str]:
    return [word.casefold() for word in said]


def takes_over(output: str, reference: str, stored_target: str, language: str | None) -> bool:
    """Where a match's target differs from the reference, `output` has all of its words and none of the right ones.

    Function words count only if nothing else differs, as with a negation.
    """
    said, right, stored = (set(words(text)) for text in (output, reference, stored_target))
    differing = right ^ stored
    differing = {word for word in differing if len(word) > 1} - function_words(language) or differing
    return bool(differing) and differing & stored <= said and said.isdisjoint(differing & right)
