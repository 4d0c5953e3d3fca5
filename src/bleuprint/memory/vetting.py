"""Which words of a match's target may be lent to another source.

The model scores the target twice: under the match's own source, and under the new one. A word whose
log-probability falls translates something that the new source does not say, and gets no vote. A token whose
log-probability rises translates something that only the new source says, and gets a vote in that place.
No aligner is needed, and the model's dislike of the memory's wording cancels out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bleuprint.knobs import k
from bleuprint.search.forced import TokenScores

_FALL = 1.0  # nats
_RISE = 1.5
_MIN_NEW_LOG_PROB = -3.0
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
    own: TokenScores | None = None
    """Under its own source, once it has been vetted."""
    falls: Sequence[float] = ()
    """For each token: how much less likely it is under the new source."""
    barred: frozenset[int] = frozenset()
    """The places in `tokens` that get no vote."""
    additions: Sequence[tuple[int, int]] = field(default_factory=tuple)
    """Places, each with a token that the new source asks for there."""

    @property
    def is_vetted(self) -> bool:
        return self.own is not None

    def vetted(self, own: TokenScores, new: TokenScores) -> Self:
        falls, barred, agreeing = own.log_probs - new.log_probs, set[int](), 0
        for word, places in self.words:
            fallen = np.flatnonzero(falls[places.start : places.stop].cumsum() > k("fall", _FALL))
            if agreeing and word.isalpha():
                barred.update(places)
            elif len(fallen):  # the first part of a compound may still be right
                barred.update(places[fallen[0] if k("part", 1) else 0 :])
            changed_number = len(fallen) and word.isdigit() and k("num", 1)
            agreeing = _AFTER_NUMBER if changed_number else max(agreeing - 1, 0)
        additions = tuple(_risen(self.tokens, own, new)) if k("add", 1) else ()
        return replace(self, own=own, falls=falls.tolist(), barred=frozenset(barred), additions=additions)

    def lent_words(self) -> set[str]:
        return {word for word, places in self.words if self.barred.isdisjoint(places)}

    def without(self, words: set[str]) -> Self:
        barred = (place for word, places in self.words if word in words for place in places)
        return replace(self, barred=self.barred.union(barred))


def _risen(tokens: Sequence[int], own: TokenScores, new: TokenScores) -> Iterator[tuple[int, int]]:
    # A token that is not among the alternatives is less likely than the last of them.
    listed = new.alternatives[:, :, None] == own.alternatives[:, None]
    before = np.where(
        listed, own.alternative_log_probs[:, None], own.alternative_log_probs[:, None, -1:]
    ).max(2)
    after = new.alternative_log_probs
    risen = (after > k("minnew", _MIN_NEW_LOG_PROB)) & (after - before > k("rise", _RISE))
    for place, rank in zip(*np.nonzero(risen), strict=True):
        if (token := int(new.alternatives[place, rank])) != tokens[place]:
            yield int(place), token
