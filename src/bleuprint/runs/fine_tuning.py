"""The defaults of the built-in recipe `fine-tune` that depend on the starting model, and on the minutes that it gets."""

import time
from collections.abc import Sequence
from typing import Any

import torch

from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.models.transformer import Transformer
from bleuprint.recipes.loading import load_recipe
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.command import Command
from bleuprint.runs.schedule import OVERHEAD_SHARE
from bleuprint.translation.generator import Generator

_WARMUP_SHARE = 0.1  # a family's published warm-up is for runs of days
_LORA_FACTOR, _MOST_LORA_RATE = 10, 1e-3  # adapters start from zero, and need a higher learning rate

_WEIGHTS_PER_MINUTE = 2e6  # a run is short below a thread's minute for so many: 30 for t5-small
_SHORT_RUN = {
    "frozen": 0.5,
    "phases.cross-entropy.batch_tokens": 400,
    "phases.cross-entropy.cross_entropy.label_smoothing": 0,
}
_MIN_LOG_PROB = (
    -2.0
)  # of a reference's token. t5-small has -1 to -1.4 where it knows the direction, and under -2.8 elsewhere
_PROBED, _LONGEST_PROBED = 32, 400  # examples, and characters
_FEWEST_VALIDATED = 100
_SAVING_SHARE = 0.15  # of a validation's time


def with_defaults_for(
    generator: Generator, recipe: Recipe, command: Command, train: Sequence[Example], valid: Sequence[Example]
) -> Recipe:
    """The user's own settings stay on top. `train` is a sample."""
    name, usual = TRANSLATION.fine_tuning_recipe, generator.checkpoint.fine_tuning
    if not (usual and recipe.start_from and command.is_built_in and command.recipe_name in (None, name)):
        return recipe
    defaults, rate = dict[str, Any](), usual.learning_rate
    if recipe.lora:
        rate = min(_LORA_FACTOR * rate, _MOST_LORA_RATE)
    elif _is_short(generator, recipe) and _knows_the_task(generator, train):
        defaults |= _SHORT_RUN
        if usual.relative_rate and not any("learning_rate" in key for key in command.changes):
            rate = usual.relative_rate
            defaults |= {f"phases.{phase.name}.relative_rate": True for phase in load_recipe(name, {}).phases}
    defaults |= _rates(rate, usual.warmup_steps)
    if recipe.minutes and len(valid) > _FEWEST_VALIDATED:
        defaults["validation.most"] = min(
            recipe.validation.most, _validated_in_time(generator, recipe, valid)
        )
    found = command.applied_to(name, defaults)
    return recipe.replace(phases=found.phases, frozen=found.frozen, validation=found.validation)


def _rates(learning_rate: float, warmup_steps: int) -> dict[str, Any]:
    """For the first phase, and for the rest in proportion."""
    first, *_ = phases = load_recipe(TRANSLATION.fine_tuning_recipe, {}).phases
    if (learning_rate, warmup_steps) == (first.learning_rate, first.warmup_steps):
        return {}
    rates: dict[str, Any] = {}
    for phase in phases:
        rates[f"phases.{phase.name}.learning_rate"] = learning_rate * (
            phase.learning_rate / first.learning_rate
        )
        rates[f"phases.{phase.name}.warmup_steps"] = warmup_steps * phase.warmup_steps // first.warmup_steps
        rates[f"phases.{phase.name}.warmup_share"] = _WARMUP_SHARE
    return rates


def _is_short(generator: Generator, recipe: Recipe) -> bool:
    network = generator.checkpoint.network
    if (
        recipe.minutes is None
        or generator.engine.device.type != "cpu"
        or not isinstance(network, Transformer)
    ):
        return False
    weights = sum(weight.numel() for weight in network.parameters())
    return recipe.minutes * torch.get_num_threads() <= weights / _WEIGHTS_PER_MINUTE


def _knows_the_task(generator: Generator, train: Sequence[Example]) -> bool:
    """A new language or task needs the lower layers too."""
    pairs = [(one.source, one.targets[0]) for one in train]
    pairs = [pair for pair in pairs if max(map(len, pair)) <= _LONGEST_PROBED]
    if not (pairs := pairs[:: max(1, len(pairs) // _PROBED)]):
        return False
    sources, targets = zip(*pairs, strict=True)
    labels = generator.tokenizer.encode_targets(targets)
    return sum(generator.engine.log_probs(generator.encode(sources), labels)) > _MIN_LOG_PROB * sum(
        map(len, labels)
    )


def _validated_in_time(generator: Generator, recipe: Recipe, valid: Sequence[Example]) -> int:
    """How many sources fit into the share, for the validations that open the run and close its phases."""
    assert recipe.minutes is not None
    sources = sorted((example.source for example in valid), key=len)
    generator.generate(sources[:1], "greedy")  # the first search also packs the weights
    started = time.monotonic()
    generator.generate(sources[(len(sources) - _PROBED) // 2 :][:_PROBED], recipe.validation.search)
    seconds = (1 - _SAVING_SHARE) * OVERHEAD_SHARE * 60 * recipe.minutes / (len(recipe.phases) + 1)
    return max(_FEWEST_VALIDATED, int(_PROBED * seconds / (time.monotonic() - started)))
