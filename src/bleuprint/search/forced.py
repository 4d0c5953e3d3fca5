"""Forced decoding: what a model makes of a given target, token by token.

It steps through the trees that searches grow, so it runs on their packed weights, and targets that share a
source share its encoding. Cost: one node per token, a fifth of a beam of five.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from bleuprint.interface import Model, State, pad
from bleuprint.search.outcome import EMPTY
from bleuprint.search.tokens.output import Output

MIN_LOG_PROB = -30.0
_ALTERNATIVES = 6


class TokenScores(NamedTuple):
    log_probs: NDArray[np.float32]
    """[T]: of each token of the target."""
    alternatives: NDArray[np.int64]
    """[T, K]: the tokens that the model finds likeliest in its place, best first."""
    alternative_log_probs: NDArray[np.float32]


def score_tokens(
    model: Model,
    state: State,
    targets: Sequence[Sequence[int]],
    temperature: float = 1.0,
    between_steps: Callable[[], None] = lambda: None,
) -> list[TokenScores]:
    """One of `targets` for each source of `state`, which has no nodes yet."""
    device, prompt = state.lengths.device, model.tokens.prompt
    inputs = pad(([*prompt, *target[:-1]] for target in targets), EMPTY).to(device)
    labels, output, steps = pad(targets, EMPTY).to(device), Output(model.head, temperature, None), []
    for node, tokens in enumerate(inputs.T[..., None]):
        between_steps()
        live, parents = tokens != EMPTY, torch.full_like(tokens, node - 1)
        hidden = model.extend(state, model.embed(tokens.clamp(min=0)), parents, live if live.is_cpu else None)
        if (step := node + 1 - len(prompt)) >= 0:
            rows = live[:, 0].nonzero()[:, 0]
            wanted = labels[rows, step, None]
            steps.append((rows, *output.top(hidden[rows, 0], wanted[:, :0], _ALTERNATIVES, wanted)))
    rows, log_probs, tokens = (torch.cat(values).cpu() for values in zip(*steps, strict=True))
    order, lengths = rows.argsort(stable=True), list(map(len, targets))
    by_target = zip(
        log_probs[order].clamp(min=MIN_LOG_PROB).split(lengths), tokens[order].split(lengths), strict=True
    )
    return [
        TokenScores(scores[:, -1].numpy(), ids[:, :-1].numpy(), scores[:, :-1].numpy())
        for scores, ids in by_target
    ]
