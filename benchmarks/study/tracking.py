"""The paper's claim that its loss tracks expected BLEU, for each feed.

The loss's estimate is exp(-loss), with equal weights for the orders. Expected BLEU is the mean
BLEU of outputs drawn from the model. Both are taken on the same groups of validation sources.
"""

from statistics import fmean
from typing import get_args

import numpy as np
import torch

from bleuprint.chunks import in_chunks
from bleuprint.metrics.corpus import Scorer
from bleuprint.objectives import Debleu, Step
from bleuprint.objectives.rollout import Feed
from bleuprint.tuning.tuner import corpus_for, tuning_examples

GROUPS, GROUP_SIZE, SAMPLES = 24, 8, 8


@torch.no_grad()
def tracking(model, examples):
    """The means over the groups, and each feed's correlation with expected BLEU among them."""
    torch.manual_seed(0)
    groups = list(in_chunks(tuning_examples(model, examples)[: GROUPS * GROUP_SIZE], GROUP_SIZE))
    expected = [_expected_bleu(model, group) for group in groups]
    estimates = {feed: [_estimate(model, group, feed) for group in groups] for feed in get_args(Feed)}
    return {
        "expected": round(fmean(expected), 2),
        "estimates": {feed: round(fmean(own), 2) for feed, own in estimates.items()},
        "correlations": {feed: round(correlation(own, expected), 2) for feed, own in estimates.items()},
    }


def correlation(these, those):
    """Pearson's; not a number if either is constant."""
    with np.errstate(invalid="ignore"):
        return float(np.corrcoef(these, those)[0, 1])


def _expected_bleu(model, group):
    sources = model.encode([example.source for example in group])
    scorer = Scorer([example.targets for example in group], model.config.scoring, ["bleu"])
    drawn = [
        outcome.hypotheses for outcome in model.engine.search(sources, model.search("sample", n_best=SAMPLES))
    ]
    decode = model.checkpoint.tokenizer.decode
    return fmean(
        scorer.scores([decode(each.tokens) for each in own])["bleu"] for own in zip(*drawn, strict=True)
    )


def _estimate(model, group, feed):
    corpus, objective = (
        corpus_for(model, group),
        Debleu(feed=feed, order_weights=[0.25] * 4, overhang=False),
    )
    batch = corpus.batch(range(len(corpus))).to(model.engine.device)
    step = Step(model.checkpoint.network.eval(), batch, model.checkpoint.tokenizer.decode)
    return 100 * float(objective.loss(objective.sums(step)).neg().exp())
