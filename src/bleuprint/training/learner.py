"""What changes from step to step within a phase: weights, optimizer, average and random state."""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from bleuprint.interface import Batch
from bleuprint.training.averaging import MovingAverage
from bleuprint.training.phase import Phase
from bleuprint.training.pooling import backward, random_state, set_random_state

_LEAST_SIZE = 1e-3  # so that a tensor of zeros can learn


class Losses(NamedTuple):
    total: float
    parts: dict[str, float]
    """Of a mixture, by name and without their weights."""


class Learner:
    def __init__(self, criterion: Any, phase: Phase, accelerator: Accelerator, bfloat16: bool) -> None:
        """`criterion` is a module from a batch to sums, with a method `loss` from sums to the loss."""
        self._criterion, self._phase, self._accelerator = criterion, phase, accelerator
        self._weights = {name: value for name, value in criterion.named_parameters() if value.requires_grad}
        # accelerate fixes its mixed precision once per process; a recipe chooses it per run.
        if accelerator.mixed_precision not in ("no", "bf16" if bfloat16 else "no"):
            ignored = f"accelerate's mixed_precision={accelerator.mixed_precision}"
            warnings.warn(f"{ignored} has no effect: the recipe's precision decides", stacklevel=2)
        criterion.autocast = partial(torch.autocast, accelerator.device.type, torch.bfloat16, bfloat16)
        self._module = accelerator.prepare_model(criterion)
        weights = list(self._weights.values())
        groups = (
            [{"params": [weight]} for weight in weights] if phase.relative_rate else [{"params": weights}]
        )
        self._optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=phase.weight_decay, fused=True
        )
        self.average = MovingAverage(self._weights, phase.average)
        self._dense: dict[str, Tensor] = {}  # kept, since the system gives each large tensor fresh pages

    def update(self, batches: Sequence[Batch], rate: float, step: int) -> Losses | None:
        """Take one step, and return its loss. If that or its gradient is not finite, return None."""
        self._module.train()
        batches = [batch.to(self._accelerator.device) for batch in batches]
        loss = backward(self._module, self._criterion.loss, batches, self._accelerator)
        for name, weight in self._weights.items():
            if weight.grad is not None and weight.grad.is_sparse:  # the objective read only some of its rows
                if name not in self._dense:
                    self._dense[name] = torch.empty_like(weight)
                weight.grad = self._dense[name].zero_().add_(weight.grad)
        norm = nn.utils.clip_grad_norm_(self._weights.values(), self._phase.clip)
        finite = bool((loss + norm).isfinite())
        if finite:
            for group in self._optimizer.param_groups:
                group["lr"] = rate * _size(*group["params"]) if self._phase.relative_rate else rate
            self._optimizer.step()
            self.average.update(step)
        self._optimizer.zero_grad()
        parts = getattr(self._criterion, "latest_parts", {})
        return Losses(float(loss), {name: float(part) for name, part in parts.items()}) if finite else None

    def tensors(self) -> dict[str, Tensor]:
        """The whole state, by parameter name. Every process must call this: each has its own random state."""
        tensors: dict[str, Tensor] = {}
        for name, weight in self._weights.items():
            tensors |= {f"weight/{name}": weight, f"average/{name}": self.average.weights[name]}
            tensors |= {f"adam/{name}/{part}": value for part, value in self._optimizer.state[weight].items()}
        device = self._accelerator.device
        for kind, state in random_state(device).items():
            tensors[f"random/{kind}"] = self._accelerator.gather(state[None].to(device))
        return tensors

    @torch.no_grad()
    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Take what `tensors` returned. In format 1, a parameter's position stood in place of its name."""
        names = {str(position): name for position, name in enumerate(self._weights)}
        for position, name in names.items():
            key = position if "weight/0" in tensors else name
            self._weights[name].copy_(tensors[f"weight/{key}"])
            self.average.weights[name].copy_(tensors[f"average/{key}"])
        random = {}
        for key, value in tensors.items():
            match key.split("/"):
                case ["adam", name, part]:
                    weight = self._weights[names.get(name, name)]
                    self._optimizer.state[weight][part] = value.to(weight.device)
                case ["random", kind] if self._accelerator.process_index < len(value):
                    random[kind] = value[self._accelerator.process_index].clone()
        if random:
            set_random_state(random, self._accelerator.device)


def _size(weight: Tensor) -> float:
    return max(_LEAST_SIZE, float(weight.detach().norm()) / math.sqrt(weight.numel()))
