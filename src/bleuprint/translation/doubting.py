"""Whether an output took more from its close matches than they could lend.

The model scores it under its source, and under what it may be a translation of instead: a match's source, and its own
source without the words that the match lacks, or without its negation.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Indel

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import Finding
from bleuprint.languages.function_words import empty_words
from bleuprint.languages.negation import has_negation, is_plainly_affirmative, without_negation
from bleuprint.memory.difference import difference, without_new_words
from bleuprint.memory.similarity import words
from bleuprint.memory.vetting import Loan
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.translation.lending import NEAR, ScoreTokens
from bleuprint.translation.translation import PartOutput

_Leads = Sequence[tuple[str, float]]
"""An output's words, each with how much likelier it is under its source than under another."""

_MIN_LEAD, _MIN_NEW_WORD_LEAD, _MOST_LAG = 1.0, 1.5, 2.5  # nats
_ALIKE = 0.4  # of an output's words and a far match's, if it is to be suspected
_LOST_NEGATION = Finding("match", "the translation may follow a stored text, and lack the source's negation")
_NEW_NEGATION = Finding(
    "match", "the translation may follow a stored text, and has a negation that the source lacks"
)


class _Suspicion(NamedTuple):
    output: PartOutput
    rival: Loan | None
    """The match that it may follow."""
    stored: str | None
    shorter: str | None
    affirmed: str | None
    """These three are the other sources, where they need to be scored."""
    has_lent_negation: bool

    @property
    def sources(self) -> list[str]:
        others = list(filter(None, (self.stored, self.shorter, self.affirmed)))
        return [self.output.source, *others] if others else []


@dataclass(frozen=True)
class Doubter:
    config: ModelConfig
    texts: TokenTexts
    score: ScoreTokens

    def doubts(self, outputs: Sequence[tuple[PartOutput, Sequence[Loan]]]) -> list[Finding | None]:
        """Each output comes with what was lent to its source."""
        suspicions = [self._suspicion(output, loans) for output, loans in outputs]
        pairs = [
            (source, (*one.output.tokens, self.texts.end)) for one in suspicions for source in one.sources
        ]
        scores, doubts = iter(self.score(pairs)), []
        for suspicion in suspicions:
            found = {source: next(scores).log_probs for source in suspicion.sources}
            said = self.texts.words((*suspicion.output.tokens, self.texts.end))
            leads = {
                source: [
                    (word, float((found[suspicion.output.source] - other)[places].sum()))
                    for word, places in said
                ]
                for source, other in found.items()
            }
            doubts.append(self._verdict(suspicion, leads))
        return doubts

    def _suspicion(self, output: PartOutput, loans: Sequence[Loan]) -> _Suspicion:
        rival, stored, shorter, affirmed = _rival(loans, output), None, None, None
        if rival and difference(output.text, rival.target) and not self._is_as_expected(output, rival):
            stored, shorter = (
                rival.source,
                without_new_words(output.source, rival.source, self.config.source_lang),
            )
        if loans and not has_negation(output.text, self.config.target_lang):
            affirmed = without_negation(output.source, self.config.source_lang)
        has_lent_negation = (
            has_negation(output.text, self.config.target_lang)
            and is_plainly_affirmative(output.source, self.config.source_lang)
            and any(has_negation(loan.source, self.config.source_lang) for loan in loans)
        )
        return _Suspicion(output, rival, stored, shorter, affirmed, has_lent_negation)

    def _verdict(self, suspicion: _Suspicion, leads: Mapping[str, _Leads]) -> Finding | None:
        output, rival, stored, shorter, affirmed, has_lent_negation = suspicion
        if rival and (
            not difference(output.text, rival.target)
            or (stored and _fits_the_match(rival, leads[stored]))
            or (shorter and not self._has_new_word(rival, leads[shorter]))
        ):
            return Finding(
                "match", f"the translation may follow a stored text that {difference(*rival.written)}"
            )
        if has_lent_negation:
            return _NEW_NEGATION
        return _LOST_NEGATION if affirmed and _total(leads[affirmed]) < _MIN_LEAD else None

    def _is_as_expected(self, output: PartOutput, rival: Loan) -> bool:
        """It has a word that vetting found the new source to ask for, and none that vetting barred."""
        return rival.barred_words().isdisjoint(words(output.text)) and any(
            self._has_content(word)
            and not rival.expected.isdisjoint(output.tokens[places.start : places.stop])
            for word, places in self.texts.words(output.tokens)
        )

    def _has_new_word(self, rival: Loan, leads: _Leads) -> bool:
        """Whether it has a word for what only its source says."""
        new = Counter(word for word, _ in leads) - Counter(word for word, _ in rival.words)
        return _total(leads) >= _MIN_LEAD and any(
            word in new and self._has_content(word) and lead >= _MIN_NEW_WORD_LEAD for word, lead in leads
        )

    def _has_content(self, word: str) -> bool:
        return word.isalnum() and word not in empty_words(self.config.target_lang)


def _rival(loans: Sequence[Loan], output: PartOutput) -> Loan | None:
    """Of the matches that say something else than the source, the one that the output is most like."""
    if not all(difference(output.source, loan.source) for loan in loans):
        return None  # the memory has this very sentence, but for its case or punctuation
    likeness = {loan: Indel.normalized_similarity(words(output.text), words(loan.target)) for loan in loans}
    suspects = (loan for loan in loans if loan.nearness >= NEAR or likeness[loan] >= _ALIKE)
    return max(suspects, key=likeness.__getitem__, default=None)


def _fits_the_match(rival: Loan, leads: _Leads) -> bool:
    """As a whole, or in one of the match's words."""
    stored = {word for word, _ in rival.words if word.isalnum()}
    return _total(leads) < _MIN_LEAD or any(word in stored and lead < -_MOST_LAG for word, lead in leads)


def _total(leads: _Leads) -> float:
    return sum(lead for _, lead in leads)
