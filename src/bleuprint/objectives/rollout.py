"""Decoding for the length of the reference while feeding the model's own output.

Source: section 3.3 of the DEBLEU paper, "Gumbel-softmax Decoding with Teacher Masks".
Cost: T sequential steps; a soft token adds a [V] × [V, D] product to each.
"""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.objectives.base import Step, as_inputs, prompt_for

Feed = Literal["soft", "gumbel", "greedy", "reference"]


def teacher_mask(pattern: str, length: int) -> Tensor:
    """[T], true at m positions in every u + m for the pattern `u:m`, shifted at random."""
    unmasked, masked = map(int, pattern.split(":"))
    period = unmasked + masked
    return (torch.arange(length) + torch.randint(period, ())) % period < masked


def roll_out(step: Step, feed: Feed, given: Tensor, temperature: float) -> Tensor:
    """Logits [B, T, V]. After each position, `feed` is fed, or the label where `given` [T] is true."""
    if feed == "reference":
        return step.logits
    masked = given.tolist()
    return _decode(
        step, lambda place, label, logits: label if masked[place] else _token(logits, feed, temperature)
    )


def sample_in(step: Step, chance: float) -> Tensor:
    """Logits [B, T, V], where each input is drawn from the model by this `chance`, and is otherwise the label."""

    def choose(_: int, label: Tensor, logits: Tensor) -> Tensor:
        drawn = torch.rand(label.shape, device=label.device) < chance
        probabilities = logits.detach()[drawn].float().softmax(-1).nan_to_num(1.0)
        return label.masked_scatter(drawn, probabilities.multinomial(1))

    return _decode(step, choose)


def _decode(step: Step, choose: Callable[[int, Tensor, Tensor], Tensor]) -> Tensor:
    """`choose` takes a position with its label [B, 1] and logits [B, 1, V], and returns the next input."""
    model, state = step.model, step.start()
    labels = as_inputs(model, step.batch.labels)
    tokens, logits = prompt_for(model, labels), []
    for place, label in enumerate(labels.split(1, dim=1)):
        logits.append(model.head(model.extend(state, model.embed(tokens))[:, -1:]))
        tokens = choose(place, label, logits[-1])
    return torch.cat(logits, dim=1)


def _token(logits: Tensor, feed: Feed, temperature: float) -> Tensor:
    if feed == "greedy":
        return logits.argmax(-1)
    if feed == "gumbel":
        return F.gumbel_softmax(logits.float(), tau=temperature)
    return (logits.float() / temperature).softmax(-1)
