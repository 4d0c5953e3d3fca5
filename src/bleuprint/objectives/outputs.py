"""What the objectives that learn from the model's own outputs share: finding, rewarding and scoring them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bleuprint.interface import IGNORE, Hypothesis, pad, pad_n_best
from bleuprint.metrics import TrainingMetric
from bleuprint.metrics.scoring import Reward
from bleuprint.objectives.base import Step, forced_log_probs
from bleuprint.search import Search

Outputs = Sequence[Sequence[Hypothesis]]
"""The same number, K, for each source."""

_LENGTH_SLACK = 1.5  # outputs may be this much longer than the batch's longest reference


def find_outputs(step: Step, search: Search) -> Outputs:
    """`search.n_best` for each source."""
    limit = int(_LENGTH_SLACK * step.batch.references.shape[2]) + 1
    outcomes = search.replace(min_length=0, max_length=limit)(step.model, step.batch.source)
    torch.clear_autocast_cache()  # weights cast while searching would pass no gradient
    return [pad_n_best(search.n_best, outcome.hypotheses) for outcome in outcomes]


def rewards_of(step: Step, outputs: Outputs, reward: TrainingMetric | Reward) -> Tensor:
    """[B, K]."""
    function = getattr(step.rewards, reward) if isinstance(reward, str) else reward
    texts = [step.detokenize(output.tokens) for row in outputs for output in row]
    values = function(texts, [references for references in step.references for _ in outputs[0]])
    return torch.tensor(values, dtype=torch.float32, device=step.batch.labels.device).view(len(outputs), -1)


def log_probs_of(step: Step, outputs: Outputs) -> Tensor:
    """[B, K], with gradients, from one parallel pass."""
    model, device = step.model, step.batch.labels.device
    labels = pad((output.ended_by(model.tokens.end) for row in outputs for output in row), IGNORE).to(device)
    return forced_log_probs(model, step.start(len(outputs[0])), labels).view(len(outputs), -1)
