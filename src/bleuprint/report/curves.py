"""The validation score over steps, as SVG: the DEBLEU paper's Figure 3."""

import io
import warnings
from collections.abc import Mapping, Sequence
from itertools import groupby
from textwrap import fill

import matplotlib
from matplotlib.figure import Figure

from bleuprint.report.results import RunResults

Point = tuple[int, float]

# The browser sets the text, in any script. A dollar sign in a name starts no formula.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "curves", "text.parse_math": False, "font.size": 9}
_SIZES, _LETTERS_PER_INCH = ((8.6, 3.4), (3.6, 3.4)), 9


def phase_lines(run: RunResults) -> dict[str, list[Point]]:
    """Each phase's line sets out from the checkpoint that it started from, so branches lie side by side."""
    lines, done = {}, 0
    best: dict[str, Point] = {}
    for phase, events in groupby(run.events("validation"), key=lambda event: event["phase"]):
        parent = best.get(run.started_from.get(phase, ""))
        shift = parent[0] - done if parent else 0
        points = [(event["step"] + shift, event[run.metric]) for event in events]
        best[phase], done = max(points, key=lambda point: point[1]), points[-1][0] - shift
        lines[f"{phase}: {run.notes[phase]}" if phase in run.notes else phase] = (
            [parent, *points] if parent else points
        )
    return lines


def run_lines(runs: Sequence[RunResults]) -> dict[str, list[Point]]:
    return {
        f"{number}. {run.name}": [(event["step"], event[run.metric]) for event in run.events("validation")]
        for number, run in enumerate(runs, start=1)
    }


def draw(lines: Mapping[str, Sequence[Point]], runs: Sequence[RunResults]) -> list[bytes]:
    """For a wide screen, and for a phone."""
    return [_figure(lines, runs, size) for size in _SIZES]


def _figure(
    lines: Mapping[str, Sequence[Point]], runs: Sequence[RunResults], size: tuple[float, float]
) -> bytes:
    searches = " or ".join(dict.fromkeys(run.validation_search for run in runs))
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure, file = Figure(figsize=size, layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlabel="steps", ylabel=f"validation {runs[0].metric_title}, {searches}")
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
