"""Text steps, one file each. Training and `translate` run the same `prepare`."""

from collections.abc import Iterator, Sequence

from bleuprint.steps.accelerators import Accelerator
from bleuprint.steps.base import Blank, StepContext, TextStep
from bleuprint.steps.capitals import Capitals
from bleuprint.steps.edges import Edges
from bleuprint.steps.lines import Lines, Wrapping
from bleuprint.steps.plurals import Plurals
from bleuprint.steps.sentences import EachSentence, Length
from bleuprint.steps.stand_ins import PlainStandIns, StandIns
from bleuprint.steps.tags import Tags

__all__ = ["STEPS", "StepContext", "TextStep", "default_steps", "keeping_lines", "prepare_pair"]

STEPS: dict[str, type[TextStep]] = {
    "blank": Blank,
    "plurals": Plurals,
    "accelerator": Accelerator,
    "lines": Lines,
    "wrapping": Wrapping,
    "each-sentence": EachSentence,
    "edges": Edges,
    "tags": Tags,
    "markup": StandIns,
    "plain-markup": PlainStandIns,
    "capitals": Capitals,
    "length": Length,
}
"""In the order in which they prepare. Models record these names, so a step that changes needs a new one."""


def default_steps(translates: bool, whole: bool) -> tuple[str, ...]:
    """The steps of a new model. `whole` is for one that must read each source in one piece.

    A model that is not known to translate may do anything, such as restoring case or punctuation, so
    nothing is assumed of its outputs but that they keep the markup; and a summary need not keep that.
    """
    if not translates:
        return ("blank",) if whole else ("plurals", "accelerator", "markup", "length")
    left_out = {"blank", "plain-markup"}
    if whole:
        left_out.add("each-sentence")
    return tuple(name for name in STEPS if name not in left_out)


def keeping_lines(steps: Sequence[str]) -> tuple[str, ...]:
    """`steps`, and those that keep line breaks and outer spaces, as a catalog's entry needs of any model."""
    return tuple(name for name in STEPS if name in (*steps, "lines", "wrapping"))


def prepare_pair(
    steps: Sequence[type[TextStep]], source: str, target: str, context: StepContext
) -> Iterator[tuple[str, str]]:
    """A pair as the model sees it. A step may make several pairs of it."""
    if not steps:
        yield source, target
        return
    for pair in steps[0].prepare(source, context).training_pairs(target):
        yield from prepare_pair(steps[1:], *pair, context)
