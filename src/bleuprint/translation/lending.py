"""What a part's close matches lend it. See `memory/vetting.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.memory.difference import without_new_words
from bleuprint.memory.retrieval import Match
from bleuprint.memory.similarity import character_similarity, similarity
from bleuprint.memory.vetting import Loan
from bleuprint.search.forced import TokenScores
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.translation.job import Job
from bleuprint.translation.preparation import Part

ScoreTokens = Callable[[Sequence[tuple[str, Sequence[int]]]], list[TokenScores]]
"""Forced decoding of each target's tokens under its source."""
NEAR = 0.5  # in words or in characters: nearer matches can overrule the model
_VETTED, _RIVALS_GAP = (
    3,
    0.1,
)  # of the nearest matches, if they are within the gap. Each costs half of a search
_CORRECTION_LEAD = 0.3
_FROM_THE_WHOLE = 2  # matches of a longer text that each of its sentences shares
_LONGEST_RATIO = 4  # of a target to the source, in tokens; a far longer one cannot be of use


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
                    near = [loan for loan in loans if loan.nearness >= NEAR]
                    near = [loan for loan in near if loan.nearness >= near[0].nearness - _RIVALS_GAP]
                    pending += [(job.loans[part.text], part.text, loan) for loan in near[:_VETTED]]
        scores = self.score(
            [(source, loan.tokens) for _, text, loan in pending for source in (loan.source, text)]
        )
        for (loans, text, loan), own, new in zip(pending, scores[::2], scores[1::2], strict=True):
            loans[loans.index(loan)] = loan.vetted(
                own, new, must_bar=without_new_words(loan.source, text, self.config.source_lang) is not None
            )
        for loans in {id(loans): loans for loans, *_ in pending}.values():
            loans[:] = _with_shared_verdicts(loans)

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


def _with_shared_verdicts(loans: Sequence[Loan]) -> list[Loan]:
    """What the vetted matches may not lend, the others may not either. Nor does a near one lend what they lack."""
    vetted = [loan for loan in loans if loan.is_vetted]
    lent = set[str]().union(*(loan.lent_words() for loan in vetted))
    barred = {word for loan in vetted for word, _ in loan.words} - lent
    shared = []
    for loan in loans:
        if loan.is_vetted:
            shared.append(loan)
        elif loan.nearness >= NEAR:
            shared.append(loan.without({word for word, _ in loan.words} - lent))
        else:
            shared.append(loan.without(barred))
    return shared
