"""A comparison's outputs with tuned searches. Each branch tunes on its first seed, for the same time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Console
from bleuprint.formats.examples import Example
from bleuprint.recipes.comparison import planned
from bleuprint.recipes.schema import Recipe
from bleuprint.report.branches import best_phases
from bleuprint.report.results import TUNED
from bleuprint.runs.command import Invocation
from bleuprint.runs.training import Trained
from bleuprint.translation.translation import Translation
from bleuprint.tuning.driver import QUALITY
from bleuprint.tuning.tuner import TooLittleError, tune_generator


def tuned_outputs(
    call: Invocation, recipe: Recipe, valid: Sequence[Example], trained: Trained, sources: Sequence[str]
) -> Iterator[tuple[str, str, list[Translation]]]:
    """With their phase and search."""
    folders, progress = call.run.phases, trained.progress
    scores = {phase.name: phase.best[progress.metric] for phase in progress.phases}
    for name, seeds in planned(recipe).branches.items():
        model = None
        for phase in best_phases(seeds, scores):
            trained.generator.checkpoint.load_weights(folders[phase])
            if model is None:
                call.console.info(f"Tuning and testing the searches of {name}.")
                model = replace(trained.generator, config=ModelConfig.read(folders[phase]), predictor=None)
                seconds, function = 60 * recipe.tuning.minutes, call.command.metric_function
                with suppress(TooLittleError):  # it keeps the defaults
                    model, _ = tune_generator(
                        model, valid, trained.corpus, QUALITY, seconds, Console(quiet=True), function
                    )
            for search, key in TUNED.items():
                yield phase, key, model.generate(sources, search)
