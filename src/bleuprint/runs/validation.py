"""Validating a run's network, and keeping its best weights in the run folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from accelerate.utils import gather_object

from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import Example
from bleuprint.recipes.schema import ValidationSettings
from bleuprint.runs.command import Invocation
from bleuprint.runs.folder import copy_model, write_log
from bleuprint.runs.scoring import scorer_for
from bleuprint.training.state import PhaseRecord
from bleuprint.translation.generator import Generator
from bleuprint.translation.translation import Translation


class RunValidator:
    def __init__(
        self,
        call: Invocation,
        generator: Generator,
        valid: Sequence[Example],
        settings: ValidationSettings,
        test: Sequence[Example] = (),
    ) -> None:
        """`test` is scored too, for a comparison's curves. It chooses nothing."""
        self._run, self._generator, self._accelerator = call.run, generator, call.accelerator
        self._search, function = settings.search, call.command.metric_function
        self.examples, self._test = _spread(valid, settings.most), _spread(test, settings.most)
        self._scorer = scorer_for(generator, self.examples, function=function)
        self._test_scorer = scorer_for(generator, self._test, function=function) if test else None
        self._latest: list[Translation] = []
        self.outputs: dict[str, list[Translation]] = {}
        """Each phase's best validation outputs, as far as they were made since this process started."""

    def validate(self) -> dict[str, float]:
        """`commonest` is the share of a text that recurs."""
        self._latest = self._outputs(self.examples)
        texts = [output.text for output in self._latest]
        count = max(Counter(texts).values())
        scores = self._scorer.scores(texts) | {"commonest": count / len(texts) if count > 1 else 0.0}
        if self._test_scorer is not None:
            tested = self._test_scorer.scores([output.text for output in self._outputs(self._test)])
            scores["test"] = tested[self._generator.config.metric]
        self._generator.packer.drop()
        return scores

    def _outputs(self, examples: Sequence[Example]) -> list[Translation]:
        """The sources are shared out among the processes."""
        places = range(self._accelerator.process_index, len(examples), self._accelerator.num_processes)
        outputs = self._generator.generate([examples[place].source for place in places], self._search)
        gathered = dict(gather_object(list(zip(places, outputs, strict=True))))
        return [gathered[place] for place in sorted(gathered)]

    def save(self, phase: PhaseRecord, best_of_run: bool) -> None:
        if not all(weight.isfinite().all() for weight in self._generator.checkpoint.network.parameters()):
            raise BleuprintError(
                f"the weights are no longer finite in phase {phase.name}, and were not saved"
            )
        if self._latest:
            self.outputs[phase.name] = self._latest
        if self._accelerator.is_main_process:
            config, folder = self._generator.config, self._run.folder / "phases" / phase.folder_name
            history = config.history and config.history.with_scores(
                "valid", len(self.examples), self._search, phase.best
            )
            replace(self._generator, config=config.replace(history=history)).save(folder)
            if best_of_run:
                copy_model(folder, self._run.model)

    def restore(self, phase: PhaseRecord) -> None:
        self._accelerator.wait_for_everyone()
        self._generator.checkpoint.load_weights(self._run.folder / "phases" / phase.folder_name)

    def write_log(self, events: Sequence[dict[str, Any]]) -> None:
        if self._accelerator.is_main_process:
            write_log(self._run, events)


def _spread(examples: Sequence[Example], most: int) -> list[Example]:
    count = min(len(examples), most)
    return [examples[place * len(examples) // count] for place in range(count)]
