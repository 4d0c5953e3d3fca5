"""Tuning a loaded model for speed: the fastest search that keeps the score of beam search at size 5."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from bleuprint.console import Console
from bleuprint.data.corpus import Corpus
from bleuprint.formats.examples import Example
from bleuprint.metrics import METRICS
from bleuprint.metrics.corpus import selection_metric
from bleuprint.search import Beam, Sqd
from bleuprint.translation.generator import Generator
from bleuprint.tuning.dev_set import DevSet
from bleuprint.tuning.lexicon import learn_lexicon
from bleuprint.tuning.speed import PASSES, find_pruning, with_best_exponent
from bleuprint.tuning.tuner import Tuning, affordable, encoded, split, usable

_BEAM_SIZE = 5
_SHORTLISTS = (1000, 3000, 9000)
_TIMED = 256  # sentences


def tune_for_speed(
    generator: Generator, valid: Sequence[Example], corpus: Corpus, seconds: float, console: Console
) -> tuple[Generator, Tuning]:
    """The model with a lexicon learnt from `corpus`, and with the pruning that costs nothing on `valid`."""
    started, config = time.monotonic(), generator.config
    generator = replace(generator, lexicon=learn_lexicon(generator, corpus))
    examples = usable(generator, valid)
    trial_part, check_part = split(examples[: affordable(generator, examples, seconds, PASSES)])
    metric = selection_metric(config.metric, [example.targets for example in examples], generator.scoring)
    timed = partial(
        _seconds, generator, generator.encode([example.source for example in check_part[:_TIMED]])
    )
    with console.progress("tuning for speed", echo=True) as show:
        dev_sets = (
            DevSet(encoded(generator, trial_part), metric),
            DevSet(encoded(generator, check_part), metric),
        )
        baseline = with_best_exponent(
            cast(Beam, generator.search("beam", beam_size=_BEAM_SIZE, n_best=1)), dev_sets
        )
        found = find_pruning(
            baseline,
            {"beam": baseline, "sqd": Sqd(**dict(baseline))},
            _shortlists(generator),
            dev_sets,
            started + seconds * (1 - 0.5 / PASSES),
            lambda trial: show((time.monotonic() - started) / seconds, trial),
            timed,
        )
    beam = config.searches.get("beam", {}) | {"length_exponent": baseline.length_exponent}
    config = config.replace(search="beam", searches=config.searches | {"beam": beam}, pruning={})
    if found is None:
        console.info("No narrower search kept the score in this time, so the model's default search is beam.")
        return replace(generator, config=config), Tuning({}, "beam")

    own = dict(replace(generator, config=config).search(found.name))
    pruning = {key: value for key, value in found.search if value != own[key]}
    speed = timed(baseline) / timed(found.search)
    console.info(
        f"Trials saw {len(trial_part):,} sentences. On the {len(check_part):,} that they did not see,"
        f" against beam search of size {_BEAM_SIZE}:\n"
        f"  {speed:.1f} times the speed, {found.work:.2f} of the nodes,"
        f" {METRICS[metric].title} {found.score:.2f} against {found.baseline_score:.2f}"
        f" ({found.gain:+.2f} on all {len(trial_part) + len(check_part):,})"
    )
    settings = " ".join(f"{key}={value}" for key, value in pruning.items())
    console.info(f"The model's default search is {found.name}, with {settings}.")
    tuned = replace(generator, config=config.replace(search=found.name, pruning=pruning))
    return tuned, Tuning({}, found.name, speed, found.work)


def _shortlists(generator: Generator) -> list[int]:
    """Sizes to try. One above half of the vocabulary would spare little."""
    layer, lexicon = generator.checkpoint.network.output_layer, generator.lexicon
    if layer is None or lexicon is None:
        return []
    sizes = dict.fromkeys(min(size, len(lexicon.ranked)) for size in _SHORTLISTS)
    return [size for size in sizes if 2 * size <= len(layer[0])]


def _seconds(generator: Generator, sources: Sequence[object], search: Beam) -> float:
    started = time.perf_counter()
    generator.engine.search(sources, search)
    return time.perf_counter() - started
