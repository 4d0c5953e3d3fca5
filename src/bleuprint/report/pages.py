"""HTML pages in one file each, with no script and nothing to fetch. The templates escape all text."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bleuprint.metrics.bleu import length_ratio, precisions
from bleuprint.metrics.significance import NOISE, p_in_words
from bleuprint.report import analysis
from bleuprint.report.branches import COLUMNS, rows_of
from bleuprint.report.memory_gain import gain_by_band, takeovers_in_words
from bleuprint.report.results import OWN, SEARCHES, Estimate, RunResults
from bleuprint.report.verdict import against, capitalized, named, phase_title, verdict

_TEMPLATES = Environment(
    loader=PackageLoader("bleuprint.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "base64": lambda data: b64encode(data).decode(),
    "capitalized": capitalized,
    "named": named,
    "phase_title": phase_title,
    "p_in_words": p_in_words,
}


def caption_sheet(photos: Iterable[tuple[str, bytes | None, Sequence[str]]]) -> Iterator[str]:
    """Takes each photo's path, a small JPEG of it, and its captions."""
    return _TEMPLATES.get_template("sheet.html").generate(photos=photos)


def report(runs: Sequence[RunResults], thumbnail: Callable[[str], bytes | None]) -> str:
    from bleuprint.report import curves  # matplotlib takes a second to import, which a sheet can do without

    sections = [
        {
            "run": run,
            "verdict": verdict(run),
            "curves": curves.of_run(run),
            "branches": rows_of(run),
            **_tables(run),
        }
        for run in runs
    ]
    comparison = (
        _comparison(runs) | {"curves": curves.draw(curves.run_lines(runs), runs)} if len(runs) > 1 else None
    )
    values = {
        "sections": sections,
        "comparison": comparison,
        "searches": SEARCHES,
        "columns": COLUMNS,
        "noise": NOISE,
    }
    return _TEMPLATES.get_template("report.html").render(values, thumbnail=thumbnail)


def _tables(run: RunResults) -> dict[str, Any]:
    if (outputs := run.outputs) is None:
        return {}
    texts, ends = outputs.texts, {event["phase"]: event["seconds"] for event in run.events("validation")}
    starts = dict(zip(ends, [0, *ends.values()], strict=False))
    table = {
        phase: {
            search: outputs.estimate(by_search[search], texts[run.baseline].get(search))
            for search in SEARCHES
            if search in by_search
        }
        for phase, by_search in texts.items()
    }
    search = run.search
    totals = {
        phase: outputs.scorer.metrics["bleu"].statistics(by_search[search]).sum(0)
        for phase, by_search in texts.items()
    }
    tables: dict[str, Any] = {
        "table": table,
        "minutes": {phase: (ends[phase] - starts[phase]) / 60 for phase in ends},
        "own": outputs.estimate(texts[run.kept][OWN]) if OWN in texts[run.kept] else None,
        "signature": outputs.scorer.signatures()[run.metric],
        "columns": [name for name in SEARCHES if any(name in by_search for by_search in texts.values())],
        "efforts": {phase: analysis.effort(outputs, by_search[search]) for phase, by_search in texts.items()},
        "findings": {phase: outputs.findings.get(phase, {}).get(search) for phase in texts},
        "counts": {phase: (length_ratio(counts), precisions(counts)) for phase, counts in totals.items()},
    }
    if memory := outputs.memory:
        metric, alone = outputs.scorer.metrics[run.metric], texts[run.kept][memory["search"]]
        tables["memory"] = gain_by_band(metric, alone, memory["texts"], memory["bands"])
        tables["takeovers"] = takeovers_in_words(memory["takeovers"]) if "takeovers" in memory else ""
    if confidence := outputs.confidence:
        tables["confidence"] = analysis.by_confidence(
            outputs, texts[run.kept][confidence["search"]], confidence["values"]
        )
    if run.challenger is not None:
        pair = run.texts(run.baseline), run.texts(run.challenger)
        changes = analysis.changes(outputs, *pair, run.compare(run.baseline, run.challenger).gains)
        tables["bands"] = analysis.by_length(outputs, *pair)
        tables["worse"] = [change for change in changes if change.gain < 0]
        tables["better"] = [change for change in reversed(changes) if change.gain > 0]
    return tables


def _comparison(runs: Sequence[RunResults]) -> dict[str, Any]:
    """Each run's kept model against the first run's, if all were scored on the same data in the same way."""
    outputs = [run.outputs for run in runs if run.outputs is not None]
    if len(outputs) < len(runs) or any(
        (other.references, other.scoring, other.metric)
        != (outputs[0].references, outputs[0].scoring, outputs[0].metric)
        for other in outputs
    ):
        advice = "`bleuprint evaluate` tests their models on one set"
        return {
            "verdict": f"These runs were not scored on the same data, so their figures do not compare; {advice}.",
            "rows": [],
        }
    kept = [held_out.texts[run.kept] for run, held_out in zip(runs, outputs, strict=True)]
    search = next(search for search in (OWN, *reversed(SEARCHES)) if all(search in texts for texts in kept))
    estimates: list[Estimate] = [outputs[0].estimate(texts[search], kept[0][search]) for texts in kept]
    best = max(range(1, len(runs)), key=lambda place: estimates[place].score)
    found = outputs[0].compare(kept[0][search], kept[best][search])
    sentence = against(found, runs[best].name, runs[0].name, runs[0].metric_title)
    basis = (
        f"The figures are for {SEARCHES.get(search, 'each model’s own search')} on {outputs[0].described}."
    )
    return {"verdict": sentence, "basis": basis, "rows": list(zip(runs, estimates, strict=True))}
