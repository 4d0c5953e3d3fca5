"""Does the loss track expected BLEU, as the DEBLEU paper claims?

    python benchmarks/tracking.py DATA MODEL...

The loss's estimate is exp(-loss), with equal weights for the orders. Expected BLEU is the mean BLEU of outputs drawn
from the model. Both are taken on the same groups of DATA's sources, and each feed's correlation among the groups is in brackets.
"""

import argparse
import sys
from pathlib import Path
from statistics import correlation, fmean
from typing import get_args

sys.path.append(str(Path(__file__).parent / "speed"))

import torch
from turns import table

import bleuprint
from bleuprint.chunks import in_chunks
from bleuprint.metrics.corpus import Scorer
from bleuprint.objectives import Debleu, Step
from bleuprint.objectives.rollout import Feed
from bleuprint.translation.loading import load_generator
from bleuprint.tuning.tuner import corpus_for, tuning_examples

GROUPS, GROUP_SIZE, SAMPLES = 24, 8, 8


@torch.no_grad()
def row(name, data):
    torch.manual_seed(0)
    model = load_generator(name)
    examples = list(
        bleuprint.read(data, source_lang=model.config.source_lang, target_lang=model.config.target_lang)
    )
    groups = list(in_chunks(tuning_examples(model, examples)[: GROUPS * GROUP_SIZE], GROUP_SIZE))
    expected = [_expected_bleu(model, group) for group in groups]
    estimates = ([_estimate(model, group, feed) for group in groups] for feed in get_args(Feed))
    cells = (f"{fmean(own):.1f} ({correlation(own, expected):.2f})" for own in estimates)
    return [name, f"{fmean(expected):.1f}", *cells]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data")
    parser.add_argument("models", nargs="+")
    options = parser.parse_args()
    table(["Model", "Expected BLEU", *get_args(Feed)], *(row(name, options.data) for name in options.models))
