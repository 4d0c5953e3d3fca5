"""A memory and a glossary, as one call of a translator uses them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bleuprint.checks.base import Finding, Side, listed
from bleuprint.formats.examples import Example
from bleuprint.glossary.glossary import Glossary, Verdict, judge
from bleuprint.glossary.guide import GlossaryGuide
from bleuprint.memory.guide import MATCHES, MatchState, MemoryGuide
from bleuprint.memory.retrieval import Match, Memory
from bleuprint.memory.similarity import similarity, words
from bleuprint.search.constraints import Guidance, SourceGuide
from bleuprint.translation.steps import Segment
from bleuprint.translation.translation import Candidate, ScoreTerm, TermUse, Translation

_MIN_WHOLE = 2 / 3  # of a text's words, for a part of it to share its matches


@dataclass(frozen=True)
class Guides:
    """A model's. They last as long as it does, and hold nothing of a call."""

    memory: MemoryGuide
    glossary: GlossaryGuide
    prepare: Callable[[Iterable[Example]], Iterator[Example]]
    rewrite: Callable[[str], str]

    def follow(self, source: str, matches: Sequence[Match]) -> MatchState:
        """The memory guide's first state for a `source` that has been through the text steps."""
        source, pairs = self.rewrite(source), []
        for match in matches:
            if parts := list(self.prepare([Example(match.source, (match.target,))])):
                nearest = (
                    parts[0]
                    if len(parts) == 1
                    else max(parts, key=lambda part: similarity(source, part.source))
                )
                pairs.append((nearest.source, nearest.targets[0]))
        return self.memory.start(source, pairs)


@dataclass
class GuidedCall:
    guides: Guides
    memory: Memory | None
    glossary: Glossary | None
    texts: Mapping[int, Segment]
    """The user's, by their `origin`."""
    own_guides: Sequence[SourceGuide[Any]] = ()
    terms: Mapping[str, ScoreTerm] = field(default_factory=dict)
    """Both the caller's."""
    _matches: dict[int, list[Match]] = field(default_factory=dict)

    def look_up(self, n_best: int) -> dict[int, Translation]:
        """The translations that need no search, by their origin. Keeps the close matches of the other texts."""
        reused = {}
        if self.memory is None:
            return {}
        with self.memory.open() as lookup:
            if lookup.is_empty:
                return {}
            for text in self.texts.values():
                if text.reusable and (reuse := lookup.reuse(text.text, text.context)):
                    hypotheses = list(map(Candidate, reuse.texts[:n_best]))
                    reused[text.origin] = Translation(
                        text.text, hypotheses, flags=frozenset({"match"}), match=reuse.match
                    )
                else:
                    self._matches[text.origin] = lookup.close(text.text, MATCHES, text.context)
        return reused

    def guidance(self, parts: Sequence[Segment]) -> Guidance:
        """For the `parts` that the text steps have made of the texts."""
        guidance: Guidance = {}
        if self._matches and parts:
            states = list(map(self.guides.follow, (part.text for part in parts), self._matches_of(parts)))
            guidance = {self.guides.memory: states}
        if self.glossary is not None:
            found = (self.glossary.find(part.text) for part in parts)
            guidance = {**guidance, self.guides.glossary: list(map(self.guides.glossary.start, found))}
        return {
            **guidance,
            **{guide: [guide.start(part.text) for part in parts] for guide in self.own_guides},
        }

    def annotated(self, origin: int, translation: Translation) -> Translation:
        """With its closest match, and with a finding for each breach of the glossary."""
        if matches := self._matches.get(origin):
            translation = replace(translation, match=matches[0])
        if self.glossary is None:
            return translation
        verdict = judge_terms(self.glossary, translation.source, translation.text)
        findings = [
            *(
                Finding("terms", f"the glossary wants {_either(term.targets)} for `{term.source}`")
                for term in verdict.missed
            ),
            *[Finding("terms", f"the glossary forbids {listed(verdict.forbidden)}")]
            * bool(verdict.forbidden),
        ]
        terms = (
            TermUse(term.source, term.targets, term in verdict.used) for term in verdict.used + verdict.missed
        )
        return replace(translation, findings=(*translation.findings, *findings), glossary=tuple(terms))

    def _matches_of(self, parts: Sequence[Segment]) -> list[list[Match]]:
        """A sentence of a longer text is looked up by itself too, since memories hold sentences."""
        assert self.memory is not None
        found = []
        with self.memory.open() as lookup:
            for part in parts:
                text, matches = self.texts[part.origin], self._matches[part.origin]
                if len(words(part.text)) < _MIN_WHOLE * len(words(text.text)):
                    matches = list(
                        dict.fromkeys(matches[:2] + lookup.close(part.text, MATCHES, text.context))
                    )
                found.append(matches)
        return found


def judge_terms(glossary: Glossary, source: str, output: str) -> Verdict:
    """A term inside a placeholder, a tag or an address is not one."""
    return judge(glossary.find(Side(source, None).language), output)


def _either(targets: Sequence[str]) -> str:
    return " or ".join(f"`{target}`" for target in targets)
