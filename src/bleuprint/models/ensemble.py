"""Several networks with one vocabulary, as one. A token's probability is the mean of theirs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from bleuprint.interface import Model, Source, State
from bleuprint.models.cpu.products import Precision
from bleuprint.models.network import Network
from bleuprint.models.packing import Packer


@dataclass
class EnsembleState:
    parts: list[State]

    @property
    def lengths(self) -> Tensor:
        return self.parts[0].lengths

    @property
    def summary(self) -> Tensor:
        return self.parts[0].summary

    @property
    def selects_cheaply(self) -> bool:
        return all(part.selects_cheaply for part in self.parts)

    def select(self, rows: Tensor) -> "EnsembleState":
        return EnsembleState([part.select(rows) for part in self.parts])


class Ensemble(Network):
    """Inputs and hidden states are the members', side by side. The first's lead, so its length predictors apply."""

    output_layer = None

    def __init__(self, members: Sequence[Network]) -> None:
        super().__init__(members[0].tokens)
        self.networks, self._members = nn.ModuleList(members), list[Model](members)
        self._hidden_widths: list[int] = []
        first = torch.zeros(1, 1, dtype=torch.long, device=next(self.parameters()).device)
        self._input_widths = [member.embed(first).shape[-1] for member in members]

    def pack(self, precision: Precision) -> None:
        self._members = [Packer(precision)(network) for network in self.networks]  # type: ignore[arg-type]

    def start(self, source: Source) -> EnsembleState:
        return EnsembleState([member.start(source) for member in self._members])

    def embed(self, tokens: Tensor) -> Tensor:
        return torch.cat([member.embed(tokens) for member in self._members], dim=-1)

    def extend(
        self, state: Any, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        parts = zip(self._members, state.parts, inputs.split(self._input_widths, dim=-1), strict=True)
        hidden = [member.extend(part, own.contiguous(), parents, live) for member, part, own in parts]
        self._hidden_widths = [part.shape[-1] for part in hidden]
        return torch.cat(hidden, dim=-1)

    def head(self, hidden: Tensor) -> Tensor:
        parts = zip(self._members, hidden.split(self._hidden_widths, dim=-1), strict=True)
        log_probs = torch.stack([member.head(own).log_softmax(-1) for member, own in parts])
        return log_probs.logsumexp(0) - math.log(len(log_probs))
