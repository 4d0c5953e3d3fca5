"""One run from its data to its finished folder: preparing, training, tuning, testing and reporting."""

import math
import shutil
from dataclasses import dataclass, replace
from typing import Any

import torch
from accelerate import Accelerator

from bleuprint.checkpoints.loading import trained_languages
from bleuprint.checkpoints.saving import save_tuning
from bleuprint.console import Console
from bleuprint.data.corpus import Corpus
from bleuprint.data.tasks import task_of
from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.examples import Example
from bleuprint.formats.reading import open_data
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives.base import Criterion
from bleuprint.objectives.training_data import TrainingData
from bleuprint.recipes.loading import load_recipe
from bleuprint.recipes.schema import DataSettings, PhaseRecipe, Recipe
from bleuprint.report.results import OWN
from bleuprint.report.verdict import other_metrics, verdict
from bleuprint.runs.command import Command
from bleuprint.runs.evaluation import BEAM_COST, held_out_outputs, score_test
from bleuprint.runs.folder import Run, write_log
from bleuprint.runs.memory import (
    MEMORY_COST,
    complete_memory,
    fill_memory,
    memory_outputs,
    with_fitted_memory,
)
from bleuprint.runs.preparation import prepare_run
from bleuprint.runs.progress import TrainingMonitor
from bleuprint.runs.results import results_of, save_outputs, save_report
from bleuprint.runs.resuming import Inputs, check_same_data, resumed_recipe
from bleuprint.runs.splits import Splits
from bleuprint.runs.starting_model import with_adapters
from bleuprint.runs.validation import RunValidator
from bleuprint.training.budget import Clock
from bleuprint.training.loop import Trainer
from bleuprint.training.state import PhaseRecord, Progress
from bleuprint.translation.generator import Generator
from bleuprint.translation.loading import open_model
from bleuprint.tuning.tuner import TooLittleError, affordable, tune_generator, usable

_MOST_TUNING_SHARE = 0.1
_CIDER_DOCUMENTS = 200_000  # pairs from which the reward learns how rare each n-gram is
_REPORT_SHARE, _MOST_REPORT_SECONDS = 0.04, 600
_MOST_ALIKE = 0.5
_SPARE_SECONDS = 10  # of a run's minutes, for starting Python and for the last save


@dataclass(frozen=True)
class Pipeline:
    run: Run
    command: Command
    accelerator: Accelerator
    console: Console
    clock: Clock
    with_memory: bool = False

    def __call__(self) -> None:
        started, inputs = bool(self.run.log), Inputs.stored(self.run, self.command)
        self.accelerator.wait_for_everyone()  # all have looked at the folder before the first writes to it
        inputs = inputs or self._read_and_prepare(started)
        if self.with_memory and self.accelerator.is_main_process:
            fill_memory(
                self.run, self._data, [] if self.run.finished else self._set_aside(inputs), self.console
            )
        self.accelerator.wait_for_everyone()
        if self.run.finished:
            self.console.info(f"{self.run.folder} is finished; its model is {self.run.model}.")
            return
        state = self.run.state / "state.safetensors"
        if len(self.run.log) > 1 and not state.exists():
            raise InputError(state, f"this file is missing, or else {self.run.log_file} is cut short")
        if started:
            self.console.info(f"Resuming {self.run.folder} from its last validation.")
        self._carry_out(load_recipe(self.run.recipe, {}), inputs)

    @property
    def _data(self) -> DataSettings:
        """By the command's names, in the run's languages."""
        stored = load_recipe(self.run.recipe, {}).data
        return self.command.outline.data.replace(
            source_lang=stored.source_lang, target_lang=stored.target_lang
        )

    def _set_aside(self, inputs: Inputs) -> list[Example]:
        return [] if "valid" in self.run.log[0] else inputs.valid

    def _read_and_prepare(self, started: bool) -> Inputs:
        outline = self.command.outline
        options = outline.data.options("train")
        if outline.start_from and not started:
            options = replace(options, default_langs=trained_languages(outline.start_from))
        elif started:
            data = load_recipe(self.run.recipe, {}).data
            options = replace(
                options, default_langs=(data.source_lang, data.target_lang), inline_tags=self.run.format > 1
            )
        with self.console.progress("reading the data"):
            examples, report = open_data(outline.data.train, options)
            if self.with_memory and report.photos:
                raise BleuprintError("--with-memory is for pairs of texts, and these are captions of photos")
            recipe = self.command.recipe(task_of(report))
            recipe = recipe.replace(
                data=recipe.data.replace(source_lang=report.source_lang, target_lang=report.target_lang)
            )
            if started:
                recipe = resumed_recipe(self.run, self.command, recipe, self.console)
            splits = Splits.read(recipe, options, examples, report)
        if started:
            check_same_data(self.run, splits, self.console)
        if self.accelerator.is_main_process and not started:
            with self.console.progress("preparing"):
                prepare_run(self.run, self.command, splits, self.console)
        return Inputs.of(splits)

    def _carry_out(self, recipe: Recipe, inputs: Inputs) -> None:
        generator = open_model(self.run.state / "start", for_training=True)
        generator = replace(generator, metric_function=self.command.metric_function)
        generator = with_adapters(generator, recipe, self.run).to(self.accelerator.device)
        with self.accelerator.main_process_first():
            generator.preload(inputs.files, self.console)
            corpus = Corpus.open(self.run.corpus, generator.corpus_collate(inputs.training_files))
        whole = 60 * (recipe.minutes or 0)
        spare, tuning_seconds = (
            min(_SPARE_SECONDS, whole / 10),
            self._tuning_seconds(recipe, generator, inputs.valid),
        )
        reserved = spare + min(_MOST_REPORT_SECONDS, _REPORT_SHARE * whole) * (1 + self.run.memory.exists())
        count = min(len(inputs.valid), recipe.validation.most)
        valid = [inputs.valid[place * len(inputs.valid) // count] for place in range(count)]
        validator = RunValidator(self.run, generator, valid, recipe.validation.search, self.accelerator)
        progress = self._train(recipe, generator, corpus, validator, reserved + tuning_seconds)
        if not self.accelerator.is_main_process:
            return
        write_log(self.run, progress.events)
        left = whole - reserved - self.clock() if whole else _MOST_TUNING_SHARE * self.clock()
        generator, events = self._tune(generator, inputs.valid, corpus, min(tuning_seconds, left))
        examples, known = (inputs.test, {}) if inputs.test else (valid, validator.outputs)
        greedy_seconds = progress.validation_seconds * len(examples) / len(valid)
        if recipe.validation.search == "beam":
            known, greedy_seconds = {}, greedy_seconds / BEAM_COST
        guided, deadline = (
            with_fitted_memory(self.run, generator, inputs.valid, self.console),
            whole - spare if whole else math.inf,
        )
        memory_seconds = MEMORY_COST * greedy_seconds if guided else 0
        with self.console.progress("comparing the phases"):
            left = deadline - self.clock() - memory_seconds
            outputs = held_out_outputs(
                self.run, generator, "test" if inputs.test else "valid", examples, known, greedy_seconds, left
            )
        if guided:
            in_a_hurry = self.clock() + memory_seconds > deadline
            outputs.memory = memory_outputs(
                self.run, guided, progress.best_phase.name, examples, outputs, in_a_hurry
            )
            outputs.remember_scores(generator.metric_function)
        if self.run.memory.exists():
            complete_memory(self.run, self._data, self._set_aside(inputs), self.console)
        save_outputs(self.run, outputs)
        if inputs.test:
            texts = outputs.texts[progress.best_phase.name][OWN]
            events += score_test(self.run, generator, inputs.test, texts, self.console)
        self._finish([*progress.events, *events], progress.best_phase)

    def _train(
        self,
        recipe: Recipe,
        generator: Generator,
        corpus: Corpus,
        validator: RunValidator,
        reserved_seconds: float,
    ) -> Progress:
        network, decode, config = (
            generator.checkpoint.network,
            generator.checkpoint.tokenizer.decode,
            generator.config,
        )
        rewards = Rewards(
            generator.scoring,
            lambda: (
                [decode(ids[:-1]) for ids in references] for references in corpus.documents(_CIDER_DOCUMENTS)
            ),
        )

        def criterion_for(phase: PhaseRecipe) -> Criterion:
            used = (
                torch.from_numpy(corpus.vocabulary()).to(self.accelerator.device)
                if phase.vocabulary == "used"
                else None
            )
            data = TrainingData(used, lambda: corpus.documents(_CIDER_DOCUMENTS))
            return Criterion(network, phase.objective(self.command.objective), decode, rewards, data)

        self.accelerator.init_trackers("curves")
        with self.console.progress("", timed=False) as show:
            progress = Trainer(
                network=network,
                corpus=corpus,
                phases=recipe.phases,
                criterion_for=criterion_for,
                settings=recipe,
                metric=config.metric,
                validator=validator,
                monitor=TrainingMonitor(self.console, show, self.accelerator.log, config.metric),
                state_file=self.run.state / "state.safetensors",
                accelerator=self.accelerator,
                clock=self.clock,
                reserved_seconds=reserved_seconds,
            ).run(self.run.log[:1], pretrained=recipe.start_from is not None)
        for tracker in self.accelerator.trackers:
            tracker.finish()
        self.accelerator.wait_for_everyone()
        return progress

    def _tuning_seconds(self, recipe: Recipe, generator: Generator, valid: list[Example]) -> float:
        """Time that is too short to tune in goes to training. A pretrained model's pace is known in advance."""
        seconds = 60 * min(recipe.tuning.minutes, _MOST_TUNING_SHARE * (recipe.minutes or math.inf))
        if seconds and recipe.start_from and self.accelerator.num_processes == 1:
            try:
                affordable(generator, usable(generator, valid), seconds)
            except TooLittleError as error:
                self._skip_tuning(error)
                return 0
        return seconds

    def _skip_tuning(self, error: TooLittleError) -> None:
        self.console.info(f"The search keeps its default settings ({error}); see `bleuprint tune`.")

    def _tune(
        self, generator: Generator, valid: list[Example], corpus: Corpus, seconds: float
    ) -> tuple[Generator, list[dict[str, Any]]]:
        if seconds <= 0:
            return generator, []
        try:
            tuned, tuning = tune_generator(generator, valid, corpus, seconds, self.console)
        except TooLittleError as error:
            self._skip_tuning(error)
            return generator, []
        save_tuning(self.run.model, tuned.config, tuned.predictor, tuned.lexicon)
        return tuned, [{"event": "tuning", "search": tuning.chosen, "searches": tuned.config.searches}]

    def _finish(self, events: list[dict[str, Any]], best: PhaseRecord) -> None:
        save_report([self.run], self.run.report)
        finished = {"event": "finished", "phase": best.name, "seconds": round(self.clock(), 1), **best.best}
        write_log(self.run, [*events, finished])
        # Several copies of the weights, which only resuming needed.
        shutil.rmtree(self.run.state / "start")
        (self.run.state / "state.safetensors").unlink(missing_ok=True)
        if best.best.get("commonest", 0) > _MOST_ALIKE:
            share = f"{best.best['commonest']:.0%} of the validation outputs are the same text"
            self.console.warn(
                f"{share}: the model hardly looks at its source. It needs more data or more time"
            )
        results = results_of(self.run)
        score = (
            f"validation {results.metric_title} {best.best[results.metric]:.2f}, {results.validation_search}"
        )
        self.console.info(" ".join([verdict(results)[0], *other_metrics(results)]))
        self.console.info(f"The best model is that of {best.name} ({score}): {self.run.model}")
        self.console.info(f"The report is {self.run.report}")
