"""Text steps, one file each. Training and `translate` run the same `prepare`."""

from collections.abc import Iterator, Sequence

from bleuprint.text.steps.base import StepContext, TextStep
from bleuprint.text.steps.placeholders import Placeholders
from bleuprint.text.steps.sentences import Sentences

__all__ = ["STEPS", "StepContext", "TextStep", "prepare_pair"]

STEPS: dict[str, type[TextStep]] = {"placeholders": Placeholders, "sentences": Sentences}
"""In the order in which they prepare. A new model gets them all, and records their names."""


def prepare_pair(
    steps: Sequence[type[TextStep]], source: str, target: str, context: StepContext
) -> Iterator[tuple[str, str]]:
    """A pair as the model sees it. A step may make several pairs of it, or none."""
    if not steps:
        yield source, target
        return
    step = steps[0].prepare(source, context)
    if (targets := step.prepare_target(target)) is not None:
        for pair in zip(step.parts, targets, strict=True):
            yield from prepare_pair(steps[1:], *pair, context)
