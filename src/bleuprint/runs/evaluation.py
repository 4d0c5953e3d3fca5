"""After training: running each phase's model with each search on held-out data, for the report."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Display
from bleuprint.data.examples import Example
from bleuprint.inference.generator import Generator
from bleuprint.report.results import OWN, SEARCHES, Outputs
from bleuprint.runs.folder import Run
from bleuprint.runs.progress import scores_line
from bleuprint.runs.results import results_of
from bleuprint.runs.splits import Splits
from bleuprint.runs.validation import scorer_for

_BEAM_COST = 4  # times that of greedy decoding, until it has been measured


def held_out_outputs(
    run: Run,
    generator: Generator,
    splits: Splits,
    validated: Mapping[str, list[str]],
    pace: float,
    seconds: float,
) -> Outputs:
    """On the test data if there is any, or else on the validation data, whose greedy outputs are `validated`.

    Greedy decoding always runs, and with test data the kept model's own search does. The rest run
    while `seconds` last, the most telling first. `pace` is what a validation took for each source.
    """
    deadline, evidence, examples = (
        time.monotonic() + seconds,
        results_of(run),
        splits.test or splits.valid_in_use,
    )
    sources, phases = [example.source for example in examples], list(evidence.validation_bleu)
    texts = {
        phase: {"greedy": validated[phase]} if phase in validated and not splits.test else {}
        for phase in phases
    }
    needed = [*product(phases, ["greedy"]), *[(evidence.kept, OWN)] * bool(splits.test)]
    pair = [evidence.baseline, evidence.challenger or evidence.baseline]
    wanted = [*product(pair, ["sqd"]), (evidence.kept, OWN), *product(phases, SEARCHES)]
    cost = _BEAM_COST * pace * len(sources)
    for phase, search in dict.fromkeys(needed + wanted):
        started, folder = time.monotonic(), run.phases[phase]
        if search in texts[phase] or ((phase, search) not in needed and started + cost > deadline):
            continue
        generator.checkpoint.load_weights(folder)
        model = generator if search == OWN else replace(generator, config=ModelConfig.read(folder))
        texts[phase][search] = [
            each.text for each in model.generate(sources, None if search == OWN else search)
        ]
        if model.search(None if search == OWN else search) == generator.search() and phase == evidence.kept:
            texts[phase][OWN] = texts[phase][search]
        cost = cost if search == "greedy" else time.monotonic() - started
    return Outputs(
        split="test" if splits.test else "valid",
        photos=bool(splits.photos),
        tokenize=generator.scoring.tokenize,
        lowercase=generator.scoring.lowercase,
        own_search=generator.config.search,
        sources=list(map(str, sources)),
        references=[list(generator.config.rewriting.rewritten(example).targets) for example in examples],
        texts=texts,
    )


def scored_test(
    run: Run, generator: Generator, test: Sequence[Example], outputs: Sequence[str], display: Display
) -> list[dict[str, Any]]:
    """Sources that were also trained on are scored apart."""
    seen = set(run.log[0]["test_seen_in_training"])
    parts = {"all": list(range(len(test)))}
    if seen:
        parts |= {"new": [place for place in parts["all"] if place not in seen], "seen": sorted(seen)}
    events = []
    for part, places in parts.items():
        if places:
            scorer = scorer_for(generator, [test[place] for place in places])
            scores = scorer.scores([outputs[place] for place in places])
            about = {"part": part, "sentences": len(places), "search": generator.config.search}
            events.append({"event": "test", **about, **scores, "signatures": scorer.signatures()})
            display.say(f"test, {part} sources ({len(places):,}): {scores_line(scores)}")
    return events
