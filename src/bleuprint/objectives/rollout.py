"""Decoding for the length of the reference while feeding the model's own output.

Source: section 3.3 of the DEBLEU paper, "Gumbel-softmax Decoding with Teacher Masks".
Cost: T sequential steps; a soft token adds a [V] × [V, D] product to each.
"""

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
    model, state = step.model, step.start()
    labels = as_inputs(model, step.batch.labels)
    tokens, logits = prompt_for(model, labels), []
    for position, masked in enumerate(given.tolist()):
        logits.append(model.head(model.extend(state, model.embed(tokens))[:, -1:]))
        tokens = labels[:, position, None] if masked else _token(logits[-1], feed, temperature)
    return torch.cat(logits, dim=1)


def _token(logits: Tensor, feed: Feed, temperature: float) -> Tensor:
    if feed == "greedy":
        return logits.argmax(-1)
    if feed == "gumbel":
        return F.gumbel_softmax(logits.float(), tau=temperature)
    return (logits.float() / temperature).softmax(-1)
