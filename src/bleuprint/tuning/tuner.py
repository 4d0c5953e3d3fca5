"""Tuning a loaded model within a time limit: its length predictors, then beam search and SQD alike."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import torch

from bleuprint.console import Console
from bleuprint.data.batching import epoch
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Corpus
from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.interface import Batch
from bleuprint.metrics import METRICS
from bleuprint.metrics.corpus import selection_metric
from bleuprint.models.length import LengthHeads
from bleuprint.search import Beam
from bleuprint.translation.generator import Generator
from bleuprint.tuning.dev_set import EncodedBatch
from bleuprint.tuning.predictors import fit_predictors
from bleuprint.tuning.study import Tuned, tune_searches

_FEWEST_SENTENCES, _MOST_SENTENCES = 50, 2000
_LEAST_PASSES = 17.5  # over the sentences, that the time must allow at an unshared pace
_CHECK_SHARE = 0.35
_BATCH_TOKENS = 2000
_MOST_PAIRS = 30_000


class TooLittleError(BleuprintError):
    """There are too few sentences, or too little time, to tell settings apart."""


@dataclass(frozen=True)
class Tuning:
    searches: dict[str, Tuned]
    chosen: str
    """The model's default search from now on."""
    speed: float = 1.0
    nodes: float = 1.0
    """After tuning for speed, both as a ratio to beam search's."""


def tune_generator(
    generator: Generator, valid: Sequence[Example], corpus: Corpus, seconds: float, console: Console
) -> tuple[Generator, Tuning]:
    """The model with predictors fitted on `corpus`, and with the search that does best on `valid`."""
    deadline, config = time.monotonic() + seconds, generator.config
    examples = usable(generator, valid)
    trial_part, check_part = split(examples[: affordable(generator, examples, seconds)])
    starts = {name: cast(Beam, generator.search(name, n_best=1)) for name in ("beam", "sqd")}
    with console.progress("tuning", echo=True) as show:
        fit = partial(fitted, generator, corpus, trial_part)
        parts = encoded(generator, trial_part), encoded(generator, check_part)
        predictor, searches = tune_searches(
            starts, fit, parts, config.metric, deadline - time.monotonic(), show
        )
    # The present default stays, unless the other search is better on both parts.
    usual, other = ("beam", "sqd") if config.search == "beam" else ("sqd", "beam")
    better = (
        searches[other].score > searches[usual].score
        and searches[other].trial_score > searches[usual].trial_score
    )
    metric = selection_metric(
        config.metric, [example.targets for example in (*trial_part, *check_part)], generator.scoring
    )
    chosen, title = other if better else usual, METRICS[metric].title
    console.info(
        f"Trials saw {len(trial_part):,} sentences. {title} on the {len(check_part):,} that they did not see:"
    )
    for name, tuned in searches.items():
        console.info(f"  {name}: {tuned}")
    console.info(f"The model's default search is {chosen}.")
    settings = {
        name: tuned.search.model_dump(exclude_unset=True, exclude={"n_best"})
        for name, tuned in searches.items()
    }
    config = config.replace(search=chosen, searches=config.searches | settings, pruning={})
    return replace(generator, config=config, predictor=predictor), Tuning(searches, chosen)


def usable(generator: Generator, valid: Sequence[Example]) -> list[Example]:
    """The examples that the model can read whole, as it sees them, in a fixed random order."""
    examples = list(generator.prepare(valid))
    random.Random(0).shuffle(examples)
    examples = examples[:_MOST_SENTENCES]
    sources = generator.encode([example.source for example in examples])
    limit = generator.checkpoint.positions or np.inf
    return [example for example, source in zip(examples, sources, strict=True) if len(source) <= limit]


def split(examples: Sequence[Example]) -> tuple[Sequence[Example], Sequence[Example]]:
    """The trials' sentences, and those that check their winner."""
    cut = round(len(examples) * (1 - _CHECK_SHARE))
    return examples[:cut], examples[cut:]


@torch.no_grad()
def encoded(generator: Generator, examples: Sequence[Example]) -> list[EncodedBatch]:
    engine, sources = generator.engine, generator.encode([example.source for example in examples])
    network = engine.packed
    return [
        EncodedBatch(
            network, source, network.start(source), engine.context, [examples[at].targets for at in places]
        )
        for places, source in engine.batches(sources, 2 * Beam.usual_batch_size)
    ]


def corpus_for(generator: Generator, prepared: Sequence[Example]) -> Corpus:
    """For the length predictors to learn from."""
    report = ReadReport()
    pairs = generator.tokenize(prepared, Cleaning(max_length=1024), report)
    if not len(corpus := Corpus.of(pairs, generator.corpus_collate(example.source for example in prepared))):
        raise TooLittleError(f"nothing to fit the length predictors on: {report.summary()}")
    return corpus


def fitted(generator: Generator, corpus: Corpus, valid: Sequence[Example], seconds: float) -> LengthHeads:
    engine = generator.engine

    def batches(pairs: Corpus) -> Iterator[Batch]:
        chosen = np.random.default_rng(0).choice(len(pairs), min(len(pairs), _MOST_PAIRS), replace=False)
        for indices in epoch(pairs.lengths[chosen], _BATCH_TOKENS, [0]):
            yield pairs.batch(chosen[indices]).to(engine.device)

    held_out = list(batches(corpus_for(generator, valid)))
    return fit_predictors(engine.network.eval(), batches(corpus), held_out, engine.context, seconds)


def affordable(
    generator: Generator, examples: Sequence[Example], seconds: float, passes: float = _LEAST_PASSES
) -> int:
    """How many sentences leave time for so many `passes` of beam search, by the pace of a first few."""
    if len(examples) < _FEWEST_SENTENCES:
        raise TooLittleError(
            f"tuning needs {_FEWEST_SENTENCES} validation sentences, and has {len(examples)}"
        )
    sources = generator.encode([example.source for example in examples[: Beam.usual_batch_size]])
    probe = sorted(sources, key=len)[len(sources) // 2 - 8 : len(sources) // 2 + 8]
    generator.engine.search(probe[:1], generator.search("beam"))  # the first search also packs the weights
    started = time.monotonic()
    generator.engine.search(probe, generator.search("beam"))
    count = int(seconds / passes / (time.monotonic() - started) * len(probe))
    if count < _FEWEST_SENTENCES:
        factor = _FEWEST_SENTENCES / max(count, 1) + 0.1  # with room for the pace to vary
        raise TooLittleError(f"tuning this model needs about {factor:.1f} times as many minutes")
    return count
