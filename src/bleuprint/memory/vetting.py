"""Which words of a match's target may be lent to another source.

The model scores the target twice: under the match's own source, and under the new one. A word whose
log-probability falls translates something that the new source does not say, and gets no vote. A token whose
log-probability rises translates something that only the new source says, and is expected in the output.
No aligner is needed, and the model's dislike of the memory's wording cancels out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:  # it imports torch
    from bleuprint.search.forced import TokenScores

_FALL = 1.0  # nats
_RISE = 3.0
_MIN_NEW_LOG_PROB = -2.5
_AFTER_NUMBER = 2  # words that may agree with it


@dataclass(frozen=True, eq=False)
class Loan:
    """A close match as the model sees it, and what it may lend."""

    source: str
    target: str
    tokens: Sequence[int]
    """Of its target, with the end token."""
    words: Sequence[tuple[str, range]]
    """Of its target, each with the places of its tokens."""
    nearness: float = 1.0
    overrules: bool = False
    """It is a correction, and newer than other matches."""
    written: tuple[str, str] = ("", "")
    """The new source and its own, as the user wrote them."""
    is_draft: bool = False
    """It is the model's own output, and no match."""
    own: "TokenScores | None" = None
    """Under its own source, once it has been vetted."""
    falls: Sequence[float] = ()
    """For each token: how much less likely it is under the new source."""
    barred: frozenset[int] = frozenset()
    """The places in `tokens` that get no vote."""
    expected: frozenset[int] = frozenset()
    """Tokens that the new source asks for in some place, and its own does not."""

    @property
    def is_vetted(self) -> bool:
        return self.own is not None

    def vetted(self, own: "TokenScores", new: "TokenScores", must_bar: bool = False) -> Self:
        """With `must_bar`, its source says something that the new one does not, so some word is not to be lent."""
        falls, barred, agreeing = own.log_probs - new.log_probs, set[int](), 0
        by_word = [falls[places].cumsum() for _, places in self.words]
        limit = _FALL
        if must_bar:
            greatest = (
                fall.max() for fall, (word, _) in zip(by_word, self.words, strict=True) if word.isalnum()
            )
            limit = min(limit, max(greatest, default=limit))
        for (word, places), fall in zip(self.words, by_word, strict=True):
            fallen = np.flatnonzero(fall >= limit)
            if agreeing and word.isalpha():
                barred.update(places)
            elif len(fallen):  # the first part of a compound may still be right
                barred.update(places[fallen[0] :])
            agreeing = _AFTER_NUMBER if len(fallen) and word.isdigit() else max(agreeing - 1, 0)
        expected = _risen(own, new).difference(self.tokens)
        return replace(self, own=own, falls=falls.tolist(), barred=frozenset(barred), expected=expected)

    def lent_words(self) -> set[str]:
        return {word for word, places in self.words if self.barred.isdisjoint(places)}

    def barred_words(self) -> set[str]:
        return {word for word, _ in self.words} - self.lent_words()

    def without(self, words: set[str]) -> Self:
        barred = (place for word, places in self.words if word in words for place in places)
        return replace(self, barred=self.barred.union(barred))


def _risen(own: "TokenScores", new: "TokenScores") -> frozenset[int]:
    # A token that is not among the alternatives is less likely than the last of them.
    listed = new.alternatives[:, :, None] == own.alternatives[:, None]
    before = np.where(
        listed, own.alternative_log_probs[:, None], own.alternative_log_probs[:, None, -1:]
    ).max(2)
    after = new.alternative_log_probs
    risen = (after > _MIN_NEW_LOG_PROB) & (after - before > _RISE)
    return frozenset(new.alternatives[risen].tolist())
