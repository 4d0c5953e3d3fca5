"""Tuning a loaded model within a time limit: its length predictors, then beam search and SQD alike."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from bleuprint.console import Display
from bleuprint.data.batching import epoch
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Corpus
from bleuprint.data.examples import Example, ReadReport
from bleuprint.errors import BleuprintError
from bleuprint.inference.generator import Generator
from bleuprint.interface import Batch
from bleuprint.models.length import LengthHeads
from bleuprint.search import Beam
from bleuprint.tuning.dev_set import Case, DevSet
from bleuprint.tuning.predictors import fit_predictors
from bleuprint.tuning.spaces import BEAM, sqd_space
from bleuprint.tuning.study import Tuned, tune_search

FEWEST_SENTENCES = 50

_MOST_SENTENCES = 2000
_LEAST_PASSES = 14  # over the sentences, that the time for trials must allow at an unshared pace
_PREDICTORS_SHARE = 0.2
_MOST_PREDICTOR_SECONDS = 60
_UNSEEN_SHARE = 0.35
_BATCH_TOKENS = 2000
_MOST_PAIRS = 30_000


class TooLittleError(BleuprintError):
    """There are too few sentences, or too little time, to tell settings apart."""


@dataclass(frozen=True)
class Tuning:
    searches: dict[str, Tuned]
    chosen: str
    seen: int
    unseen: int
    """Sentences for the trials, and for checking their winners."""


def tune_and_tell(
    generator: Generator, valid: Sequence[Example], corpus: Corpus, seconds: float, display: Display
) -> Tuning:
    with display.bar("tuning", echo=True) as show:
        tuning = tune_generator(generator, valid, corpus, seconds, show)
    display.say(f"Trials saw {tuning.seen:,} sentences. BLEU on the {tuning.unseen:,} that they did not see:")
    for name, tuned in tuning.searches.items():
        settings = " ".join(
            f"{key}={value}" for key, value in tuned.search.model_dump(exclude_defaults=True).items()
        )
        verdict = f"now {settings}" if tuned.improved else "its settings stay as they were"
        display.say(
            f"  {name}: {tuned.start_bleu:.2f} before, {tuned.winner_bleu:.2f} after {tuned.trials} trials; {verdict}"
        )
    display.say(f"The model's default search is {tuning.chosen}.")
    return tuning


def tune_generator(
    generator: Generator,
    valid: Sequence[Example],
    corpus: Corpus,
    seconds: float,
    show: Callable[[float, str], None],
) -> Tuning:
    """Give `generator` predictors fitted on `corpus`, and the search that does best on `valid`."""
    deadline = time.monotonic() + seconds
    starts = {name: generator.search(name, n_best=1) for name in ("beam", "sqd")}
    examples = usable(generator, valid)
    examples = examples[: affordable(generator, examples, seconds)]
    show(0, "length predictors")
    seen, unseen = split(examples)
    generator.predictor = fitted(
        generator, corpus, seen, min(seconds * _PREDICTORS_SHARE, _MOST_PREDICTOR_SECONDS)
    )
    spaces = {"beam": BEAM, "sqd": sqd_space(generator.predictor.quantiles.tolist())}
    each = (deadline - time.monotonic()) / len(starts)
    searches = {}
    for number, (name, start) in enumerate(starts.items()):
        assert isinstance(start, Beam)
        ends = min(deadline, time.monotonic() + each)
        # Each has dev_sets of its own, so that the second does not profit from the first's work.
        dev_sets = dev_set_for(generator, seen), dev_set_for(generator, unseen)

        def progress(done: float, bleu: float, number: int = number, name: str = name) -> None:
            part = _PREDICTORS_SHARE + (1 - _PREDICTORS_SHARE) * (number + done) / len(starts)
            show(part, f"{name}: best trial {bleu:.2f}")

        searches[name] = tune_search(
            start, spaces[name], dev_sets, max(ends - time.monotonic(), 1e-3), progress
        )
    # The present default stays, unless the other search is better on both parts.
    usual, other = ("beam", "sqd") if generator.config.search == "beam" else ("sqd", "beam")
    better = (
        searches[other].bleu > searches[usual].bleu and searches[other].seen_bleu > searches[usual].seen_bleu
    )
    chosen = other if better else usual
    settings = {
        name: tuned.search.model_dump(exclude_unset=True, exclude={"n_best"})
        for name, tuned in searches.items()
    }
    generator.config = generator.config.replace(search=chosen, searches=generator.config.searches | settings)
    return Tuning(searches, chosen, len(seen), len(unseen))


def usable(generator: Generator, valid: Sequence[Example]) -> list[Example]:
    """The examples that the model can read whole, as it sees them, in a fixed random order."""
    examples = [generator.masked(example) for example in valid]
    random.Random(0).shuffle(examples)
    examples = examples[:_MOST_SENTENCES]
    sources = generator.encode([example.source for example in examples])
    limit = generator.checkpoint.positions or np.inf
    return [example for example, source in zip(examples, sources, strict=True) if len(source) <= limit]


def split(examples: Sequence[Example]) -> tuple[Sequence[Example], Sequence[Example]]:
    """The trials' sentences, and those kept from them."""
    cut = round(len(examples) * (1 - _UNSEEN_SHARE))
    return examples[:cut], examples[cut:]


def dev_set_for(generator: Generator, examples: Sequence[Example]) -> DevSet:
    batches = list(
        generator.batches(generator.encode([example.source for example in examples]), 2 * Beam.batch_size)
    )
    references = [examples[place].targets for places, _ in batches for place in places]
    network = generator.searched
    with torch.no_grad():
        cases = [Case(network, source, network.start(source), generator.context) for _, source in batches]
    return DevSet(cases, references, generator.scoring)


def corpus_for(generator: Generator, examples: Sequence[Example]) -> Corpus:
    """Masked examples, for the length predictors to learn from."""
    report = ReadReport()
    corpus = generator.corpus(examples, Cleaning(max_length=1024), report)
    if not len(corpus):
        raise TooLittleError(f"nothing to fit the length predictors on: {report.summary()}")
    return corpus


def fitted(generator: Generator, corpus: Corpus, valid: Sequence[Example], seconds: float) -> LengthHeads:
    def batches(pairs: Corpus) -> Iterator[Batch]:
        chosen = np.random.default_rng(0).choice(len(pairs), min(len(pairs), _MOST_PAIRS), replace=False)
        for indices in epoch(pairs.lengths[chosen], _BATCH_TOKENS, [0]):
            yield pairs.batch(chosen[indices]).to(generator.device)

    held = list(batches(corpus_for(generator, valid)))
    return fit_predictors(
        generator.checkpoint.network.eval(), batches(corpus), held, generator.context, seconds
    )


def affordable(generator: Generator, examples: Sequence[Example], seconds: float) -> int:
    """How many sentences leave time for enough trials, by the pace of a first few."""
    if len(examples) < FEWEST_SENTENCES:
        raise TooLittleError(f"tuning needs {FEWEST_SENTENCES} validation sentences, and has {len(examples)}")
    sources = generator.encode([example.source for example in examples[: Beam.batch_size]])
    probe = sorted(sources, key=len)[len(sources) // 2 - 8 : len(sources) // 2 + 8]
    started = time.monotonic()
    generator.outcomes(probe, generator.search("beam"))
    count = int(seconds * (1 - _PREDICTORS_SHARE) / _LEAST_PASSES / (time.monotonic() - started) * len(probe))
    if count < FEWEST_SENTENCES:
        factor = FEWEST_SENTENCES / max(count, 1) + 0.1  # with room for the pace to vary
        raise TooLittleError(f"tuning this model needs about {factor:.1f} times as many minutes")
    return count
