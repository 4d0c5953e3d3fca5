"""The second step of a run: training its phases, and tuning the search of the best."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import torch

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.saving import save_tuning
from bleuprint.data.corpus import Corpus
from bleuprint.metrics.rewards import Rewards
from bleuprint.models.transformer import Transformer
from bleuprint.objectives.base import Criterion
from bleuprint.objectives.training_data import TrainingData
from bleuprint.recipes.comparison import planned
from bleuprint.recipes.loading import by_dotted_key
from bleuprint.recipes.schema import PhaseRecipe, Recipe
from bleuprint.runs.command import Command, Invocation
from bleuprint.runs.folder import write_log
from bleuprint.runs.progress import TrainingMonitor
from bleuprint.runs.resuming import Inputs
from bleuprint.runs.schedule import Schedule
from bleuprint.runs.starting_model import with_adapters
from bleuprint.runs.validation import RunValidator
from bleuprint.training.corpora import collate_for
from bleuprint.training.loop import Trainer
from bleuprint.training.state import Progress
from bleuprint.translation.generator import Generator
from bleuprint.translation.loading import open_model
from bleuprint.tuning.driver import QUALITY
from bleuprint.tuning.tuner import TooLittleError, sentences_within_budget, tune_generator, tuning_examples

_CIDER_DOCUMENTS = 200_000  # pairs from which the reward learns how rare each n-gram is
_WORTH_TUNING = 200  # sentences; on fewer, a setting seldom wins by more than chance
_UNTUNED = "The search keeps its default settings ({}); see `bleuprint tune`."


@dataclass(frozen=True)
class Trained:
    generator: Generator
    """With the best weights, and the tuned search."""
    progress: Progress
    validator: RunValidator
    schedule: Schedule
    corpus: Corpus


def train(call: Invocation, recipe: Recipe, inputs: Inputs) -> Trained:
    run, accelerator = call.run, call.accelerator
    generator = with_adapters(open_model(run.start, for_training=True), recipe, run).to(accelerator.device)
    if recipe.frozen:
        cast(Transformer, generator.checkpoint.network).freeze(recipe.frozen)
    with accelerator.main_process_first():
        generator.preload(inputs.files, call.console)
        corpus = Corpus.open(run.corpus, collate_for(generator.encode(inputs.training_files)))
    schedule = _schedule(call, recipe, generator, inputs)
    validator = RunValidator(
        call, generator, inputs.valid, recipe.validation, inputs.test if recipe.seeds else ()
    )
    _start_trackers(call, recipe)
    with call.console.progress("", timed=False) as show:
        progress = Trainer(
            network=generator.checkpoint.network,
            corpus=corpus,
            phases=planned(recipe).recipe.phases,
            criterion_for=_criteria(call.command, generator, corpus),
            settings=recipe,
            metric=generator.config.metric,
            validator=validator,
            monitor=TrainingMonitor(call.console, show, accelerator.log, generator.config.metric, recipe),
            state_file=run.training_state,
            accelerator=accelerator,
            clock=call.clock,
            reserved_seconds=schedule.after_training,
            validation_share=schedule.validation_share,
        ).run(run.log[:1], pretrained=recipe.start_from is not None)
    for tracker in accelerator.trackers:
        tracker.finish()
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        write_log(run, progress.events)
        generator = replace(
            generator, config=generator.config.replace(history=ModelConfig.read(run.model).history)
        )
        if (seconds := schedule.left_for_tuning()) > 0:
            generator = _tuned(call, generator, inputs, corpus, seconds, progress)
    return Trained(generator, progress, validator, schedule, corpus)


def _start_trackers(call: Invocation, recipe: Recipe) -> None:
    """TensorBoard takes the project for a folder in the run's, and the others take the run's name."""
    settings = {
        key: value if isinstance(value, int | float) else str(value)
        for key, value in by_dotted_key(recipe).items()
        if value is not None
    }
    name = call.run.folder.resolve().name
    naming = {"wandb": {"name": name}, "trackio": {"name": name}, "mlflow": {"run_name": name}}
    call.accelerator.init_trackers("curves", {"run": name, **settings}, naming)


def _criteria(command: Command, generator: Generator, corpus: Corpus) -> Callable[[PhaseRecipe], Criterion]:
    network, decode = generator.checkpoint.network, generator.tokenizer.decode

    def documents() -> Iterator[list[str]]:
        for references in corpus.documents(_CIDER_DOCUMENTS):
            yield [decode(ids[:-1]) for ids in references]

    rewards = Rewards(replace(generator.config.scoring, function=command.metric_function), documents)

    def criterion_for(phase: PhaseRecipe) -> Criterion:
        used = None
        if phase.vocabulary == "used":
            used = torch.from_numpy(corpus.vocabulary()).to(generator.engine.device)
        data = TrainingData(used, lambda: corpus.documents(_CIDER_DOCUMENTS))
        return Criterion(network, phase.objective(command.objective), decode, rewards, data)

    return criterion_for


def _schedule(call: Invocation, recipe: Recipe, generator: Generator, inputs: Inputs) -> Schedule:
    """Time that is too short to tune in goes to training. A pretrained model's pace is known in advance."""
    schedule = Schedule.of(recipe, call.clock, call.run.memory.exists())
    if schedule.tuning and recipe.start_from and call.accelerator.num_processes == 1:
        try:
            examples = tuning_examples(generator, inputs.valid)
            sentences_within_budget(generator, examples, schedule.tuning, fewest=_WORTH_TUNING)
        except TooLittleError as error:
            call.console.info(_UNTUNED.format(error))
            return replace(schedule, tuning=0)
    return schedule


def _tuned(
    call: Invocation, generator: Generator, inputs: Inputs, corpus: Corpus, seconds: float, progress: Progress
) -> Generator:
    try:
        tuned, tuning = tune_generator(
            generator, inputs.valid, corpus, QUALITY, seconds, call.console, call.command.metric_function
        )
    except TooLittleError as error:
        call.console.info(_UNTUNED.format(error))
        return generator
    save_tuning(call.run.model, tuned.config, tuned.predictor, tuned.lexicon)
    progress.events.append({"event": "tuning", "search": tuning.chosen, "searches": tuned.config.searches})
    return tuned
