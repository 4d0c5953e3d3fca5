"""The SQD paper's table and histograms (Shu and Nakayama), for any model and data.

Each tuned row gets the same number of trials at beam size 5, and keeps their winner at every size.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bleuprint.formats.examples import Example
from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.significance import p_value
from bleuprint.search import Beam, Sqd
from bleuprint.search.outcome import Outcome
from bleuprint.translation.generator import Generator
from bleuprint.tuning import spaces
from bleuprint.tuning.dev_set import DevSet
from bleuprint.tuning.driver import Show
from bleuprint.tuning.study import tune_search
from bleuprint.tuning.tuner import encoded, split

PLAIN, TUNED = "beam search", "beam search, tuned"


@dataclass(frozen=True)
class SearchRow:
    search: str
    beam_size: int
    settings: dict[str, Any]
    score: float
    p: float | None
    """Against tuned beam search of the same size."""
    time: float
    """Over plain beam search's."""
    recovered: dict[int, int]
    """How many sentences had each number of hypotheses recovered."""
    steps_back: dict[int, int]
    """How many recovered hypotheses had waited for each number of steps."""


def tuned_searches(model: Generator, valid: Sequence[Example], trials: int, show: Show) -> dict[str, Beam]:
    """`model` must have its length predictors."""
    assert model.predictor is not None
    quantiles, parts = model.predictor.quantiles.tolist(), [encoded(model, part) for part in split(valid)]
    rows = {
        TUNED: (Beam(), spaces.BEAM),
        "SQD without PG": (Sqd(), spaces.sqd_space(quantiles, progress=False, matching=False, beyond=False)),
        "SQD with PG": (Sqd(), spaces.sqd_space(quantiles, matching=False, beyond=False)),
        "SQD with PG and LMP": (Sqd(), spaces.sqd_space(quantiles, matching=True, beyond=False)),
        "SQD with PG and our terms": (Sqd(), spaces.sqd_space(quantiles, matching=False)),
    }
    searches = {PLAIN: Beam()}
    dev_sets = DevSet(parts[0], model.config.metric), DevSet(parts[1], model.config.metric)
    for done, (name, (start, space)) in enumerate(rows.items()):
        show(done / len(rows), name)
        searches[name] = tune_search(start, space, dev_sets, math.inf, most_trials=trials).proposed
    return searches


def rows_at(
    model: Generator, test: Sequence[Example], searches: dict[str, Beam], size: int
) -> Iterator[SearchRow]:
    """The searches take turns on each batch, so that a busy machine slows all alike."""
    engine, names, references = model.engine, list(searches), list[Sequence[str]]()
    found, seconds = {name: list[Outcome]() for name in names}, dict.fromkeys(names, 0.0)
    batches = engine.batches(model.encode([example.source for example in test]), Beam.usual_batch_size)
    for number, (places, source) in enumerate(batches):
        references += (test[place].targets for place in places)
        for name in names[number % len(names) :] + names[: number % len(names)]:
            network, started = engine.packed, time.perf_counter()
            found[name] += searches[name].replace(beam_size=size)(network, source, engine.context)
            seconds[name] += time.perf_counter() - started
    metric = Scorer(references, model.config.scoring, [model.config.metric]).metrics[model.config.metric]
    counts = {
        name: metric.statistics(
            [model.tokenizer.decode(outcome.hypotheses[0].tokens) for outcome in outcomes]
        )
        for name, outcomes in found.items()
    }
    for name, outcomes in found.items():
        waits = [outcome.trace.recoveries().values() for outcome in outcomes]
        yield SearchRow(
            search=name,
            beam_size=size,
            settings=searches[name].model_dump(exclude_defaults=True),
            score=metric.score(counts[name].sum(0)),
            p=None if name == TUNED else p_value(metric, counts[name], counts[TUNED]),
            time=seconds[name] / seconds[PLAIN],
            recovered=dict(sorted(Counter(map(len, waits)).items())),
            steps_back=dict(sorted(Counter(steps for own in waits for steps in own).items())),
        )
