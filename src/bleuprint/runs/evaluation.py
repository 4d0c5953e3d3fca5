"""The last step of a run: each phase's model with each search on held-out data, and the report."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.saving import save_tuning
from bleuprint.formats.examples import Example
from bleuprint.metrics.corpus import scores_line
from bleuprint.recipes.schema import Recipe
from bleuprint.report.results import OWN, Outputs
from bleuprint.report.verdict import verdict
from bleuprint.runs.command import Invocation
from bleuprint.runs.comparison import tuned_outputs
from bleuprint.runs.folder import Run, write_log
from bleuprint.runs.memory import MEMORY_COST, complete_memory, memory_outputs, with_memory
from bleuprint.runs.results import results_of, save_outputs, save_report, save_tables
from bleuprint.runs.resuming import Inputs
from bleuprint.runs.scoring import references_for, scorer_for, usual_metrics
from bleuprint.runs.training import Trained
from bleuprint.training.state import Progress
from bleuprint.translation.generator import Generator
from bleuprint.translation.translation import Translation
from bleuprint.tuning.calibration import calibrated

BEAM_COST = 4
"""Times that of greedy decoding, until it has been measured."""

_FEWEST_SCORED = 100  # of the examples that were held back, however late the run is
_MOST_ALIKE = 0.5
_CALIBRATION_SHARE = 0.2  # of the time that is left after training

_ByPhase = dict[str, dict[str, list[Translation]]]


@dataclass(frozen=True)
class _HeldOut:
    split: str
    examples: Sequence[Example]
    greedy_seconds: float
    """For one pass over them."""
    known: Mapping[str, list[Translation]]
    """The greedy outputs that validation has made, by phase."""


def evaluate(call: Invocation, recipe: Recipe, inputs: Inputs, trained: Trained) -> None:
    run, generator, progress = call.run, trained.generator, trained.progress
    if recipe.tuning.minutes:
        generator = _calibrated(run, inputs, trained)
    guided, kept = with_memory(run, generator), progress.best_phase.name
    held_out = _held_out(recipe, inputs, trained)
    memory_seconds = MEMORY_COST * held_out.greedy_seconds if guided else 0
    with call.console.progress("comparing the phases"):
        seconds = 0 if recipe.seeds else trained.schedule.left() - memory_seconds
        found = _run_phases(run, generator, kept, held_out, seconds)
    sources = [example.source for example in held_out.examples]
    for phase, search, translations in tuned_outputs(call, recipe, inputs.valid, trained, sources):
        found[phase][search] = translations
    outputs = _as_outputs(generator, held_out, found)
    search = OWN if OWN in found[kept] else "greedy"
    outputs.confidence = {
        "search": search,
        "values": [round(one.confidence, 4) for one in found[kept][search]],
    }
    if guided:
        in_a_hurry = trained.schedule.left() < memory_seconds
        outputs.memory = memory_outputs(run, guided, kept, held_out.examples, outputs, in_a_hurry)
    outputs.remember_scores(call.command.metric_function)
    if run.memory.exists():
        complete_memory(run, recipe.data, inputs, call.console)
    save_outputs(run, outputs)
    if inputs.test:
        progress.events += _test_events(call, generator, inputs.test, outputs.texts[kept][OWN])
    _finish(call, progress)


def _calibrated(run: Run, inputs: Inputs, trained: Trained) -> Generator:
    """The kept model, whose folder gets the weights of its confidence too."""
    model = trained.generator
    seconds = _CALIBRATION_SHARE * trained.schedule.left()
    weights = calibrated(with_memory(run, model) or model, inputs.valid, seconds).config.confidence
    ModelConfig.read(run.model).replace(confidence=weights).write(run.model)
    return replace(model, config=model.config.replace(confidence=weights))


def _held_out(recipe: Recipe, inputs: Inputs, trained: Trained) -> _HeldOut:
    """The test data; or else as much of what was held back as time allows; or else the validation data."""
    validated, known = trained.validator.examples, trained.validator.outputs
    seconds = trained.progress.validation_seconds / len(validated)
    if recipe.validation.search == "beam":
        seconds, known = seconds / BEAM_COST, {}
    if inputs.test:
        return _HeldOut("test", inputs.test, seconds * len(inputs.test), {})
    if not inputs.held_back:
        return _HeldOut("valid", validated, seconds * len(validated), known)
    in_time = trained.schedule.left() / (seconds * (len(trained.progress.phases) + 1))
    examples = inputs.held_back
    if not recipe.seeds:
        examples = examples[: int(min(max(in_time, _FEWEST_SCORED), len(examples)))]
    return _HeldOut("held back", examples, seconds * len(examples), {})


def _run_phases(run: Run, generator: Generator, kept: str, held_out: _HeldOut, seconds: float) -> _ByPhase:
    """Greedy decoding always runs, and with test data so does the `kept` model's own search.

    Another search runs on every phase or on none, as `seconds` allow, so that the report's table is full.
    """
    deadline, sources = time.monotonic() + seconds, [example.source for example in held_out.examples]
    found: _ByPhase = {phase: {} for phase in run.phases}

    def decode(phase: str, search: str) -> None:
        generator.checkpoint.load_weights(run.phases[phase])
        model, name = generator, None
        if search != OWN:
            config = ModelConfig.read(run.phases[phase]).replace(confidence=generator.config.confidence)
            model, name = replace(generator, config=config), search
        found[phase][search] = model.generate(sources, name)
        if phase == kept and model.search(name) == generator.search():
            found[phase][OWN] = found[phase][search]

    for phase in found:
        if phase in held_out.known:
            found[phase]["greedy"] = held_out.known[phase]
        else:
            decode(phase, "greedy")
    cost = BEAM_COST * held_out.greedy_seconds
    for search in ("sqd", OWN, "beam"):
        started, phases = time.monotonic(), [kept] if search == OWN else list(found)
        owed = held_out.split == "test" and OWN not in found[kept]
        fits = started + cost * (len(phases) + 1 if owed else len(phases)) <= deadline
        if search not in found[kept] and (fits or (owed and search == OWN)):
            for phase in phases:
                decode(phase, search)
            cost = (time.monotonic() - started) / len(phases)
    return found


def _as_outputs(generator: Generator, held_out: _HeldOut, found: _ByPhase) -> Outputs:
    config = generator.config
    return Outputs(
        split=held_out.split,
        photos=generator.task.sources_are_files,
        tokenize=config.scoring.tokenize,
        lowercase=config.lowercase,
        own_search=config.search,
        sources=[str(example.source) for example in held_out.examples],
        references=references_for(generator, held_out.examples),
        texts={
            phase: {search: [output.text for output in outputs] for search, outputs in by_search.items()}
            for phase, by_search in found.items()
        },
        findings={
            phase: {search: _count_findings(outputs) for search, outputs in by_search.items()}
            for phase, by_search in found.items()
        },
        metric=config.metric,
        other_metrics=[
            name for name in usual_metrics(generator, testing=True) if name not in (config.metric, "ter")
        ],
    )


def _count_findings(outputs: Sequence[Translation]) -> dict[str, int]:
    kinds = Counter(kind for output in outputs for kind in {finding.kind for finding in output.findings})
    return {"any": sum(bool(output.findings) for output in outputs), **dict(kinds.most_common())}


def _test_events(
    call: Invocation, generator: Generator, test: Sequence[Example], outputs: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Sources that were also trained on are scored apart."""
    seen = set(call.run.log[0]["test_seen_in_training"])
    parts = {"all": list(range(len(test)))}
    if seen:
        parts |= {"new": [place for place in parts["all"] if place not in seen], "seen": sorted(seen)}
    names = [
        name for name in usual_metrics(generator) + usual_metrics(generator, testing=True) if name != "ter"
    ]
    for part, places in parts.items():
        if places:
            scorer = scorer_for(
                generator, (test[place] for place in places), names, call.command.metric_function
            )
            scores = scorer.scores([outputs[place] for place in places])
            call.console.info(f"test, {part} sources ({len(places):,}): {scores_line(scores)}")
            if part == "all":
                _add_to_card(call.run, len(places), scores)
            about = {"part": part, "sentences": len(places), "search": generator.config.search}
            yield {"event": "test", **about, **scores, "signatures": scorer.signatures()}


def _add_to_card(run: Run, sentences: int, scores: dict[str, float]) -> None:
    config = ModelConfig.read(run.model)
    if config.history is not None:
        history = config.history.with_scores("test", sentences, config.search, scores)
        save_tuning(run.model, config.replace(history=history), None, None)


def _finish(call: Invocation, progress: Progress) -> None:
    run, console, best = call.run, call.console, progress.best_phase
    results = results_of(run)
    save_report([results], run.report)
    save_tables(results, run)
    finished = {"event": "finished", "phase": best.name, "seconds": round(call.clock(), 1), **best.best}
    write_log(run, [*progress.events, finished])
    # Several copies of the weights, which only resuming needed.
    shutil.rmtree(run.start)
    run.training_state.unlink(missing_ok=True)
    if best.best.get("commonest", 0) > _MOST_ALIKE:
        share = f"{best.best['commonest']:.0%} of the validation outputs are the same text"
        console.warn(f"{share}: the model hardly looks at its source. It needs more data or more time")
    console.info(" ".join(verdict(results)))
    console.info(f"The model is {run.model}")
    console.info(f"The report is {run.report}")
