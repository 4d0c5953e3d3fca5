"""The gradient of a loss on sums that are spread over micro-batches and processes.

DEBLEU takes a logarithm of counts summed over the whole batch, so the mean of the parts' own
gradients is not the whole's. Instead, each part is differentiated at the total: the total enters
as a constant, plus `part - part.detach()`, which is 0 in value and has the part's gradient.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor

Sums = Mapping[str, Tensor]
RandomState = dict[str, Tensor]
_Part = TypeVar("_Part")


def random_state(device: torch.device) -> RandomState:
    state = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        state[device.type] = torch.get_device_module(device).get_rng_state(device)
    return state


def set_random_state(state: RandomState, device: torch.device) -> None:
    torch.set_rng_state(state["cpu"])
    if device.type != "cpu" and device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type], device)


class Pool:
    """The parts of one update. With several, a first pass without gradients finds their total."""

    def __init__(
        self, sums_of: Callable[[_Part], Sums], parts: Sequence[_Part], accelerator: Accelerator
    ) -> None:
        self._accelerator = accelerator
        self._total: Sums | None = None
        self._states: Iterator[RandomState] = iter(())
        if len(parts) > 1:
            states, sums = [], []
            with torch.no_grad():
                for part in parts:
                    states.append(random_state(accelerator.device))
                    sums.append(sums_of(part))
            total = {name: torch.stack([part[name] for part in sums]).sum(0) for name in sums[0]}
            self._total, self._states = self._over_processes(total), iter(states)

    def next_sums(self, compute: Callable[[], Sums]) -> Sums:
        """The whole's sums, with the gradient of the next part, whose own sums `compute` returns."""
        if (state := next(self._states, None)) is not None:
            set_random_state(state, self._accelerator.device)  # the same dropout, masks and samples
        part = compute()
        total = self._total or self._over_processes(part)
        # Gradients are averaged over processes, and their sum is wanted.
        processes = self._accelerator.num_processes
        return {name: total[name] + processes * (value - value.detach()) for name, value in part.items()}

    def _over_processes(self, sums: Sums) -> Sums:
        return {name: self._accelerator.reduce(value.detach(), "sum") for name, value in sums.items()}


def backward(
    module: Any, loss_of: Callable[[Sums], Tensor], parts: Sequence[Any], accelerator: Accelerator
) -> Tensor:
    """Add the gradient of the whole batch's loss to `module`, which maps a part to its sums."""
    pool = Pool(module, parts, accelerator)
    for number, part in enumerate(parts, start=1):
        with nullcontext() if number == len(parts) else accelerator.no_sync(module):
            loss = loss_of(pool.next_sums(lambda part=part: module(part)))  # type: ignore[misc]
            loss.backward()  # accelerate's would scale it for float16, which no pass here uses
    return loss.detach()
