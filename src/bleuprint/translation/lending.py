"""What a part's close matches lend it, and whether an output took more than that. See `memory/vetting.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks import Finding
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.knobs import C, k
from bleuprint.memory.difference import difference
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

_NEAR = 0.5  # in words or in characters: nearer matches can overrule the model
_VETTED = 3  # of a part's near matches. Each costs half of a search
_CORRECTION_LEAD = 0.3
_FROM_THE_WHOLE = 2  # matches of a longer text that each of its sentences shares
_LONGEST_RATIO = 4  # of a target to the source, in tokens; a far longer one cannot be of use
_MIN_CONTRAST = 1.0  # nats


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
                    near = [loan for loan in loans if loan.nearness >= k("nearness", _NEAR)]
                    near = [loan for loan in near if loan.nearness >= near[0].nearness - k("gap", 1)]
                    pending += [
                        (job.loans[part.text], part.text, loan) for loan in near[: k("vetted", _VETTED)]
                    ]
        C["vet"] += len(pending)
        scores = self.score(
            [(source, loan.tokens) for _, text, loan in pending for source in (loan.source, text)]
        )
        for (loans, _, loan), own, new in zip(pending, scores[::2], scores[1::2], strict=True):
            loans[loans.index(loan)] = loan.vetted(own, new)
        for loans in {id(loans): loans for loans, *_ in pending}.values():
            loans[:] = _with_shared_verdicts(loans)

    def doubts(self, outputs: Sequence[tuple[Job, PartOutput]]) -> list[Loan | None]:
        """For each output: a match whose source it may translate in place of its own."""
        rivals = [_rival(job.loans.get(output.source, ()), output) for job, output in outputs]
        unsettled = [
            (at, rival, output)
            for at, (rival, (_, output)) in enumerate(zip(rivals, outputs, strict=True))
            if rival and not (k("equal", 1) and _is_target_of(rival, output))
        ]
        C["check"] += len(unsettled)
        scores = self.score(
            [(rival.source, (*output.tokens, self.texts.end)) for _, rival, output in unsettled]
        )
        for (at, _, output), under_rival in zip(unsettled, scores, strict=True):
            if output.log_prob - under_rival.log_probs.sum() >= k("contrast", _MIN_CONTRAST):
                rivals[at] = None
        return rivals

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
        elif loan.nearness >= k("strict", _NEAR):
            shared.append(loan.without({word for word, _ in loan.words} - lent))
        else:
            shared.append(loan.without(barred))
    return shared


def _rival(loans: Sequence[Loan], output: PartOutput) -> Loan | None:
    """Of the near matches that say something else than the source, the one that the output is most like."""
    near = [loan for loan in loans if loan.nearness >= k("rival", _NEAR)]
    if not all(difference(output.source, loan.source) for loan in near):
        return None  # the memory has this very sentence, but for its case or punctuation
    said = words(output.text)
    return max(near, key=lambda loan: Indel.normalized_similarity(said, words(loan.target)), default=None)


def _is_target_of(loan: Loan, output: PartOutput) -> bool:
    return not difference(output.text, loan.target)
