"""Running texts through a model's text steps: `prepare` on the way in, `restore` on the way out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from bleuprint.steps.base import StepContext, TextStep, Unchanged
from bleuprint.translation.translation import Candidate, Translation


@dataclass(frozen=True)
class Segment:
    text: str
    origin: int
    """The place in the batch of the user's text that this is a part of."""
    count: int | None = None
    """For one plural form of a message: a number that takes this form."""
    context: str | None = None
    """What chooses among a memory's translations of it, such as gettext's `msgctxt`."""
    reusable: bool = True
    """False where a stored translation of the same text may be of another plural form."""


def translate_through(
    steps: Sequence[type[TextStep]],
    segments: Sequence[Segment],
    context: StepContext,
    model: Callable[[Sequence[Segment]], list[Translation]],
) -> list[Translation]:
    """`model` gets all parts of all segments at once, and is called again only for those that fall back."""
    if not (steps and segments):
        return model(segments)

    def attempt(prepared: Mapping[int, TextStep]) -> dict[int, Translation]:
        parts = [Segment(part, segments[at].origin) for at, step in prepared.items() for part in step.parts]
        outputs = iter(translate_through(steps[1:], parts, context, model) if parts else ())
        return {at: _restored(step, [next(outputs) for _ in step.parts]) for at, step in prepared.items()}

    prepared = {
        at: steps[0].prepare(
            segment.text, context if segment.count is None else replace(context, count=segment.count)
        )
        for at, segment in enumerate(segments)
    }
    if all(isinstance(step, Unchanged) for step in prepared.values()):
        return translate_through(steps[1:], segments, context, model)
    results = attempt(prepared)
    while prepared := {at: step.fallback() for at, step in prepared.items() if not results[at].hypotheses}:
        for at, retried in attempt(prepared).items():
            flags = results[at].flags | retried.flags
            results[at] = replace(results[at], hypotheses=retried.hypotheses[:1], flags=flags)
    return list(results.values())


def _restored(step: TextStep, parts: Sequence[Translation]) -> Translation:
    """The k-th hypothesis joins the k-th of each part, or a part's last."""
    if isinstance(step, Unchanged):
        return parts[0]
    hypotheses = []
    for rank in range(max((len(part.hypotheses) for part in parts), default=1)):
        chosen = [part.hypotheses[min(rank, len(part.hypotheses) - 1)] for part in parts]
        if (text := step.restore([candidate.text for candidate in chosen])) is not None:
            hypotheses.append(Candidate.joined(text, chosen))
    flags = frozenset([step.flag] if step.flag else []).union(*(part.flags for part in parts))
    return Translation(step.text, hypotheses, [steps for part in parts for steps in part.recovered], flags)
