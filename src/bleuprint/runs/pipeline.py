"""One run from its data to its finished folder: preparing, training, tuning, testing and reporting."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from bleuprint.console import Display
from bleuprint.data.corpus import Corpus
from bleuprint.errors import InputError
from bleuprint.files import replacing_file
from bleuprint.inference.generator import Generator
from bleuprint.inference.loading import open_model
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives import Objective
from bleuprint.objectives.base import Criterion
from bleuprint.objectives.mixture import LossFunction
from bleuprint.recipes.loading import as_toml, differences, load_recipe
from bleuprint.report.results import OWN
from bleuprint.report.verdict import verdict
from bleuprint.runs.evaluation import held_out_outputs, scored_test
from bleuprint.runs.folder import Run, corpus_folder, write_log
from bleuprint.runs.preparation import first_generator, open_corpus, write_corpus
from bleuprint.runs.progress import TrainingWatcher
from bleuprint.runs.results import results_of, save_outputs, save_report
from bleuprint.runs.splits import Splits
from bleuprint.runs.validation import RunKeeper
from bleuprint.training.budget import Clock
from bleuprint.training.loop import Trainer
from bleuprint.training.state import PhaseRecord, Progress
from bleuprint.tuning.tuner import TooLittleError, affordable, tune_and_tell, usable

_MOST_TUNING_SHARE = 0.1
_MOST_RATED = 200_000  # pairs from which CIDEr learns how rare each n-gram is
_REPORT_SHARE, _MOST_REPORT_SECONDS = 0.04, 600
_MOST_ALIKE = 0.5
_SPARE_SECONDS = 10  # of a run's minutes, for starting Python and for the last save


@dataclass
class Job:
    run: Run
    splits: Splits
    accelerator: Accelerator
    display: Display
    clock: Clock

    @property
    def _state(self) -> Path:
        return self.run.folder / "state"

    def is_finished(self) -> bool:
        """Also refuses to go on with other settings or data than the run began with."""
        log = self.run.log
        self.accelerator.wait_for_everyone()
        if not log:
            return False
        old, new = load_recipe(self.run.recipe, {}), self.splits.recipe
        # Data may move: it is compared by content.
        changed = differences(
            old,
            new.replace(
                data=new.data.replace(train=old.data.train, valid=old.data.valid, images=old.data.images)
            ),
        )
        resuming = f", or resume it with the recipe {self.run.recipe}" if changed else ""
        changed += [
            f"the {split} data"
            for split, digest in self.splits.digests.items()
            if log[0]["digests"][split] != digest
        ]
        if changed:
            cause = f"this run began otherwise ({'; '.join(changed)}); choose another --out{resuming}"
            raise InputError(self.run.folder, cause)
        return self.run.finished

    def carry_out(self, custom: Objective | LossFunction | None) -> None:
        generator = self._prepared()
        with self.accelerator.main_process_first():
            corpus = open_corpus(corpus_folder(self.run.folder), self.splits, generator, self.display)
        whole = 60 * (self.splits.recipe.minutes or 0)
        spare, tuning_seconds = min(_SPARE_SECONDS, whole / 10), self._tuning_seconds(generator, whole)
        reserved = spare + min(_MOST_REPORT_SECONDS, _REPORT_SHARE * whole)
        keeper = RunKeeper(self.run, generator, self.splits.valid_in_use, self.accelerator)
        progress = self._trained(generator, corpus, keeper, custom, reserved + tuning_seconds)
        if not self.accelerator.is_main_process:
            return
        write_log(self.run, progress.events)
        left = whole - reserved - self.clock() if whole else _MOST_TUNING_SHARE * self.clock()
        closing = self._tuned(generator, corpus, min(tuning_seconds, left))
        pace = progress.validation_seconds / len(self.splits.valid_in_use)
        with self.display.bar("comparing the phases"):
            left = whole - spare - self.clock() if whole else math.inf
            outputs = held_out_outputs(self.run, generator, self.splits, keeper.outputs, pace, left)
        save_outputs(self.run, outputs)
        best = progress.best_phase
        if self.splits.test:
            closing += scored_test(
                self.run, generator, self.splits.test, outputs.texts[best.name][OWN], self.display
            )
        self._finish([*progress.events, *closing], best)

    def _finish(self, events: list[dict[str, Any]], best: PhaseRecord) -> None:
        save_report([self.run], self.run.report)
        finished = {"event": "finished", "phase": best.name, "seconds": round(self.clock(), 1), **best.best}
        write_log(self.run, [*events, finished])
        # Several copies of the weights, which only resuming needed.
        shutil.rmtree(self._state / "start")
        (self._state / "state.safetensors").unlink(missing_ok=True)
        if best.best.get("commonest", 0) > _MOST_ALIKE:
            share = f"{best.best['commonest']:.0%} of the validation outputs are the same text"
            self.display.warn(
                f"{share}: the model hardly looks at its source. It needs more data or more time"
            )
        self.display.say(verdict(results_of(self.run))[0])
        self.display.say(
            f"The best model is that of {best.name} (validation BLEU {best.best['bleu']:.2f}, greedy): {self.run.model}"
        )
        self.display.say(f"The report is {self.run.report}")

    def _trained(
        self,
        generator: Generator,
        corpus: Corpus,
        keeper: RunKeeper,
        custom: Objective | LossFunction | None,
        reserved_seconds: float,
    ) -> Progress:
        recipe, network, decode = (
            self.splits.recipe,
            generator.checkpoint.network,
            generator.checkpoint.tokenizer.decode,
        )
        rewards = Rewards(
            generator.scoring,
            lambda: ([decode(ids[:-1]) for ids in own] for own in corpus.documents(_MOST_RATED)),
        )
        self.accelerator.init_trackers("curves")
        with self.display.bar("", timed=False) as show:
            progress = Trainer(
                network=network,
                corpus=corpus,
                phases=recipe.phases,
                criterion_for=lambda phase: Criterion(network, phase.objective(custom), decode, rewards),
                settings=recipe,
                keeper=keeper,
                watcher=TrainingWatcher(self.display, show, self.accelerator.log),
                state_file=self._state / "state.safetensors",
                accelerator=self.accelerator,
                clock=self.clock,
                reserved_seconds=reserved_seconds,
            ).run(self.run.log[:1], pretrained=recipe.start_from is not None)
        for tracker in self.accelerator.trackers:
            tracker.finish()
        self.accelerator.wait_for_everyone()
        return progress

    def _prepared(self) -> Generator:
        """The starting model. It is stored with the corpus, and the log is written once both are whole."""
        start = self._state / "start"
        if self.accelerator.is_main_process:
            if self.run.log:
                self.display.say(f"Resuming {self.run.folder} from its last validation.")
            else:
                with self.display.bar("preparing"):
                    generator = first_generator(self.splits, self.display)
                    account = write_corpus(
                        corpus_folder(self.run.folder), self.splits, generator, self.display
                    )
                    generator.save(start)
                    del generator
                with replacing_file(self.run.recipe) as draft:
                    draft.write_text(as_toml(self.splits.recipe), encoding="utf-8")
                write_log(self.run, [account])
        self.accelerator.wait_for_everyone()
        return open_model(start, None, None).to(self.accelerator.device)

    def _tuning_seconds(self, generator: Generator, whole: float) -> float:
        """Time that is too short to tune in goes to training. A pretrained model's pace is known in advance."""
        recipe = self.splits.recipe
        seconds = min(60 * recipe.tuning.minutes, _MOST_TUNING_SHARE * whole or math.inf)
        if seconds and recipe.start_from and self.accelerator.num_processes == 1:
            try:
                affordable(generator, usable(generator, self.splits.valid), seconds)
            except TooLittleError as error:
                self._skip_tuning(error)
                return 0
        return seconds

    def _skip_tuning(self, error: TooLittleError) -> None:
        self.display.say(f"The search keeps its default settings ({error}); see `bleuprint tune`.")

    def _tuned(self, generator: Generator, corpus: Corpus, seconds: float) -> list[dict[str, Any]]:
        if seconds <= 0:
            return []
        try:
            tuning = tune_and_tell(generator, self.splits.valid, corpus, seconds, self.display)
        except TooLittleError as error:
            self._skip_tuning(error)
            return []
        generator.save_tuning(self.run.model)
        return [{"event": "tuning", "search": tuning.chosen, "searches": generator.config.searches}]
