"""A text on its way through a model's text steps: `prepare` on the way in, `restore` on the way out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bleuprint.steps.base import Split, StepContext, TextStep, Unchanged
from bleuprint.translation.translation import Candidate

Reuse = Callable[[str], list[Candidate]]
"""A sentence's stored translations."""


@dataclass(eq=False)
class Part:
    """What the model reads at once."""

    text: str
    sentence: str
    """What it was made of, as the user wrote it: the whole text, or one of several sentences."""
    candidates: list[Candidate] | None = None
    """None until it has been searched."""

    def waiting(self) -> Iterator["Part"]:
        if self.candidates is None:
            yield self

    def restore(self) -> list[Candidate] | None:
        return self.candidates


def prepare(
    steps: Sequence[type[TextStep]],
    text: str,
    context: StepContext,
    reuse: Reuse = lambda sentence: [],
    sentence: str | None = None,
) -> "Part | Prepared":
    """`text` as the steps take it apart: a tree whose leaves are the parts to search."""
    for number, kind in enumerate(steps, start=1):
        if not isinstance(step := kind.prepare(text, context), Unchanged):
            return Prepared(step, steps[number:], replace(context, count=None), reuse, sentence or text)
    return Part(text, sentence or text)


class Prepared:
    """What one step has made of a text, with each of its parts prepared by the `later` steps."""

    def __init__(
        self,
        step: TextStep,
        later: Sequence[type[TextStep]],
        context: StepContext,
        reuse: Reuse,
        sentence: str,
    ) -> None:
        self._later, self._context, self._reuse, self._sentence = later, context, reuse, sentence
        self._flags: frozenset[str] = frozenset()
        self._use(step)

    def waiting(self) -> Iterator[Part]:
        for part in self._parts:
            yield from part.waiting()

    def restore(self) -> list[Candidate] | None:
        """None where a step has rejected every hypothesis, and its fallback has parts that wait for a search."""
        restored = [part.restore() for part in self._parts]
        if None in restored:
            return None
        if candidates := self._joined([found for found in restored if found is not None]):
            return candidates
        self._use(self._step.fallback())
        return self.restore()

    def _use(self, step: TextStep) -> None:
        self._step, self._parts = step, [self._prepare(step, part) for part in step.parts]
        if step.flag:
            self._flags |= {step.flag}

    def _prepare(self, step: TextStep, part: str) -> "Part | Prepared":
        sentence = self._sentence
        if isinstance(step, Split) and len(step.parts) > 1 and step.flag != "pieced":
            sentence = part
            if stored := self._reuse(sentence):
                return Part(part, sentence, stored)
        return prepare(self._later, part, self._context, self._reuse, sentence)

    def _joined(self, parts: Sequence[Sequence[Candidate]]) -> list[Candidate]:
        """The k-th candidate joins the k-th of each part, or a part's last."""
        candidates = []
        for rank in range(max(map(len, parts), default=1)):
            chosen = [part[min(rank, len(part) - 1)] for part in parts]
            if (text := self._step.restore([candidate.text for candidate in chosen])) is not None:
                candidates.append(Candidate.joined(text, chosen, self._flags))
        return candidates
