"""Tuning a model of ours within a time limit, and applying the result to it."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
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
from bleuprint.metrics.scoring import Reward
from bleuprint.models.cpu.products import fast_precisions
from bleuprint.models.length import LengthHeads
from bleuprint.models.packing import Packer
from bleuprint.search import Beam, Search
from bleuprint.training.corpora import collate_for, tokenized
from bleuprint.translation.generator import Generator
from bleuprint.tuning.dev_set import EncodedBatch
from bleuprint.tuning.driver import QUALITY, SPEED, Goal, Problem, Tuning
from bleuprint.tuning.lexicon import learn_lexicon
from bleuprint.tuning.predictors import fit_predictors
from bleuprint.tuning.study import in_words

_FEWEST_SENTENCES, _MOST_SENTENCES = 50, 2000
_CHECK_SHARE = 0.35
_BATCH_TOKENS = 2000
_MOST_PAIRS = 30_000
_BASELINE_BEAM_SIZE = 5  # whose score tuning for speed keeps
_SHORTLISTS = (1000, 3000, 9000)
_TIMED_SENTENCES = 256


class TooLittleError(BleuprintError):
    """There are too few sentences, or too little time, to tell settings apart."""


def tune_generator(
    generator: Generator,
    valid: Sequence[Example],
    corpus: Corpus,
    goal: Goal,
    seconds: float,
    console: Console,
    metric_function: Reward | None = None,
) -> tuple[Generator, Tuning]:
    """Settings are compared on `valid`. The length predictors, or the shortlist, learn from `corpus`."""
    deadline, config = time.monotonic() + seconds, generator.config
    examples = tuning_examples(generator, valid)
    trials, checks = split(examples[: sentences_within_budget(generator, examples, seconds, goal)])
    fixed: dict[str, int] = {"n_best": 1}
    if goal is SPEED:
        generator = replace(generator, lexicon=learn_lexicon(generator, corpus))
        fixed["beam_size"] = _BASELINE_BEAM_SIZE
    timed = generator.encode([example.source for example in checks[:_TIMED_SENTENCES]])
    with console.progress("tuning", echo=True) as show:
        problem = Problem(
            trials=encoded(generator, trials),
            checks=encoded(generator, checks),
            scoring=replace(config.scoring, function=metric_function),
            preferred_metric=config.metric,
            searches={name: cast(Beam, generator.search(name, **fixed)) for name in ("beam", "sqd")},
            default="beam" if config.search == "beam" else "sqd",
            fit_predictors=partial(fit_length_predictors, generator, corpus, trials),
            shortlists=_shortlist_sizes(generator),
            time_search=partial(_search_seconds, generator, timed),
        )
        if goal is SPEED:
            others: dict[str, Callable[[], Problem]] = {
                name: partial(
                    _in_precision, problem, replace(generator, packer=Packer(name)), trials, checks, timed
                )
                for name in fast_precisions(generator.engine.device)
            }
            problem = replace(problem, in_precisions=others)
        tuning = goal.tune(problem, max(deadline - time.monotonic(), 1e-3), show)
    tuned = _applied(generator, tuning)
    pruning = f", with {in_words(tuned.config.pruning)}" if tuned.config.pruning else ""
    if tuning.precision != "float32":
        pruning += f", in {tuning.precision}"
    console.info("\n".join([*tuning.summary, f"The model's default search is {tuning.chosen}{pruning}."]))
    return tuned, tuning


def _in_precision(
    problem: Problem,
    generator: Generator,
    trials: Sequence[Example],
    checks: Sequence[Example],
    timed: Sequence[object],
) -> Problem:
    return replace(
        problem,
        trials=encoded(generator, trials),
        checks=encoded(generator, checks),
        time_search=partial(_search_seconds, generator, timed),
    )


def _applied(generator: Generator, tuning: Tuning) -> Generator:
    searches = dict(generator.config.searches)
    for name, settings in tuning.settings.items():
        searches[name] = searches.get(name, {}) | {key: settings[key] for key in settings if key != "n_best"}
    config = generator.config.replace(
        search=tuning.chosen, searches=searches, pruning={}, precision=tuning.precision
    )
    tuned = replace(generator, config=config, predictor=tuning.predictor or generator.predictor)
    if config.precision != generator.packer.precision:
        tuned = replace(tuned, packer=Packer(config.precision))
    if tuning.pruned is None:
        return tuned
    unpruned = dict(tuned.search(tuning.chosen))
    pruning = {key: value for key, value in tuning.pruned if value != unpruned[key]}
    return replace(tuned, config=config.replace(pruning=pruning))


def tuning_examples(generator: Generator, valid: Sequence[Example]) -> list[Example]:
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
    pairs = tokenized(generator.task, generator.checkpoint, prepared, Cleaning(max_length=1024), report)
    photos = [example.source for example in prepared] if generator.task.sources_are_files else []
    if not len(corpus := Corpus.of(pairs, collate_for(generator.encode(photos)))):
        raise TooLittleError(f"nothing to fit the length predictors on: {report.summary()}")
    return corpus


def fit_length_predictors(
    generator: Generator, corpus: Corpus, valid: Sequence[Example], seconds: float
) -> LengthHeads:
    engine = generator.engine

    def batches(pairs: Corpus) -> Iterator[Batch]:
        chosen = np.random.default_rng(0).choice(len(pairs), min(len(pairs), _MOST_PAIRS), replace=False)
        for indices in epoch(pairs.lengths[chosen], _BATCH_TOKENS, [0]):
            yield pairs.batch(chosen[indices]).to(engine.device)

    held_out = list(batches(corpus_for(generator, valid)))
    return fit_predictors(engine.network.eval(), batches(corpus), held_out, engine.context, seconds)


def sentences_within_budget(
    generator: Generator,
    examples: Sequence[Example],
    seconds: float,
    goal: Goal = QUALITY,
    fewest: int = _FEWEST_SENTENCES,
) -> int:
    """How many of `examples` leave time to reach `goal`, by the pace of a first few."""
    if len(examples) < _FEWEST_SENTENCES:
        raise TooLittleError(
            f"tuning needs {_FEWEST_SENTENCES} validation sentences, and has {len(examples)}"
        )
    sources = generator.encode([example.source for example in examples[: Beam.usual_batch_size]])
    probe, beam = (
        sorted(sources, key=len)[len(sources) // 2 - 8 : len(sources) // 2 + 8],
        generator.search("beam"),
    )
    generator.engine.search(probe[:1], beam)  # the first search also packs the weights
    count = int(seconds / goal.passes / _search_seconds(generator, probe, beam) * len(probe))
    if count < (needed := min(fewest, len(examples))):
        factor = needed / max(count, 1) + 0.1  # with room for the pace to vary
        raise TooLittleError(f"tuning this model needs about {factor:.1f} times as many minutes")
    return count


def _search_seconds(generator: Generator, sources: Sequence[object], search: Search) -> float:
    started = time.perf_counter()
    generator.engine.search(sources, search)
    return time.perf_counter() - started


def _shortlist_sizes(generator: Generator) -> list[int]:
    """One above half of the vocabulary would spare little."""
    layer, lexicon = generator.checkpoint.network.output_layer, generator.lexicon
    if layer is None or lexicon is None:
        return []
    sizes = dict.fromkeys(min(size, len(lexicon.ranked)) for size in _SHORTLISTS)
    return [size for size in sizes if 2 * size <= len(layer[0])]
