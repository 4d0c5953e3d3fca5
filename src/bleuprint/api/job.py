"""One run from its data to its finished folder: preparing, training, tuning and testing."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from bleuprint.api.display import Display, TrainingWatcher, scores_line
from bleuprint.api.keeper import RunKeeper, scorer_for
from bleuprint.api.preparing import first_generator, open_corpus, write_corpus
from bleuprint.api.recipe_files import as_toml, differences, load_recipe
from bleuprint.api.run_folder import Run, corpus_folder, write_log
from bleuprint.api.splits import Splits
from bleuprint.api.tuning import tune_and_tell
from bleuprint.data.corpus import Corpus
from bleuprint.errors import InputError
from bleuprint.files import replacing_file
from bleuprint.inference.generator import Generator
from bleuprint.inference.loading import open_model
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives import Objective
from bleuprint.objectives.base import Criterion
from bleuprint.objectives.mixture import LossFunction
from bleuprint.training.budget import Clock
from bleuprint.training.loop import Trainer
from bleuprint.training.state import Progress
from bleuprint.tuning.tuner import TooLittleError, affordable, usable

_MOST_TUNING_SHARE = 0.1
_MOST_RATED = 200_000  # pairs from which CIDEr learns how rare each n-gram is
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
        changed += [
            f"the {split} data"
            for split, digest in self.splits.digests.items()
            if log[0]["digests"][split] != digest
        ]
        if changed:
            raise InputError(
                self.run.folder, f"this run began otherwise ({'; '.join(changed)}); choose another --out"
            )
        return self.run.finished

    def carry_out(self, custom: Objective | LossFunction | None) -> None:
        generator = self._prepared()
        with self.accelerator.main_process_first():
            corpus = open_corpus(corpus_folder(self.run.folder), self.splits, generator, self.display)
        whole = 60 * (self.splits.recipe.minutes or 0)
        spare, tuning_seconds = min(_SPARE_SECONDS, whole / 10), self._tuning_seconds(generator, whole)
        progress = self._trained(generator, corpus, custom, spare + tuning_seconds)
        if not self.accelerator.is_main_process:
            return
        left = whole - spare - self.clock() if whole else _MOST_TUNING_SHARE * self.clock()
        closing = self._tuned(generator, corpus, min(tuning_seconds, left)) + self._tested(generator)
        best = progress.best_phase
        if best.best.get("commonest", 0) > _MOST_ALIKE:
            share = f"{best.best['commonest']:.0%} of the validation outputs are the same text"
            self.display.warn(
                f"{share}: the model hardly looks at its source. It needs more data or more time"
            )
        finished = {"event": "finished", "phase": best.name, "seconds": round(self.clock(), 1), **best.best}
        write_log(self.run, [*progress.events, *closing, finished])
        # Several copies of the weights, which only resuming needed.
        shutil.rmtree(self._state / "start")
        (self._state / "state.safetensors").unlink(missing_ok=True)
        self.display.say(
            f"The best model is that of {best.name} (validation BLEU {best.best['bleu']:.2f}, greedy): {self.run.model}"
        )

    def _trained(
        self,
        generator: Generator,
        corpus: Corpus,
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
                keeper=RunKeeper(self.run, generator, self.splits.valid_in_use, self.accelerator),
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
        return [{"event": "tuning", "search": tuning.chosen, "searches": generator.card.searches}]

    def _tested(self, generator: Generator) -> list[dict[str, Any]]:
        """Sources that were also trained on are scored apart."""
        test, seen = self.splits.test, set(self.run.log[0]["test_seen_in_training"])
        outputs = [each.text for each in generator.generate([example.source for example in test])]
        parts = {"all": list(range(len(test)))}
        if seen:
            parts |= {"new": [place for place in parts["all"] if place not in seen], "seen": sorted(seen)}
        events = []
        for part, places in parts.items():
            if places:
                scorer = scorer_for(generator, [test[place] for place in places])
                scores = scorer.scores([outputs[place] for place in places])
                about = {"part": part, "sentences": len(places), "search": generator.card.search}
                events.append({"event": "test", **about, **scores, "signatures": scorer.signatures()})
                self.display.say(f"test, {part} sources ({len(places):,}): {scores_line(scores)}")
        return events
