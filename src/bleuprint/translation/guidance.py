"""How each part is searched in an attempt: what the model reads, and the first states of its guides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.glossary.guide import GlossaryGuide
from bleuprint.memory.guide import MemoryGuide
from bleuprint.search import Beam, Sample, Search
from bleuprint.search.constraints import Guide
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.translation.job import Attempt, Job
from bleuprint.translation.lending import Lender
from bleuprint.translation.placing import Placement, Placer
from bleuprint.translation.preparation import Part
from bleuprint.translation.request import TranslationRequest
from bleuprint.translation.translation import Candidate

_HEEDED = -2.5  # the logarithm of what is left of a vote
_DRAFT = 2.0  # the same for the draft that terms are put into
_MARGIN = 3.0  # nats. Votes leave few hypotheses that are worth expanding


@dataclass(frozen=True)
class Plan:
    job: Job
    part: Part
    source: str
    """What the model reads."""
    states: Mapping[Guide[Any], Any] = field(default_factory=dict)
    sift: Callable[[list[Candidate]], list[Candidate]] = list
    """From what the search found to the part's candidates."""


class Guides:
    """They last as long as their model, and hold nothing of a request."""

    def __init__(self, tokenizer: Tokenizer, config: ModelConfig) -> None:
        self.config, self.texts = config, TokenTexts(tokenizer)
        self.memory = MemoryGuide(tokenizer, config.memory_weights)
        self.glossary = GlossaryGuide(tokenizer, config.rewriting.rewrite)

    def plans(
        self, request: TranslationRequest, lender: Lender, parts: Sequence[tuple[Job, Part]]
    ) -> list[Plan]:
        """For the parts that wait for a search."""
        drafted = [(job, part, draft) for job, part in parts if (draft := job.drafts.get(part.text))]
        fresh = [(job, part) for job, part in parts if part.text not in job.drafts]
        lender.lend(fresh)
        plans = [self._following(job, part) for job, part in fresh if job.attempt]
        if request.glossary is not None and drafted:
            placer = Placer(request.glossary, self.config, self.texts, lender.score)
            placements = placer.plan([draft for *_, draft in drafted])
            for (job, part, _), placement in zip(drafted, placements, strict=True):
                plans.append(self._placing(job, part, placer, placement))
        return [
            replace(
                plan,
                states={**plan.states, **{guide: guide.start(plan.part.text) for guide in request.guides}},
            )
            for plan in plans
        ]

    def search(self, asked: Search, attempt: Attempt, guides: Sequence[Guide[Any]]) -> Search:
        if isinstance(asked, Sample):
            return asked if attempt.pruned else asked.without_pruning()
        search = asked if attempt.pruned else asked.without_pruning()
        is_narrow = self.memory in guides and (attempt.pruned or attempt.terms)
        if is_narrow and isinstance(search, Beam) and search.margin is None:
            search = search.replace(margin=_MARGIN)
        # The runners-up stand by, in case a text step or a check rejects the best.
        return search.replace(n_best=max(search.n_best, search.beam_size))

    def _following(self, job: Job, part: Part) -> Plan:
        assert job.attempt is not None
        if job.attempt.matches == "ignored" or not (loans := job.loans.get(part.text)):
            return Plan(job, part, part.text)
        bias = _HEEDED if job.attempt.matches == "heeded" else 0.0
        return Plan(
            job,
            part,
            part.text,
            {self.memory: self.memory.start(self.config.rewriting.rewrite(part.text), loans, bias)},
        )

    def _placing(self, job: Job, part: Part, placer: Placer, placement: Placement) -> Plan:
        """A model that cannot copy the targets from its source gets the original one in its next attempt."""
        assert job.attempt is not None
        wanted = placement.wanted
        states: dict[Guide[Any], Any] = {
            self.memory: self.memory.start(wanted.source, [wanted], _DRAFT),
            self.glossary: self.glossary.start(placement.occurrences),
        }
        source = wanted.source if job.attempt.terms == "fed" else part.text
        return Plan(job, part, source, states, partial(placer.sift, placement))
