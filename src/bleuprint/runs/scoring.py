"""How a model is scored unless the user says otherwise: by which metrics, and against which references."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bleuprint.formats.examples import Example
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.scoring import Reward
from bleuprint.translation.generator import Generator


def usual_metrics(generator: Generator, testing: bool = False) -> list[str]:
    """Those of each validation, or of a test."""
    task, config = generator.task, generator.config
    names = list(task.test_metrics if testing else task.metrics)
    may_summarize = not (task.sources_are_files or config.translates or config.longest_source)
    if may_summarize:
        names += ["rouge_l", "rouge_1", "rouge_2", "rouge_l_f1"] if testing else ["rouge_l"]
    if config.metric not in (*names, "custom"):
        names.append(config.metric)
    return names


def references_for(generator: Generator, examples: Iterable[Example]) -> list[list[str]]:
    """As written, unless the model rewrites all text."""
    return [list(map(generator.config.rewriting.rewrite, example.targets)) for example in examples]


def scorer_for(
    generator: Generator,
    examples: Iterable[Example],
    names: Sequence[str] | None = None,
    function: Reward | None = None,
) -> Scorer:
    """A program's own `function` is scored too, as `custom`."""
    names = list(names or usual_metrics(generator))
    if function is not None:
        names.append("custom")
    return Scorer(
        references_for(generator, examples), replace(generator.config.scoring, function=function), names
    )
