"""What changes from step to step within a phase: weights, optimizer, average and random state."""

from collections.abc import Sequence
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from bleuprint.interface import Batch
from bleuprint.training.averaging import MovingAverage
from bleuprint.training.phase import Phase
from bleuprint.training.pooling import backward, random_state, set_random_state


class Learner:
    def __init__(self, criterion: Any, phase: Phase, accelerator: Accelerator, bfloat16: bool) -> None:
        """`criterion` is a module from a batch to sums, with a method `loss` from sums to the loss."""
        self._criterion, self._phase, self._accelerator = criterion, phase, accelerator
        self._weights = [weight for weight in criterion.parameters() if weight.requires_grad]
        self._module = accelerator.prepare_model(_Autocast(criterion, accelerator.device, bfloat16))
        self._optimizer = torch.optim.AdamW(
            self._weights, betas=(0.9, 0.98), weight_decay=phase.weight_decay, fused=True
        )
        self.average = MovingAverage(criterion, phase.average)

    def update(self, batches: Sequence[Batch], rate: float, step: int) -> float | None:
        """Take one step, and return its loss. If that or its gradient is not finite, return None."""
        self._module.train()
        batches = [batch.to(self._accelerator.device) for batch in batches]
        loss = backward(self._module, self._criterion.loss, batches, self._accelerator)
        for weight in self._weights:
            if weight.grad is not None and weight.grad.is_sparse:  # the objective left the output layer out
                weight.grad = weight.grad.to_dense()
        norm = nn.utils.clip_grad_norm_(self._weights, self._phase.clip)
        finite = bool((loss + norm).isfinite())
        if finite:
            self._optimizer.param_groups[0]["lr"] = rate
            self._optimizer.step()
            self.average.update(step)
        self._optimizer.zero_grad()
        return float(loss) if finite else None

    def tensors(self) -> dict[str, Tensor]:
        """The whole state. Every process must call this, since each has its own random state."""
        tensors: dict[str, Tensor] = {}
        for index, (weight, average) in enumerate(zip(self._weights, self.average.weights, strict=True)):
            tensors |= {f"weight/{index}": weight, f"average/{index}": average}
            tensors |= {
                f"adam/{index}/{name}": value for name, value in self._optimizer.state[weight].items()
            }
        device = self._accelerator.device
        for kind, state in random_state(device).items():
            tensors[f"random/{kind}"] = self._accelerator.gather(state[None].to(device))
        return tensors

    @torch.no_grad()
    def restore(self, tensors: dict[str, Tensor]) -> None:
        for index, (weight, average) in enumerate(zip(self._weights, self.average.weights, strict=True)):
            weight.copy_(tensors[f"weight/{index}"])
            average.copy_(tensors[f"average/{index}"])
        random = {}
        for key, value in tensors.items():
            match key.split("/"):
                case ["adam", number, name]:
                    weight = self._weights[int(number)]
                    self._optimizer.state[weight][name] = value.to(weight.device)
                case ["random", kind] if self._accelerator.process_index < len(value):
                    random[kind] = value[self._accelerator.process_index].clone()
        if random:
            set_random_state(random, self._accelerator.device)


class _Autocast(nn.Module):
    """accelerate fixes its mixed precision once per process; a recipe chooses it per run."""

    def __init__(self, criterion: nn.Module, device: torch.device, enabled: bool) -> None:
        super().__init__()
        self.criterion, self._kind, self._enabled = criterion, device.type, enabled

    def forward(self, batch: Batch) -> Any:
        with torch.autocast(self._kind, torch.bfloat16, self._enabled):
            return self.criterion(batch)
