"""What the objectives that learn from the model's own outputs share: finding, rewarding and scoring them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bleuprint.interface import IGNORE, Hypothesis, pad
from bleuprint.metrics.rewards import Reward, RewardName
from bleuprint.objectives.base import Step, as_inputs, forced_hidden, softmax_of
from bleuprint.search import Search

Outputs = Sequence[Sequence[Hypothesis]]
"""The same number, K, for each source."""

_LENGTH_SLACK = 1.5  # outputs may be this much longer than the batch's longest reference


def find_outputs(step: Step, search: Search) -> Outputs:
    """`search.n_best` for each source. Where it finds fewer, the last is repeated."""
    limit = int(_LENGTH_SLACK * step.batch.references.shape[2]) + 1
    outcomes = search.replace(min_length=0, max_length=limit)(step.model, step.batch.source)
    torch.clear_autocast_cache()  # weights cast while searching would pass no gradient
    found = (outcome.hypotheses for outcome in outcomes)
    return [own + own[-1:] * (search.n_best - len(own)) for own in found]


def rewards_of(step: Step, outputs: Outputs, reward: RewardName | Reward) -> Tensor:
    """[B, K]."""
    function = getattr(step.rewards, reward) if isinstance(reward, str) else reward
    values = function(
        [step.detokenize(each.tokens) for own in outputs for each in own],
        [texts for texts, own in zip(step.references, outputs, strict=True) for _ in own],
    )
    return torch.tensor(values, dtype=torch.float32, device=step.batch.labels.device).view(len(outputs), -1)


def log_probs_of(step: Step, outputs: Outputs) -> Tensor:
    """[B, K], with gradients, from one parallel pass."""
    model, ending = step.model, (step.model.tokens.end,)
    rows = (each.tokens if each.cut else each.tokens + ending for own in outputs for each in own)
    labels = pad(rows, IGNORE).to(step.batch.labels.device)
    hidden = forced_hidden(model, step.start(len(outputs[0])), labels)
    log_probs = softmax_of(model, hidden, labels).of(as_inputs(model, labels))
    return log_probs.masked_fill(labels == IGNORE, 0).sum(1).view(len(outputs), -1)
