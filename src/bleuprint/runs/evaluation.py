"""After training: running each phase's model with each search on held-out data, for the report."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Console
from bleuprint.data.examples import Example, Split
from bleuprint.inference.generator import Generator
from bleuprint.metrics.corpus import scores_line
from bleuprint.report.results import OWN, SEARCHES, Outputs
from bleuprint.runs.folder import Run
from bleuprint.runs.results import results_of

_BEAM_COST = 4  # times that of greedy decoding, until it has been measured


def held_out_outputs(
    run: Run,
    generator: Generator,
    split: Split,
    examples: Sequence[Example],
    known: Mapping[str, list[str]],
    greedy_seconds: float,
    seconds: float,
) -> Outputs:
    """Takes the greedy outputs that are `known` by phase, and what one such pass takes.

    Greedy decoding always runs, and with test data the kept model's own search does. The rest run
    while `seconds` last, the most telling first.
    """
    deadline, results, config = time.monotonic() + seconds, results_of(run), generator.config
    sources, phases = [example.source for example in examples], list(results.best_scores)
    texts = {phase: {"greedy": known[phase]} if phase in known else {} for phase in phases}
    needed = [*product(phases, ["greedy"]), *[(results.kept, OWN)] * (split == "test")]
    pair = [results.baseline, results.challenger or results.baseline]
    wanted = [*product(pair, ["sqd"]), (results.kept, OWN), *product(phases, SEARCHES)]
    cost = _BEAM_COST * greedy_seconds
    for phase, search in dict.fromkeys(needed + wanted):
        started, folder = time.monotonic(), run.phases[phase]
        if search in texts[phase] or ((phase, search) not in needed and started + cost > deadline):
            continue
        generator.checkpoint.load_weights(folder)
        model, name = (
            (generator, None)
            if search == OWN
            else (replace(generator, config=ModelConfig.read(folder)), search)
        )
        texts[phase][search] = [output.text for output in model.generate(sources, name)]
        if model.search(name) == generator.search() and phase == results.kept:
            texts[phase][OWN] = texts[phase][search]
        cost = cost if search == "greedy" else time.monotonic() - started
    return Outputs(
        split=split,
        photos=generator.task.sources_are_files,
        tokenize=config.scoring.tokenize,
        lowercase=config.lowercase,
        own_search=config.search,
        sources=list(map(str, sources)),
        references=generator.references(examples),
        texts=texts,
        metric=config.metric,
    )


def score_test(
    run: Run, generator: Generator, test: Sequence[Example], outputs: Sequence[str], console: Console
) -> list[dict[str, Any]]:
    """Events for the log. Sources that were also trained on are scored apart."""
    seen = set(run.log[0]["test_seen_in_training"])
    parts = {"all": list(range(len(test)))}
    if seen:
        parts |= {"new": [place for place in parts["all"] if place not in seen], "seen": sorted(seen)}
    events = []
    for part, places in parts.items():
        if places:
            scorer = generator.scorer(test[place] for place in places)
            scores = scorer.scores([outputs[place] for place in places])
            about = {"part": part, "sentences": len(places), "search": generator.config.search}
            events.append({"event": "test", **about, **scores, "signatures": scorer.signatures()})
            console.info(f"test, {part} sources ({len(places):,}): {scores_line(scores)}")
    return events
