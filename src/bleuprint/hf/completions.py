"""A decoder-only model's batch, in which each run of labels is an example: a chat's answer, or a packed completion."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.errors import BleuprintError
from bleuprint.interface import IGNORE, Batch, Source, Tokens
from bleuprint.losses.examples import Examples, ExampleSoftmax
from bleuprint.objectives.base import Step


@dataclass(frozen=True)
class Completions:
    model: Any
    inputs: Mapping[str, Any]

    @cached_property
    def tokens(self) -> Tokens:
        ends = torch.as_tensor(self.model.generation_config.eos_token_id).flatten()
        end = int(
            ends[torch.isin(ends, self._labels.cpu()).int().argmax()]
        )  # of several, one that these answers use
        return Tokens(end, end)

    @cached_property
    def batch(self) -> Batch:
        """An example's source is all before it: in its row, or in its part of a packed one."""
        ids, seen, positions = self.inputs["input_ids"].cpu(), self._seen.cpu(), self._positions.cpu()
        sources = []
        for row, start, _ in self._examples.spans:
            first_label = self._first + start + 1
            before = ids[row, :first_label][seen[row, :first_label]]
            sources.append(before[-int(positions[row, first_label]) :].tolist())
        source = Source.of_ids(sources or [[self.tokens.end]] * len(ids))
        return Batch(source.to(self._labels.device), self._examples.labels)

    @cached_property
    def softmax(self) -> ExampleSoftmax:
        """With the references fed, from one pass over the rows as they are, which is what plain training reads."""
        bare = self.model.get_base_model() if hasattr(self.model, "get_base_model") else self.model
        takes, kept = inspect.signature(type(bare).forward).parameters, self._labels.shape[1] - self._first
        arguments = {name: value for name, value in self.inputs.items() if name != "labels"}
        if "position_ids" in takes:
            arguments["position_ids"] = self._positions
        if "logits_to_keep" in takes:
            arguments["logits_to_keep"] = kept
        logits = self.model(**arguments, use_cache=False).logits
        return ExampleSoftmax(logits if logits.shape[1] == kept else logits[:, -kept:], self._examples)

    def logits(self) -> Tensor:
        """[examples, T', V], which takes as much memory again as `softmax`."""
        return self._examples.spread(self.softmax.logits[self._next_labels != IGNORE])

    @cached_property
    def _seen(self) -> Tensor:
        mask: Tensor | None = self.inputs.get("attention_mask")
        return torch.ones_like(self.inputs["input_ids"], dtype=torch.bool) if mask is None else mask.bool()

    @cached_property
    def _positions(self) -> Tensor:
        positions: Tensor | None = self.inputs.get("position_ids")
        return (self._seen.cumsum(1) - 1).clamp(min=0) if positions is None else positions

    @cached_property
    def _labels(self) -> Tensor:
        # Nothing predicts a first token.
        labels: Tensor = self.inputs["labels"].masked_fill(~self._seen | (self._positions == 0), IGNORE)
        if ((labels != IGNORE) & (labels != self.inputs["input_ids"])).any():
            raise BleuprintError("objective= needs labels that are the input_ids, not shifted, or -100")
        return labels

    @cached_property
    def _first(self) -> int:
        """The first position that predicts a label in any row. Earlier ones need no logits."""
        return max(0, int((self._labels != IGNORE).any(0).int().argmax()) - 1)

    @cached_property
    def _next_labels(self) -> Tensor:
        """What each position from `_first` on must predict."""
        return F.pad(self._labels[:, self._first + 1 :], (0, 1), value=IGNORE)

    @cached_property
    def _examples(self) -> Examples:
        return Examples.of(self._next_labels, IGNORE, segments=(self._next_labels == IGNORE).cumsum(1))


@dataclass
class CompletionStep(Step):
    """Feeding the references reads each row once. Feeding the model's own output reads each example's source."""

    completions: Completions = field(kw_only=True)

    @cached_property
    def softmax(self) -> ExampleSoftmax:
        return self.completions.softmax

    @cached_property
    def hidden(self) -> Tensor:
        return self.completions.logits()  # a wrapped model's hidden states are its logits
