"""Putting a glossary's terms into a translation that lacks them, and changing nothing else.

A text is first translated without the glossary. Where that draft lacks a term, the target takes the place of the
words that translated it, and the term's place in the source. That text guides a second search, in which the model mends the grammar around the term.
If the model changes anything else, the text is used as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import regex
from rapidfuzz.distance import LCSseq

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.glossary.feeding import as_written, with_targets
from bleuprint.glossary.glossary import Glossary, Occurrence, forbidden_in, shortfall
from bleuprint.glossary.terms import Term
from bleuprint.languages.function_words import is_content_word
from bleuprint.languages.inflection import count_wrong_elisions, fits_number, joins_words, with_elisions
from bleuprint.memory.similarity import words
from bleuprint.memory.vetting import Loan
from bleuprint.steps.stand_ins import STAND_INS
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.translation.lending import ScoreTokens
from bleuprint.translation.term_alignment import OldWords, TermAligner
from bleuprint.translation.translation import Candidate, PartOutput

_STEM = 4  # letters that two forms of a word share
_SKIPPED = frozenset(STAND_INS)
_MARK = regex.compile(r"[^\w\s'’,-]")


class Placement(NamedTuple):
    draft: Candidate
    wanted: Loan
    """The source and the draft with the targets, as far as their places are known."""
    occurrences: Sequence[Occurrence]
    """All of the source's, and a ban on the draft's words for the terms."""
    unplaced: Sequence[OldWords]
    """For the terms that only the model can put in."""
    needed: Sequence[str]
    """The stems of `wanted`, but for those words."""


def needs_placing(glossary: Glossary, draft: PartOutput) -> bool:
    occurrences = glossary.find(draft.source, _SKIPPED)
    terms = [occurrence.term for occurrence in occurrences]
    return any(shortfall(one, draft.text) for one in occurrences) or bool(forbidden_in(draft.text, terms))


@dataclass(frozen=True)
class Placer:
    glossary: Glossary
    config: ModelConfig
    texts: TokenTexts
    score: ScoreTokens

    def plan(self, drafts: Sequence[Candidate]) -> list[Placement]:
        outputs = [draft.parts[0] for draft in drafts]
        found = [self.glossary.find(output.source, _SKIPPED) for output in outputs]
        loans = []
        for output in outputs:
            tokens = (*output.tokens, self.texts.end)
            loans.append(Loan(output.source, output.text, tokens, self.texts.words(tokens)))
        aligned = TermAligner(self.config, self.texts, self.score).align(loans, found)
        return list(map(self._placement, drafts, loans, found, aligned))

    def sift(self, placement: Placement, found: Sequence[Candidate]) -> list[Candidate]:
        """The hypotheses that change only the terms; then the draft with the terms put in; then the draft."""
        draft, wanted = placement.draft, placement.wanted
        fitting = [_as_the_glossarys(one) for one in found if self._keeps_the_rest(placement, one.text)]
        for text in dict.fromkeys([self._with_their_forms(placement, found), wanted.target]):
            text = with_elisions(text, self._language)
            before, after = (count_wrong_elisions(one, self._language) for one in (draft.text, text))
            if text != draft.text and after <= before:
                output = replace(draft.parts[0], text=text, tokens=tuple(self.texts.encode(text)))
                fitting.append(replace(draft, text=text, parts=(output,)))
        return [*fitting, draft]

    def _with_their_forms(self, placement: Placement, found: Sequence[Candidate]) -> str:
        """Where a noun lacked only its ending, the hypotheses show that, even if they change the rest."""
        text, tokens = placement.wanted.target, placement.draft.parts[0].tokens
        for old in placement.unplaced:
            if not (form := _inflected(old, placement.draft.parts[0].source, found)):
                continue
            for run in old.runs:
                word = regex.escape(self.texts.decode(tokens[run.start : run.stop]))
                places = list(regex.finditer(rf"(?<!\w){word}(?!\w)", text))
                if 0 < len(places) <= len(old.runs):
                    text = f"{text[: places[0].start()]}{form}{text[places[0].end() :]}"
        return text

    def _placement(
        self, draft: Candidate, loan: Loan, found: Sequence[Occurrence], olds: Sequence[OldWords]
    ) -> Placement:
        barred = frozenset[int]().union(*(old.barred for old in olds))
        pieces = [[(token, place in barred)] for place, token in enumerate(loan.tokens)]
        unplaced = [old for old in olds if self._needs_the_model(old, loan.source)]
        for old in (old for old in olds if old not in unplaced):
            for run, (start, end) in zip(old.runs, old.occurrence.places, strict=False):
                target = as_written(old.occurrence.term, loan.source[start:end], run.start == 0)
                is_joined = run.start > 0 and not self.texts.of((loan.tokens[run.start],)).startswith(" ")
                new = [(token, False) for token in self.texts.encode(target, is_joined)]
                pieces[run.start : run.stop] = [new, *[[]] * (len(run) - 1)]
        tokens, are_barred = zip(*(one for piece in pieces for one in piece), strict=True)
        wanted = Loan(
            with_targets(loan.source, [old.occurrence for old in olds]),
            self.texts.decode(tokens[:-1]),
            tokens,
            self.texts.words(tokens),
            is_draft=True,
            barred=frozenset(place for place, is_barred in enumerate(are_barred) if is_barred),
        )
        # A word that the draft has elsewhere too, or that is part of a term, is not banned.
        kept = self._stems(
            [*wanted.lent_words(), *words(" ".join(text for one in found for text in one.term.targets))]
        )
        replaced = {place for old in olds for run in old.runs for place in run}
        old_words = (
            word
            for word, places in loan.words
            if places.start in replaced and is_content_word(word, self._language)
        )
        banned = tuple(word for word in old_words if word[:_STEM] not in kept)
        waiting = {place for old in unplaced for run in old.runs for place in run}
        origins = [place for place, piece in enumerate(pieces) for _ in piece]
        needed = self._stems([word for word, places in wanted.words if origins[places.start] not in waiting])
        return Placement(draft, wanted, [*found, Occurrence(Term("", forbidden=banned))], unplaced, needed)

    def _needs_the_model(self, old: OldWords, source: str) -> bool:
        """A compound says more than the term, and an ending other than a plural `s` is not for us to guess."""
        term = old.occurrence.term
        is_plural = _is_plural(old.occurrence, source)
        is_inflected = joins_words(self._language) and (is_plural or not (term.is_no_verb or term.is_kept))
        return not old.runs or old.is_compound or is_inflected

    def _keeps_the_rest(self, placement: Placement, output: str) -> bool:
        wanted, terms = placement.wanted, [occurrence.term for occurrence in placement.occurrences]
        before, after = (
            count_wrong_elisions(text, self._language) for text in (placement.draft.text, output)
        )
        if (
            forbidden_in(output, terms)
            or after > before
            or _MARK.findall(output) != _MARK.findall(wanted.target)
        ):
            return False
        if any(not old.runs and old.occurrence.term.used.search(output) for old in placement.unplaced):
            return False  # its place is not known
        if not placement.unplaced and len(words(output)) < len(
            words(wanted.target)
        ):  # as when it drops an article
            return False
        for old in placement.unplaced:
            output = old.occurrence.term.used.sub(" ", output)
        needed = placement.needed
        allowed, said = self._stems([word for word, _ in wanted.words]), self._stems(words(output))
        room = len(forbidden_in(wanted.target, terms[:-1]))
        compounds = sum(old.is_compound for old in placement.unplaced)
        lost, added = (
            len(needed) - LCSseq.similarity(needed, said),
            len(said) - LCSseq.similarity(allowed, said),
        )
        return lost <= room and added <= room + 2 * compounds and len(said) >= len(needed) - room + compounds

    @property
    def _language(self) -> str | None:
        return self.config.target_lang

    def _stems(self, said: Sequence[str]) -> list[str]:
        return [word[:_STEM] for word in said if is_content_word(word, self._language)]


def _inflected(old: OldWords, source: str, found: Sequence[Candidate]) -> str | None:
    """The first form of a noun's target that the hypotheses have as a word of its own, in the source's number."""
    term = old.occurrence.term
    if old.is_compound or not term.is_no_verb:
        return None
    whole_words = regex.compile(rf"(?<!\w)(?:{term.used.pattern})(?![\w-])")
    is_plural = _is_plural(old.occurrence, source)
    forms = (form[0] for one in found for form in whole_words.finditer(one.text))
    return next((form for form in forms if fits_number(form, term.targets[0], is_plural)), None)


def _is_plural(occurrence: Occurrence, source: str) -> bool:
    return any(
        source[start:end].casefold() != occurrence.term.source.casefold() for start, end in occurrence.places
    )


def _as_the_glossarys(found: Candidate) -> Candidate:
    """The draft's votes came through the memory's guide, and count for the glossary."""
    terms = dict(found.terms)
    terms["glossary"] = terms.get("glossary", 0.0) + terms.pop("memory", 0.0)
    return replace(found, terms=terms)
