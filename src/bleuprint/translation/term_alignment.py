"""Which words of a draft translate a term of its source.

Such a word is unlikely once the source lacks the term. So is the word after it, where the model still waits for
the term, and so a word must also be likely as a translation of the term alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.glossary.feeding import NAME, without_neighbours, without_term
from bleuprint.glossary.glossary import Occurrence, shortfall
from bleuprint.languages.function_words import is_content_word
from bleuprint.languages.inflection import joins_words
from bleuprint.memory.vetting import Loan
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.translation.lending import ScoreTokens

_MIN_FALL, _MIN_COMPOUND_FALL, _MIN_AFFINITY = 1.0, 2.0, 2.0  # nats
_SUSPECTS = 4  # beyond the words that a term needs


class OldWords(NamedTuple):
    """What a draft has for a term that it lacks."""

    occurrence: Occurrence
    runs: Sequence[range]
    """Of tokens, from left to right. There are none if no word could be told."""
    barred: frozenset[int]
    """With the function words that agree with them."""
    is_compound: bool
    """They translate a neighbour of the term too."""


class _Probe(NamedTuple):
    draft: int
    occurrence: Occurrence
    without_term: Loan
    without_neighbours: Loan
    suspects: dict[int, range]
    """The tokens of the words that fell most, by their places among the words of content."""


@dataclass(frozen=True)
class TermAligner:
    config: ModelConfig
    texts: TokenTexts
    score: ScoreTokens

    def align(self, drafts: Sequence[Loan], found: Sequence[Sequence[Occurrence]]) -> list[list[OldWords]]:
        """For each draft and the terms that were `found` in its source."""
        probes, aligned = self._probes(drafts, found), [list[OldWords]() for _ in drafts]
        pairs = [
            (
                source,
                self.texts.encode(self.texts.decode(probe.without_term.tokens[places.start : places.stop])),
            )
            for probe in probes
            for places in probe.suspects.values()
            for source in (probe.occurrence.term.source, NAME)
        ]
        log_probs = iter(scores.log_probs.sum() for scores in self.score(pairs))
        for probe in probes:
            affinities = {at: next(log_probs) - next(log_probs) for at in probe.suspects}
            taken = {place for old in aligned[probe.draft] for run in old.runs for place in run}
            free = {at: value for at, value in affinities.items() if taken.isdisjoint(probe.suspects[at])}
            aligned[probe.draft].append(self._old_words(probe, free))
        return aligned

    def _probes(self, drafts: Sequence[Loan], found: Sequence[Sequence[Occurrence]]) -> list[_Probe]:
        missing = [
            (at, one) for at, draft in enumerate(drafts) for one in found[at] if shortfall(one, draft.target)
        ]
        pairs: list[tuple[str, Sequence[int]]] = []
        for at, occurrence in missing:
            source = bare = drafts[at].source
            if joins_words(self.config.target_lang):
                bare = without_neighbours(source, occurrence, self.config.source_lang)
            pairs += ((text, drafts[at].tokens) for text in (source, without_term(source, occurrence), bare))
        scores, probes = iter(self.score(pairs)), []
        for at, occurrence in missing:
            own = next(scores)
            probed, alone = (drafts[at].vetted(own, next(scores)) for _ in range(2))
            content = [
                (word, places)
                for word, places in probed.words
                if is_content_word(word, self.config.target_lang)
            ]
            falls = {
                number: _fall(probed, places)
                for number, (word, places) in enumerate(content)
                if not any(one.term.used.search(word.title()) for one in found[at])
            }
            most = _SUSPECTS + len(occurrence.places) * len(occurrence.term.source.split())
            fallen = sorted(
                (number for number in falls if falls[number] >= _MIN_FALL), key=falls.__getitem__
            )[-most:]
            probes.append(
                _Probe(at, occurrence, probed, alone, {number: content[number][1] for number in fallen})
            )
        return probes

    def _old_words(self, probe: _Probe, affinities: dict[int, float]) -> OldWords:
        occurrence, draft, runs = probe.occurrence, probe.without_term, []
        left = {at: value for at, value in affinities.items() if value >= _MIN_AFFINITY}
        for _ in range(shortfall(occurrence, draft.target)):
            if not left:
                break
            del left[first := max(left, key=left.__getitem__)]
            last = first
            for _ in occurrence.term.source.split()[1:]:
                if (beside := max(first - 1, last + 1, key=lambda at: left.get(at, 0))) in left:
                    del left[beside]
                    first, last = min(first, beside), max(last, beside)
            runs.append(range(probe.suspects[first].start, probe.suspects[last].stop))
        agreeing = (
            place
            for word, places in draft.words
            if not is_content_word(word, self.config.target_lang)
            for place in draft.barred.intersection(places)
        )
        is_compound = any(
            _fall(probe.without_neighbours, run) > _MIN_COMPOUND_FALL
            and not self._is_copied(occurrence, draft, run)
            for run in runs
        )
        return OldWords(
            occurrence, sorted(runs, key=lambda run: run.start), frozenset(agreeing).union(*runs), is_compound
        )

    def _is_copied(self, occurrence: Occurrence, draft: Loan, run: range) -> bool:
        """The term as the source has it, and no more."""
        written = self.texts.decode(draft.tokens[run.start : run.stop]).casefold()
        return written.removesuffix("s") == occurrence.term.source.casefold().removesuffix("s")


def _fall(probed: Loan, places: range) -> float:
    return sum(probed.falls[places.start : places.stop])
