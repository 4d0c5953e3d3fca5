"""The picture behind `translate --trace`: beam search beside single-queue decoding."""

from pathlib import Path
from typing import Any

from bleuprint.files import atomic_file
from bleuprint.formats.examples import Example
from bleuprint.interface import ROOT
from bleuprint.report.search_tree import Node, Panel, draw
from bleuprint.search import SEARCHES
from bleuprint.search.constraints import Guidance
from bleuprint.search.outcome import EMPTY, Outcome
from bleuprint.translation.job import Job
from bleuprint.translation.lookup import MATCHES
from bleuprint.translation.preparation import Part
from bleuprint.translation.request import Segment, TranslationRequest
from bleuprint.translation.translator import Translator

_TITLES = {"beam": "Beam search", "sqd": "Single-queue decoding"}


def write_trace(generator: Translator, line: str, settings: dict[str, Any], path: Path) -> None:
    """Each search takes those of `settings` that it has."""
    prepared = next(generator.prepare([Example(line, (line,))]), Example(line, ()))
    sources = [ids[: generator.checkpoint.positions] for ids in generator.encode([prepared.source])]
    guidance, panels = _guidance(generator, line, Part(prepared.source, line)), []
    for name, title in _TITLES.items():
        search = generator.search(
            name, **{key: value for key, value in settings.items() if key in SEARCHES[name].model_fields}
        )
        panels.append(_panel(generator, title, generator.engine.search(sources, search, None, guidance)[0]))
    with atomic_file(path) as draft:
        draft.write_text(draw(line, panels), encoding="utf-8")


def _guidance(generator: Translator, line: str, part: Part) -> Guidance:
    """A stored line is drawn too, guided by its own pair."""
    job, request = Job.of(0, Segment(line)), TranslationRequest([], generator.search())
    if generator.memory is not None and generator.memory.has_close_matches:
        with generator.memory.open() as lookup:
            job.matches[line] = lookup.close(line, MATCHES)
    plans = generator.guides.plans(request, generator.lender(request), [(job, part)])
    return {guide: [state] for plan in plans for guide, state in plan.states.items()}


def _panel(generator: Translator, title: str, outcome: Outcome) -> Panel:
    tokenizer, trace, best = generator.checkpoint.tokenizer, outcome.trace, outcome.hypotheses[0]
    recovered = trace.recoveries()
    numbers = {
        node: number
        for number, node in enumerate(n for n, token in enumerate(trace.tokens) if token != EMPTY)
    }
    nodes = []
    for node in numbers:
        path = tuple(trace.tokens[ancestor] for ancestor in trace.path(node))
        parent = None if trace.parents[node] == ROOT else numbers[trace.parents[node]]
        label = tokenizer.piece(path[-1]).lstrip("▁Ġ") or "␣" if path else "start"
        chosen = path == best.tokens[: len(path)]
        nodes.append(
            Node(label, trace.steps[node], parent, chosen, node in recovered, trace.guided.get(node))
        )
    return Panel(f"{title}: log-probability {best.log_prob:.2f}", tokenizer.decode(best.tokens), nodes)
