"""The validation score over steps, as SVG: the DEBLEU paper's Figure 3."""

import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import groupby
from textwrap import fill

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bleuprint.report.results import RunResults

Point = tuple[int, float]

# The browser sets the text, in any script. A dollar sign in a name starts no formula.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "curves", "text.parse_math": False, "font.size": 9}
_SIZES, _LETTERS_PER_INCH = ((8.6, 3.4), (3.6, 3.4)), 9


def of_run(run: RunResults) -> list[list[bytes]]:
    """Its phases' lines. For a comparison, each branch's mean: on validation data, and on test data if it has that."""
    if not (lines := mean_lines(run, run.metric)):
        return [draw(phase_lines(run), [run])] if run.best_scores else []
    if "test" not in run.events("validation")[0]:
        return [draw(lines, [run])]
    return [draw(lines, [run]), draw(mean_lines(run, "test"), [run], "test")]


def phase_lines(run: RunResults) -> dict[str, list[Point]]:
    return {
        f"{phase}: {run.notes[phase]}" if phase in run.notes else phase: points
        for phase, points in _points(run, run.metric).items()
    }


def mean_lines(run: RunResults, key: str) -> dict[str, list[Point]]:
    """Of a comparison's branches, for the score that the log has under this `key`.

    Seeds validate at different steps, so their lines are read off at the first one's, as far as all reach.
    """
    points, lines = _points(run, key), {}
    for name, seeds in run.branches.items():
        chains = [
            _joined([points[phase] for phase in chain if phase in points])
            for chain in seeds
            if chain[0] in points
        ]
        if chains:
            steps = sorted({min(step, *(chain[-1][0] for chain in chains)) for step, _ in chains[0]})
            scores = np.mean([np.interp(steps, *np.array(chain).T) for chain in chains], axis=0)
            lines[name] = list(zip(steps, scores.tolist(), strict=True))
    return lines


def _joined(lines: Sequence[Sequence[Point]]) -> list[Point]:
    """Each line up to where the next sets out from it."""
    joined: list[Point] = []
    for line in lines:
        joined = [*(point for point in joined if point[0] < line[0][0]), *line]
    return joined


def _points(run: RunResults, key: str) -> dict[str, list[Point]]:
    """Each phase's line sets out from the checkpoint that it started from, so branches lie side by side."""
    lines, done = {}, 0
    best: dict[str, Point] = {}
    for phase, group in groupby(run.events("validation"), key=lambda event: event["phase"]):
        events, parent = list(group), best.get(run.started_from.get(phase, ""))
        shift = parent[0] - done if parent else 0
        points = [(event["step"] + shift, event[key]) for event in events]
        best[phase] = points[max(range(len(events)), key=lambda at: events[at][run.metric])]
        lines[phase], done = [parent, *points] if parent else points, events[-1]["step"]
    return lines


def run_lines(runs: Sequence[RunResults]) -> dict[str, list[Point]]:
    return {
        f"{number}. {run.name}": [(event["step"], event[run.metric]) for event in run.events("validation")]
        for number, run in enumerate(runs, start=1)
    }


def draw(
    lines: Mapping[str, Sequence[Point]], runs: Sequence[RunResults], split: str = "validation"
) -> list[bytes]:
    """For a wide screen, and for a phone."""
    searches = " or ".join(dict.fromkeys(run.validation_search for run in runs))
    return [_figure(lines, f"{split} {runs[0].metric_title}, {searches}", size) for size in _SIZES]


def _figure(lines: Mapping[str, Sequence[Point]], title: str, size: tuple[float, float]) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure, file = Figure(figsize=size, layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlabel="steps", ylabel=title)
        for label, points in lines.items():
            axes.plot(
                [step for step, _ in points],
                [score for _, score in points],
                "o-",
                markersize=3.5,
                label=fill(label, int(_LETTERS_PER_INCH * size[0])),
            )
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None}, transparent=True)
    return file.getvalue()
