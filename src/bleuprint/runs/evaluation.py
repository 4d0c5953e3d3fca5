"""After training: running each phase's model with each search on held-out data, for the report."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Console
from bleuprint.formats.examples import Example, Split
from bleuprint.metrics.corpus import scores_line
from bleuprint.report.results import OWN, Outputs
from bleuprint.runs.folder import Run
from bleuprint.runs.results import results_of
from bleuprint.translation.generator import Generator
from bleuprint.translation.translation import Translation

BEAM_COST = 4
"""Times that of greedy decoding, until it has been measured."""


def held_out_outputs(
    run: Run,
    generator: Generator,
    split: Split,
    examples: Sequence[Example],
    known: Mapping[str, list[Translation]],
    greedy_seconds: float,
    seconds: float,
) -> Outputs:
    """Takes the greedy outputs that are `known` by phase, and what one such pass takes.

    Greedy decoding always runs, and with test data the kept model's own search does. Another search runs
    on every phase or on none, as `seconds` allow, so that the report's table is full.
    """
    deadline, results, config = time.monotonic() + seconds, results_of(run), generator.config
    sources, phases = [example.source for example in examples], list(results.best_scores)
    found: dict[str, dict[str, list[Translation]]] = {phase: {} for phase in phases}

    def decode(phase: str, search: str) -> None:
        generator.checkpoint.load_weights(run.phases[phase])
        model, name = generator, None
        if search != OWN:
            model, name = replace(generator, config=ModelConfig.read(run.phases[phase])), search
        found[phase][search] = model.generate(sources, name)
        if phase == results.kept and model.search(name) == generator.search():
            found[phase][OWN] = found[phase][search]

    for phase in phases:
        if phase in known:
            found[phase]["greedy"] = known[phase]
        else:
            decode(phase, "greedy")
    cost = BEAM_COST * greedy_seconds
    for search in ("sqd", OWN, "beam"):
        started, due = time.monotonic(), [results.kept] if search == OWN else phases
        # The scores on test data need the kept model's own search, so its time is set aside.
        owed = split == "test" and OWN not in found[results.kept]
        if search not in found[results.kept] and (
            (owed and search == OWN) or started + cost * (len(due) + owed) <= deadline
        ):
            for phase in due:
                decode(phase, search)
            cost = (time.monotonic() - started) / len(due)
    outputs = Outputs(
        split=split,
        photos=generator.task.sources_are_files,
        tokenize=config.scoring.tokenize,
        lowercase=config.lowercase,
        own_search=config.search,
        sources=list(map(str, sources)),
        references=generator.references(examples),
        texts={
            phase: {search: [output.text for output in outputs] for search, outputs in found[phase].items()}
            for phase in phases
        },
        findings={
            phase: {search: _count_findings(outputs) for search, outputs in found[phase].items()}
            for phase in phases
        },
        metric=config.metric,
        other_metrics=[
            name for name in generator.metrics(testing=True) if name not in (config.metric, "ter")
        ],
    )
    outputs.remember_scores(generator.metric_function)
    return outputs


def _count_findings(outputs: Sequence[Translation]) -> dict[str, int]:
    kinds = Counter(kind for output in outputs for kind in {finding.kind for finding in output.findings})
    return {"any": sum(bool(output.findings) for output in outputs), **dict(kinds.most_common())}


def score_test(
    run: Run, generator: Generator, test: Sequence[Example], outputs: Sequence[str], console: Console
) -> list[dict[str, Any]]:
    """Events for the log. Sources that were also trained on are scored apart."""
    seen = set(run.log[0]["test_seen_in_training"])
    parts = {"all": list(range(len(test)))}
    if seen:
        parts |= {"new": [place for place in parts["all"] if place not in seen], "seen": sorted(seen)}
    events, names = (
        [],
        [name for name in generator.metrics() + generator.metrics(testing=True) if name != "ter"],
    )
    for part, places in parts.items():
        if places:
            scorer = generator.scorer((test[place] for place in places), names)
            scores = scorer.scores([outputs[place] for place in places])
            about = {"part": part, "sentences": len(places), "search": generator.config.search}
            events.append({"event": "test", **about, **scores, "signatures": scorer.signatures()})
            console.info(f"test, {part} sources ({len(places):,}): {scores_line(scores)}")
    return events
