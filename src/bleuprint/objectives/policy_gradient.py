"""Policy gradient: the DEBLEU paper's baseline (its Eq. 6 and section 4.1).

Each sample's log-probability is weighted by its reward less the mean reward of its source's
samples. Cost: a sampling pass and a parallel pass, each over `samples` outputs per source.
"""

import torch
from pydantic import Field
from torch import Tensor

from bleuprint.interface import IGNORE, pad
from bleuprint.losses.log_probs import log_probs_at
from bleuprint.metrics.rewards import Reward, SentenceBleu
from bleuprint.objectives.base import Step, Sums, as_inputs, forced_logits
from bleuprint.search import Sample
from bleuprint.settings import Settings

_LENGTH_SLACK = 1.5  # samples may be this much longer than the batch's longest reference


class PolicyGradient(Settings):
    samples: int = Field(5, ge=2)
    reward: Reward | None = Field(None, exclude=True)
    """`fn(hypotheses, references)`; sentence BLEU if left out."""

    def sums(self, step: Step) -> Sums:
        model, labels = step.model, step.batch.labels
        limit = int(_LENGTH_SLACK * labels.shape[1]) + 1
        sample = Sample(n_best=self.samples, seed=None, min_length=0, max_length=limit)
        drawn = [each for outcome in sample(model, step.batch.source) for each in outcome.hypotheses]
        torch.clear_autocast_cache()  # weights cast while sampling would pass no gradient

        references = [[step.detokenize(row[row != IGNORE].tolist()[:-1])] for row in labels]
        rewards = (self.reward or SentenceBleu(step.scoring))(
            [step.detokenize(each.tokens) for each in drawn],
            [texts for texts in references for _ in range(self.samples)],
        )
        by_source = torch.tensor(rewards, dtype=torch.float32, device=labels.device).view(-1, self.samples)
        advantages = (by_source - by_source.mean(1, keepdim=True)).flatten()

        ending = (model.tokens.end,)
        outputs = pad((each.tokens if each.cut else each.tokens + ending for each in drawn), IGNORE)
        outputs = outputs.to(labels.device)
        logits = forced_logits(model, step.start(self.samples), outputs)
        log_probs = log_probs_at(logits, as_inputs(model, outputs)[..., None])[..., 0]
        gain = (advantages * log_probs.masked_fill(outputs == IGNORE, 0).sum(1)).sum()
        return {"gain": gain, "samples": labels.new_tensor(len(drawn))}

    def loss(self, sums: Sums) -> Tensor:
        return -sums["gain"] / sums["samples"]
