"""Decoding for the length of the reference while feeding the model's own output.

Source: section 3.3 of the DEBLEU paper, "Gumbel-softmax Decoding with Teacher Masks".
Cost: T sequential steps. A soft token over the whole vocabulary adds a [V] × [V, D] product to each.
No gradient passes through a greedy token, so there the steps only choose, and one parallel pass learns.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.interface import Model
from bleuprint.losses.softmax import LogitSoftmax, OutputLayer, Softmax
from bleuprint.objectives.base import Step, as_inputs, forced_hidden, prompt_for
from bleuprint.objectives.shared_product import shared_product

Feed = Literal["soft", "gumbel", "greedy", "reference"]

_Layer = Callable[[Tensor], Tensor]
_Choice = Callable[[int, Tensor, Tensor], Tensor]
"""Takes a position with its label [B, 1] and hidden state [B, 1, D], and returns the next input [B, 1, D]."""


def teacher_mask(pattern: str, length: int) -> Tensor:
    """[T], true at m positions in every u + m for the pattern `u:m`, shifted at random.

    The paper's annealing lowers m / u from one phase to the next: 2:2, 4:2, and then 1:0.
    """
    unmasked, masked = map(int, pattern.split(":"))
    period = unmasked + masked
    return (torch.arange(length) + torch.randint(period, ())) % period < masked


def roll_out(
    step: Step, feed: Feed, given: Tensor | None = None, temperature: float = 1.0, top_k: int | None = None
) -> Softmax:
    """After each position, `feed` is fed, or the label where `given` [T] is true."""
    if feed == "reference":
        return step.softmax
    model = step.model
    masked = [False] * step.batch.labels.shape[1] if given is None else given.tolist()
    if feed == "greedy":
        return step.softmax_after(forced_hidden(model, step.start(), _greedy_tokens(step, masked)))
    mix = partial(_mixture, feed=feed, temperature=temperature)
    if not top_k:
        return LogitSoftmax(_logits_with_soft_tokens(step, masked, mix))
    layer = model.output_layer

    def choose(place: int, label: Tensor, hidden: Tensor) -> Tensor:
        if masked[place]:
            return model.embed(label)
        few, ids = _top_k(model, layer, hidden, top_k)
        return mix(few) @ model.embed(ids)

    return step.softmax_after(_decode(step, choose))


def scheduled_sampling(step: Step, chance: float) -> Softmax:
    """Each input is drawn from the model by this `chance`, and is otherwise the label."""
    if chance == 0:
        return step.softmax
    model = step.model

    def choose(_: int, label: Tensor, hidden: Tensor) -> Tensor:
        drawn = torch.rand(label.shape, device=label.device) < chance
        probabilities = model.head(hidden[drawn]).detach().float().softmax(-1).nan_to_num(1.0)
        return model.embed(label.masked_scatter(drawn, probabilities.multinomial(1)))

    return step.softmax_after(_decode(step, choose))


def _logits_with_soft_tokens(step: Step, masked: list[bool], mix: _Layer) -> Tensor:
    """[B, T, V]. Each input is the mean of all embeddings, weighted by the `mix` of the logits before it."""
    model, layer, logits = step.model, step.model.output_layer, []
    head = _shared_head(*layer) if layer else model.head

    @cache
    def soft_embedding(size: int) -> _Layer:
        return shared_product(model.embed(torch.arange(size, device=step.batch.labels.device)[None])[0])

    def choose(place: int, label: Tensor, hidden: Tensor) -> Tensor:
        logits.append(head(hidden))
        return model.embed(label) if masked[place] else soft_embedding(logits[-1].shape[-1])(mix(logits[-1]))

    last = _decode(step, choose)[:, -1:]
    return torch.cat([*logits, head(last)], dim=1)


def _shared_head(weight: Tensor, bias: Tensor) -> _Layer:
    product = shared_product(weight.T)
    return lambda hidden: product(hidden) + bias


def _greedy_tokens(step: Step, masked: list[bool]) -> Tensor:
    """[B, T]: the model's likeliest token after those before it, or the label where `masked`."""
    model, state = step.model, step.start()
    tokens = as_inputs(model, step.batch.labels)
    inputs = prompt_for(model, tokens)
    with torch.no_grad():
        layer = model.output_layer
        for place in range(tokens.shape[1] - 1):
            hidden = model.extend(state, model.embed(inputs))[:, -1:]
            if not masked[place]:
                tokens[:, place] = _top_k(model, layer, hidden, 1)[1][:, 0]
            inputs = tokens[:, place, None]
    torch.clear_autocast_cache()  # weights cast while choosing would pass no gradient
    return tokens


def _decode(step: Step, choose: _Choice) -> Tensor:
    """Hidden states [B, T, D]."""
    model, state = step.model, step.start()
    labels = as_inputs(model, step.batch.labels)
    hidden = [model.extend(state, model.embed(prompt_for(model, labels)))[:, -1:]]
    for place in range(labels.shape[1] - 1):
        hidden.append(model.extend(state, choose(place, labels[:, place, None], hidden[-1])))
    return torch.cat(hidden, dim=1)


def _top_k(
    model: Model, weights: tuple[Tensor, Tensor] | None, hidden: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """Logits [B, 1, K] and ids [B, K] after `hidden` [B, 1, D]. Only those few logits keep a gradient."""
    if weights:
        layer = OutputLayer(*weights)
        ids = layer.likeliest(hidden[:, 0], count)
        return layer.logits_at(hidden, ids), ids
    best = model.head(hidden).topk(count)
    return best.values, best.indices[:, 0]


def _mixture(logits: Tensor, feed: Feed, temperature: float) -> Tensor:
    if feed == "gumbel":
        return F.gumbel_softmax(logits.float(), tau=temperature)
    return (logits if temperature == 1 else logits / temperature).softmax(-1, dtype=torch.float32)
