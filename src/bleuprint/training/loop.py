"""Training in phases.

A phase starts with a new optimizer from the best model so far, from the phase that it branches from,
or in annealing from the phase before. It ends when the validation score stops rising or its share of the budget is spent. Each
validation saves the state first and the models second; a resumed run writes the models again, so no
interruption leaves the two at odds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from bleuprint.chunks import in_chunks
from bleuprint.data.batching import endless, epoch
from bleuprint.data.corpus import Corpus
from bleuprint.devices import has_fast_bfloat16
from bleuprint.errors import BleuprintError
from bleuprint.interface import IGNORE, Batch
from bleuprint.models.layers import dropout_rate
from bleuprint.training.budget import Budget, Clock
from bleuprint.training.learner import Learner, Losses
from bleuprint.training.phase import Phase, TrainingSettings
from bleuprint.training.state import PhaseRecord, Progress, load_state, save_state

_MOST_SKIPPED_IN_A_ROW = 20
_LONGEST_GAP = 0.25  # of a phase's budget, between validations


class Validator(Protocol):
    """The side of a run that knows about text and model folders."""

    def validate(self) -> dict[str, float]:
        """Scores of the network as it stands."""

    def save(self, phase: PhaseRecord, best_of_run: bool) -> None:
        """Save the network as the best of a phase, and perhaps of the run."""

    def restore(self, phase: PhaseRecord) -> None:
        """Put the best weights of a phase into the network."""

    def write_log(self, events: Sequence[dict[str, Any]]) -> None:
        """Write the whole log."""


class Monitor(Protocol):
    def stepped(
        self, phase: PhaseRecord, loss: float, tokens: int, spent: float, seconds_left: float
    ) -> None:
        """`spent` is the fraction used of the phase's budget; `seconds_left` is the run's."""

    def logged(self, event: dict[str, Any]) -> None: ...


@dataclass
class Trainer:
    network: nn.Module
    corpus: Corpus
    phases: Sequence[Phase]
    criterion_for: Callable[[Any], nn.Module]
    settings: TrainingSettings
    metric: str
    validator: Validator
    monitor: Monitor
    state_file: Path
    accelerator: Accelerator
    clock: Clock
    reserved_seconds: float = 0.0
    """Of the run's minutes, for what follows training."""
    validation_share: float = 0.1
    """Of the run's minutes, for validating and saving."""

    def run(self, first_events: Sequence[dict[str, Any]], pretrained: bool) -> Progress:
        """Train or resume. A `pretrained` network is scored first, as phase 0."""
        saved: dict[str, Tensor] = {}
        if self.state_file.exists():
            self.progress, saved = load_state(self.state_file)
            self.clock.add(self.progress.seconds)
        else:
            self.progress = Progress(self.metric, events=list(first_events))
            if pretrained:
                self._score_starting_model()
        for number, phase in enumerate(self.phases, start=1):
            record = next((record for record in self.progress.phases if record.number == number), None)
            if record is None or (record is self.progress.phases[-1] and saved):
                self._run_phase(number, phase, record, saved)
        self.validator.restore(self.progress.best_phase)
        return self.progress

    def _score_starting_model(self) -> None:
        started = self._now()
        record = PhaseRecord("start", 0, best=self.validator.validate(), ended="scored")
        self.progress.validation_seconds = self._now() - started
        self.progress.phases.append(record)
        self._log("validation", record, **record.best)
        self.validator.save(record, best_of_run=True)

    def _run_phase(
        self, number: int, phase: Phase, record: PhaseRecord | None, saved: dict[str, Tensor]
    ) -> None:
        resumed = record is not None
        record = record or PhaseRecord(phase.name, number, self.progress.steps, self._now())
        budget = self._budget(phase, record)
        if not resumed:
            if self.progress.phases:
                if budget.spent(0, 0) >= 1:
                    self._log("skipped", record)
                    return
                self.validator.restore(self._parent(phase) or self.progress.best_phase)
            self.progress.phases.append(record)
        seeds = np.random.SeedSequence([self.settings.seed, number, self.accelerator.process_index])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        precision = self.settings.precision
        bfloat16 = (
            has_fast_bfloat16(self.accelerator.device) if precision == "auto" else precision == "bfloat16"
        )
        learner = Learner(self.criterion_for(phase), phase, self.accelerator, bfloat16)
        if resumed:
            learner.restore(saved)
            saved.clear()
            self._publish(record, learner)
        self._train(phase, record, learner, budget)
        self.accelerator.free_memory()

    def _budget(self, phase: Phase, record: PhaseRecord) -> Budget:
        """A phase's share of what is left. For the branches from one phase, that is what the first of them found."""
        fork = self._fork_of(phase)
        siblings = {other.name for other in self.phases if fork and self._fork_of(other) == fork}
        first = next((other for other in self.progress.phases if other.name in siblings), record)
        whole = Budget((self.settings.minutes or math.inf) * 60, self.settings.steps or math.inf)
        left = whole.after(first.started_seconds + self.reserved_seconds, first.started_step)
        budget = left.part(phase.share, [later.share for later in self.phases[first.number - 1 :]])
        return Budget(budget.seconds, min(budget.steps, whole.steps - record.started_step))

    def _fork_of(self, phase: Phase) -> str | None:
        """Where its branch begins, if it is on one."""
        return (
            self._fork_of(self.phases[self.phases.index(phase) - 1]) if phase.annealing else phase.branch_from
        )

    def _parent(self, phase: Phase) -> PhaseRecord | None:
        name = self.phases[self.phases.index(phase) - 1].name if phase.annealing else phase.branch_from
        return next((record for record in self.progress.phases if record.name == name), None)

    def _train(self, phase: Phase, record: PhaseRecord, learner: Learner, budget: Budget) -> None:
        updates, first_dropout = self._updates(phase, record), self._first_step_with_dropout(phase, record)
        spent = validated_at = self._spent(record, budget)
        losses: list[Losses] = []
        skipped, validated_step, validated_seconds = 0, record.steps, self._now()
        while record.ended is None:
            batches, rate = next(updates), phase.rate(record.steps, record.all_stalls, spent)
            with dropout_rate(self.network, phase.dropout if record.steps >= first_dropout else 0.0):
                loss = learner.update(batches, rate, record.steps)
            record.steps += 1
            spent = self._spent(record, budget)
            if loss is None:
                self.progress.skipped_steps += 1
                skipped += 1
                if skipped == _MOST_SKIPPED_IN_A_ROW:
                    raise BleuprintError(
                        f"the loss was not finite for {skipped} steps in a row in phase {phase.name}. Lower "
                        f"phases.{phase.name}.learning_rate or set precision=float32, in a new run folder; "
                        "the best model so far is kept"
                    )
            else:
                skipped = 0
                losses.append(loss)
                tokens = sum(int((batch.labels != IGNORE).sum()) for batch in batches)
                left = (self.settings.minutes or math.inf) * 60 - self.clock()
                self.monitor.stepped(record, loss.total, tokens * self.accelerator.num_processes, spent, left)
            # One that is overdue is dropped when another would soon follow: two so close differ by chance,
            # and the second would count as a stall.
            overdue = validated_at + _LONGEST_GAP <= spent < 1 - _LONGEST_GAP / 2
            to_next = -record.steps % phase.validate_every
            is_due = to_next == 0 or (overdue and 2 * to_next > record.steps - validated_step)
            if spent >= 1 or (is_due and self._has_time_to_validate(validated_seconds)):
                self._validate(phase, record, learner, losses, spent >= 1)
                validated_at, validated_step, validated_seconds, losses = spent, record.steps, self._now(), []

    def _has_time_to_validate(self, last: float) -> bool:
        """The validations that open the run and close each phase take their part of the share first."""
        if self.settings.minutes is None:
            return True
        cost = self.progress.validation_seconds
        spare = self.validation_share - cost * (len(self.phases) + 1) / (60 * self.settings.minutes)
        return spare * (self._now() - last) >= cost

    def _first_step_with_dropout(self, phase: Phase, record: PhaseRecord) -> int:
        if phase.dropout_from_pass == 1:
            return 0
        batches = sum(
            1 for _ in epoch(self.corpus.lengths, phase.batch_tokens, [self.settings.seed, record.number, 0])
        )
        return (
            (phase.dropout_from_pass - 1)
            * batches
            // (phase.accumulate * int(self.accelerator.num_processes))
        )

    def _updates(self, phase: Phase, record: PhaseRecord) -> Iterator[list[Batch]]:
        """This process's batches for each update, from where the phase stands."""
        processes, index = self.accelerator.num_processes, self.accelerator.process_index
        batches = endless(self.corpus.lengths, phase.batch_tokens, [self.settings.seed, record.number])
        for update in islice(in_chunks(batches, phase.accumulate * processes), record.steps, None):
            yield [self.corpus.batch(indices) for indices in update[index::processes]]

    def _spent(self, record: PhaseRecord, budget: Budget) -> float:
        """Counts in advance the validation that closes each phase, so that the run ends on time."""
        later = 0 if self._fork_of(self.phases[record.number - 1]) else len(self.phases) - record.number
        closing = self.progress.validation_seconds * (1 + later)
        seconds = self._now() + closing - record.started_seconds
        return budget.spent(seconds, record.steps)

    def _now(self) -> float:
        """The same on every process, so that all take the same decisions."""
        now = torch.tensor(self.clock(), device=self.accelerator.device)
        return float(self.accelerator.reduce(now, "mean"))

    def _validate(
        self, phase: Phase, record: PhaseRecord, learner: Learner, losses: list[Losses], last: bool
    ) -> None:
        started = self._now()
        with learner.average.in_place():
            scores = self.validator.validate()
        if not record.best or scores[self.metric] > record.best[self.metric]:
            record.best, record.stalls = scores, 0
        elif record.steps > phase.warmup_steps:
            record.stalls += 1
            record.all_stalls += 1
        self._log("validation", record, **_means(losses), **scores)
        if last or record.stalls >= phase.patience:
            record.ended = "budget" if last else "patience"
            before = self._parent(phase) or (
                self.progress.phases[-2] if len(self.progress.phases) > 1 else None
            )
            against = (
                {"before": before.name, "gain": record.best[self.metric] - before.best[self.metric]}
                if before
                else {}
            )
            best = self.progress.best_phase.name
            self._log("phase", record, ended=record.ended, best_phase=best, **record.best, **against)
        self.progress.seconds = self.clock()
        record.best_is_latest = record.best is scores
        tensors = learner.tensors()
        if self.accelerator.is_main_process:
            save_state(self.state_file, self.progress, tensors)
        self._publish(record, learner)
        self.progress.validation_seconds = self._now() - started

    def _publish(self, record: PhaseRecord, learner: Learner) -> None:
        if record.best_is_latest:
            with learner.average.in_place():
                self.validator.save(record, best_of_run=record is self.progress.best_phase)
        self.validator.write_log(self.progress.events)
        self.accelerator.wait_for_everyone()

    def _log(self, kind: str, record: PhaseRecord, **values: Any) -> None:
        place = {"phase": record.name, "step": self.progress.steps, "seconds": round(self.clock(), 1)}
        event = {"event": kind, **place, "skipped_steps": self.progress.skipped_steps, **values}
        self.progress.events.append(event)
        self.monitor.logged(event)


def _means(losses: Sequence[Losses]) -> dict[str, Any]:
    if not losses:
        return {"loss": None}
    parts = {name: fmean(loss.parts[name] for loss in losses) for name in losses[0].parts}
    return {"loss": fmean(loss.total for loss in losses), "parts": parts}
