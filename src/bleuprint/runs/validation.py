"""Validating a run's network, and keeping its best weights in the run folder."""

from collections import Counter
from collections.abc import Sequence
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
        self, call: Invocation, generator: Generator, valid: Sequence[Example], settings: ValidationSettings
    ) -> None:
        self._run, self._generator, self._accelerator = call.run, generator, call.accelerator
        self._search, count = settings.search, min(len(valid), settings.most)
        self.examples = [valid[place * len(valid) // count] for place in range(count)]
        self._scorer = scorer_for(generator, self.examples, function=call.command.metric_function)
        self._sources = list(enumerate(example.source for example in self.examples))
        self._latest: list[Translation] = []
        self.outputs: dict[str, list[Translation]] = {}
        """Each phase's best validation outputs, as far as they were made since this process started."""

    def validate(self) -> dict[str, float]:
        """The sources are shared out among the processes. `commonest` is the share of a text that recurs."""
        share = dict(self._sources[self._accelerator.process_index :: self._accelerator.num_processes])
        outputs = self._generator.generate(share.values(), self._search)
        self._generator.packer.drop()
        gathered = dict(gather_object(list(zip(share, outputs, strict=True))))
        self._latest = [gathered[place] for place in sorted(gathered)]
        texts = [output.text for output in self._latest]
        count = max(Counter(texts).values())
        return self._scorer.scores(texts) | {"commonest": count / len(texts) if count > 1 else 0.0}

    def save(self, phase: PhaseRecord, best_of_run: bool) -> None:
        if not all(weight.isfinite().all() for weight in self._generator.checkpoint.network.parameters()):
            raise BleuprintError(
                f"the weights are no longer finite in phase {phase.name}, and were not saved"
            )
        if self._latest:
            self.outputs[phase.name] = self._latest
        if self._accelerator.is_main_process:
            self._generator.save(folder := self._run.folder / "phases" / phase.folder_name)
            if best_of_run:
                copy_model(folder, self._run.model)

    def restore(self, phase: PhaseRecord) -> None:
        self._accelerator.wait_for_everyone()
        self._generator.checkpoint.load_weights(self._run.folder / "phases" / phase.folder_name)

    def write_log(self, events: Sequence[dict[str, Any]]) -> None:
        if self._accelerator.is_main_process:
            write_log(self._run, events)
