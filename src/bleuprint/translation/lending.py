"""What a part's close matches lend it, and whether an output took more than that. See `memory/vetting.py`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import Finding
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.languages.function_words import empty_words
from bleuprint.memory.difference import difference, without_new_words
from bleuprint.memory.retrieval import Match
from bleuprint.memory.similarity import character_similarity, similarity, words
from bleuprint.memory.vetting import Loan
from bleuprint.search.forced import TokenScores
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.translation.job import Job
from bleuprint.translation.preparation import Part
from bleuprint.translation.translation import PartOutput

ScoreTokens = Callable[[Sequence[tuple[str, Sequence[int]]]], list[TokenScores]]
"""Forced decoding of each target's tokens under its source."""
_Leads = Sequence[tuple[str, float]]
"""An output's words, each with how much likelier it is under its source than under another."""

_NEAR = 0.5  # in words or in characters: nearer matches can overrule the model
_VETTED, _RIVALS_GAP = (
    3,
    0.1,
)  # of the nearest matches, if they are within the gap. Each costs half of a search
_CORRECTION_LEAD = 0.3
_FROM_THE_WHOLE = 2  # matches of a longer text that each of its sentences shares
_LONGEST_RATIO = 4  # of a target to the source, in tokens; a far longer one cannot be of use
_MIN_LEAD, _MIN_NEW_WORD_LEAD, _MOST_LAG = 1.0, 1.5, 2.5  # nats


@dataclass(frozen=True)
class Lender:
    config: ModelConfig
    tokenizer: Tokenizer
    texts: TokenTexts
    score: ScoreTokens
    max_tokens: int

    def lend(self, parts: Sequence[tuple[Job, Part]]) -> None:
        """Gives its loans to each part that has none yet."""
        pending = []
        for job, part in parts:
            if job.matches and part.text not in job.loans:
                with job.isolated():
                    job.loans[part.text] = loans = self._loans(job, part)
                    near = [loan for loan in loans if loan.nearness >= _NEAR]
                    near = [loan for loan in near if loan.nearness >= near[0].nearness - _RIVALS_GAP]
                    pending += [(job.loans[part.text], part.text, loan) for loan in near[:_VETTED]]
        scores = self.score(
            [(source, loan.tokens) for _, text, loan in pending for source in (loan.source, text)]
        )
        for (loans, text, loan), own, new in zip(pending, scores[::2], scores[1::2], strict=True):
            loans[loans.index(loan)] = loan.vetted(
                own, new, must_bar=self._shorter(loan.source, text) is not None
            )
        for loans in {id(loans): loans for loans, *_ in pending}.values():
            loans[:] = _with_shared_verdicts(loans)

    def doubts(self, outputs: Sequence[tuple[Job, PartOutput]]) -> list[Loan | None]:
        """For each output: a match whose source it may translate in place of its own."""
        rivals = [_rival(job.loans.get(output.source, ()), output) for job, output in outputs]
        readings: dict[int, list[str]] = {}
        for at, (rival, (_, output)) in enumerate(zip(rivals, outputs, strict=True)):
            if rival is None or not difference(output.text, rival.target):
                continue
            if self._is_as_expected(output, rival):
                rivals[at] = None
            else:
                shorter = self._shorter(output.source, rival.source)
                readings[at] = [output.source, rival.source, *filter(None, [shorter])]
        tokens = {at: (*outputs[at][1].tokens, self.texts.end) for at in readings}
        scores = iter(self.score([(source, tokens[at]) for at in readings for source in readings[at]]))
        for at, sources in readings.items():
            own, *others = (next(scores).log_probs for _ in sources)
            said = self.texts.words(tokens[at])
            leads = (
                [(word, float((own - other)[places].sum())) for word, places in said] for other in others
            )
            if (rival := rivals[at]) and self._says_its_source(rival, *leads):
                rivals[at] = None
        return rivals

    def _shorter(self, source: str, other: str) -> str | None:
        return without_new_words(source, other, self.config.source_lang)

    def _is_as_expected(self, output: PartOutput, rival: Loan) -> bool:
        """It has a word that vetting found the new source to ask for, and none that vetting barred."""
        if not rival.barred_words().isdisjoint(words(output.text)):
            return False
        return any(
            self._has_content(word)
            and not rival.expected.isdisjoint(output.tokens[places.start : places.stop])
            for word, places in self.texts.words(output.tokens)
        )

    def _says_its_source(self, rival: Loan, over_rival: _Leads, over_shorter: _Leads | None = None) -> bool:
        """It fits its source better than the match's, and has a word for what only its source says."""
        stored = Counter(word for word, _ in rival.words)
        lags = (lead for word, lead in over_rival if word in stored and word.isalnum())
        if sum(lead for _, lead in over_rival) < _MIN_LEAD or min(lags, default=0) < -_MOST_LAG:
            return False
        if over_shorter is None:
            return True
        if sum(lead for _, lead in over_shorter) < _MIN_LEAD:
            return False
        new = Counter(word for word, _ in over_shorter) - stored
        return any(
            word in new and self._has_content(word) and lead >= _MIN_NEW_WORD_LEAD
            for word, lead in over_shorter
        )

    def _has_content(self, word: str) -> bool:
        return word.isalnum() and word not in empty_words(self.config.target_lang)

    def _loans(self, job: Job, part: Part) -> list[Loan]:
        """The nearest first."""
        whole, source = job.matches.get(job.segment.text, []), self.config.rewriting.rewrite(part.text)
        matches = whole
        if part.sentence != job.segment.text:
            matches = list(dict.fromkeys(whole[:_FROM_THE_WHOLE] + job.matches.get(part.sentence, [])))
        pairs = [(match, pair) for match in matches if (pair := self._nearest_part(source, match))]
        if not pairs:
            return []
        source_ids, *targets = self.tokenizer.encode_targets(
            [source, *(pair.targets[0] for _, pair in pairs)]
        )
        longest = min(self.max_tokens // 2, _LONGEST_RATIO * len(source_ids) + 32)
        loans = []
        for (match, pair), tokens in zip(pairs, targets, strict=True):
            if len(tokens) <= longest and len(pair.source) <= 10 * len(source) + 100:
                nearness = (similarity(source, pair.source) + character_similarity(source, pair.source)) / 2
                overrules = match.is_near and any(other.learnt < match.learnt for other in matches)
                nearness += _CORRECTION_LEAD * overrules
                named = part.sentence, match.source
                loans.append(
                    Loan(
                        pair.source,
                        pair.targets[0],
                        tokens,
                        self.texts.words(tokens),
                        nearness,
                        overrules,
                        named,
                    )
                )
        return sorted(loans, key=lambda loan: -loan.nearness)

    def _nearest_part(self, source: str, match: Match) -> Example | None:
        config, stored = self.config, [Example(match.source, (match.target,))]
        parts = TRANSLATION.prepare(stored, config.text_steps, config.training_context, config.rewriting)
        return max(parts, key=lambda part: similarity(source, part.source), default=None)


def finding_for(rival: Loan) -> Finding:
    return Finding("match", f"the translation may follow a stored text that {difference(*rival.written)}")


def _with_shared_verdicts(loans: Sequence[Loan]) -> list[Loan]:
    """What the vetted matches may not lend, the others may not either. Nor does a near one lend what they lack."""
    vetted = [loan for loan in loans if loan.is_vetted]
    lent = set[str]().union(*(loan.lent_words() for loan in vetted))
    barred = {word for loan in vetted for word, _ in loan.words} - lent
    shared = []
    for loan in loans:
        if loan.is_vetted:
            shared.append(loan)
        elif loan.nearness >= _NEAR:
            shared.append(loan.without({word for word, _ in loan.words} - lent))
        else:
            shared.append(loan.without(barred))
    return shared


def _rival(loans: Sequence[Loan], output: PartOutput) -> Loan | None:
    """Of the near matches that say something else than the source, the one that the output is most like."""
    near = [loan for loan in loans if loan.nearness >= _NEAR]
    if not all(difference(output.source, loan.source) for loan in near):
        return None  # the memory has this very sentence, but for its case or punctuation
    said = words(output.text)
    return max(near, key=lambda loan: Indel.normalized_similarity(said, words(loan.target)), default=None)
