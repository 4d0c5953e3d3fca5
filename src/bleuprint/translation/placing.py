"""Putting a glossary's terms into a translation that lacks them, and changing nothing else.

A text is first translated without the glossary. Where that draft lacks a term, the term's target takes its
place in the source (as in Song et al. 2019), and the draft becomes the only close match of that source.
Vetting then takes the vote from the words that translated the term, and the rest of the draft stays.
A model that cannot copy the target gets the original source, under the same constraints.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bleuprint.glossary.glossary import Glossary, Occurrence, forbidden_in, shortfall
from bleuprint.glossary.terms import Term
from bleuprint.languages.function_words import function_words
from bleuprint.languages.inflection import count_wrong_elisions
from bleuprint.memory.similarity import words
from bleuprint.memory.vetting import Loan
from bleuprint.steps.stand_ins import STAND_INS
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.translation.lending import ScoreTokens
from bleuprint.translation.translation import PartOutput

_MIN_FALL = 1.5  # nats, of a word that translates a term
_MOST_NEW_WORDS = 3  # around the terms
_STEM = 4  # letters that two forms of a word share
_SKIPPED = frozenset(STAND_INS)


class Placement(NamedTuple):
    draft: Loan
    """Vetted for the `fed` source."""
    fed: str
    occurrences: Sequence[Occurrence]
    """All of the source's, and the ban on `old_words`."""
    missing: Sequence[Occurrence]
    old_words: Sequence[str]
    """What the draft has for the `missing` terms."""


def needs_placing(glossary: Glossary, draft: PartOutput) -> bool:
    occurrences = glossary.find(draft.source, _SKIPPED)
    terms = [occurrence.term for occurrence in occurrences]
    return any(shortfall(one, draft.text) for one in occurrences) or bool(forbidden_in(draft.text, terms))


@dataclass(frozen=True)
class Placer:
    glossary: Glossary
    texts: TokenTexts
    score: ScoreTokens
    language: str | None
    """Of the targets."""

    def plan(self, drafts: Sequence[PartOutput]) -> list[Placement]:
        found = [self.glossary.find(draft.source, _SKIPPED) for draft in drafts]
        missing = [
            [one for one in all_ if shortfall(one, draft.text)]
            for draft, all_ in zip(drafts, found, strict=True)
        ]
        fed = [_fed(draft.source, wanted) for draft, wanted in zip(drafts, missing, strict=True)]
        targets = [(*draft.tokens, self.texts.end) for draft in drafts]
        scores = self.score(
            [
                (source, tokens)
                for draft, text, tokens in zip(drafts, fed, targets, strict=True)
                for source in (draft.source, text)
            ]
        )
        plans = []
        for at, (draft, tokens) in enumerate(zip(drafts, targets, strict=True)):
            loan = Loan(draft.source, draft.text, tokens, self.texts.words(tokens), is_draft=True)
            loan = loan.vetted(scores[2 * at], scores[2 * at + 1])
            old = self._old_words(loan, found[at], missing[at])
            ban = [Occurrence(Term("", forbidden=tuple(old)))] if old else []
            plans.append(Placement(loan, fed[at], [*found[at], *ban], missing[at], old))
        return plans

    def keeps_the_rest(self, placement: Placement, output: str) -> bool:
        """Whether `output` has terms in place of the draft's words for them, and all else that the draft says."""
        draft, terms = placement.draft, [occurrence.term for occurrence in placement.occurrences]
        before, after = (count_wrong_elisions(text, self.language) for text in (draft.target, output))
        if forbidden_in(output, terms) or after > before:
            return False
        rest = output
        for occurrence in placement.missing:
            rest = occurrence.term.used.sub(" ", rest)
        lent = [word for word, places in draft.words if draft.barred.isdisjoint(places)]
        lost, added = self._absent(lent, output), self._absent(words(rest), draft.target)
        replaced = len(forbidden_in(draft.target, terms[: len(terms) - bool(placement.old_words)]))
        # Where vetting could not tell which word translated a term, any one may go for it.
        unknown = len(placement.missing) - len(placement.old_words)
        is_longer = len(words(rest)) > len(words(draft.target)) + _MOST_NEW_WORDS
        return lost <= replaced + unknown and added <= replaced + 1 and not is_longer

    def _old_words(
        self, draft: Loan, found: Sequence[Occurrence], missing: Sequence[Occurrence]
    ) -> list[str]:
        """Those that fell most, unless they also stand elsewhere in the draft or belong to a term."""
        falls: dict[str, float] = {}
        for word, places in draft.words:
            if self._has_content(word) and not any(one.term.used.search(word.title()) for one in found):
                falls[word] = min(sum(draft.falls[place] for place in places), falls.get(word, float("inf")))
        return [word for word, fall in Counter(falls).most_common(len(missing)) if fall > _MIN_FALL]

    def _absent(self, said: Sequence[str], text: str) -> int:
        folded = text.casefold()
        return sum(self._has_content(word) and word[:_STEM] not in folded for word in said)

    def _has_content(self, word: str) -> bool:
        return word.isalpha() and len(word) > 2 and word not in function_words(self.language)


def _fed(source: str, missing: Sequence[Occurrence]) -> str:
    """`source` with the first target of each term in its place."""
    places = sorted((place, one.term) for one in missing for place in one.places)
    for (start, end), term in reversed(places):
        written, target = source[start:end], term.targets[0]
        if written[0].isupper() and not term.is_kept and start == 0:
            target = target[0].upper() + target[1:]
        if written.casefold().endswith("s") and not term.source.casefold().endswith("s"):
            head, space, rest = target.partition(" ")
            target = head + "s" * (head[-1] not in "sx") + space + rest
        stand_ins = [word for word in written.split() if word in _SKIPPED]
        source = source[:start] + " ".join([target, *stand_ins]) + source[end:]
    return source
