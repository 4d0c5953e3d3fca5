"""A comparison's table: each branch's mean over its seeds, tested against the control."""

import csv
import io
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from bleuprint.metrics.significance import NOISE, p_value
from bleuprint.report.results import TUNED, Outputs, RunResults

COLUMNS = {"greedy": "greedy decoding", TUNED["beam"]: "tuned beam search", TUNED["sqd"]: "tuned SQD"}


class Cell(NamedTuple):
    mean: float
    deviation: float | None
    """Over the seeds, if there are several."""
    gain: float | None = None
    p: float | None = None
    """Against the control with the same search."""
    worse: float | None = None
    """Outputs that score below the control's of the same seed, as the mean over the seeds."""


class Row(NamedTuple):
    name: str
    seeds: int
    valid: float
    cells: dict[str, Cell]
    """By search."""


def best_phases(seeds: Sequence[Sequence[str]], scores: Mapping[str, float]) -> list[str]:
    """For each seed that has run, the best of its own phases, even if the trunk is better."""
    ran = ([phase for phase in chain if phase in scores] for chain in seeds)
    return [max(chain, key=scores.__getitem__) for chain in ran if chain]


def rows_of(run: RunResults) -> list[Row]:
    """The control comes first: of several, the best on validation data. Seeds count as far as all branches ran."""
    scores = run.best_scores
    ran = {name: best_phases(seeds, scores) for name, seeds in run.branches.items()}
    if run.outputs is None or not (count := min(map(len, ran.values()), default=0)):
        return []
    best = {name: phases[:count] for name, phases in ran.items()}
    valid = {name: fmean(scores[phase] for phase in phases) for name, phases in best.items()}
    controls = [name for name, seeds in run.branches.items() if seeds[0][0] in run.controls]
    control = max(controls, key=valid.__getitem__)
    return [
        Row(
            name,
            count,
            valid[name],
            {search: _cell(run.outputs, search, best[name], best[control]) for search in COLUMNS},
        )
        for name in dict.fromkeys([control, *best])
    ]


def _cell(outputs: Outputs, search: str, phases: Sequence[str], controls: Sequence[str]) -> Cell:
    """The test swaps a sentence's outputs for all seeds at once, since those are not independent."""
    texts, others = ([outputs.texts[phase][search] for phase in names] for names in (phases, controls))
    ours = list(map(outputs.statistics, texts))
    scores = list(map(outputs.score, ours))
    cell = Cell(fmean(scores), stdev(scores) if len(scores) > 1 else None)
    if phases == controls:
        return cell
    theirs = list(map(outputs.statistics, others))
    return cell._replace(
        gain=cell.mean - fmean(map(outputs.score, theirs)),
        p=p_value(outputs.scorer.metrics[outputs.metric], np.sum(ours, 0), np.sum(theirs, 0)),
        worse=fmean(int((gains < 0).sum()) for gains in map(outputs.gains, others, texts)),
    )


def as_csv(rows: Sequence[Row]) -> str:
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow(["branch", "seeds", "validation", "search", *Cell._fields])
    for row in rows:
        for search, cell in row.cells.items():
            values = ("" if value is None else round(value, 4) for value in cell)
            writer.writerow([row.name, row.seeds, round(row.valid, 4), search, *values])
    return file.getvalue()


def as_latex(rows: Sequence[Row]) -> str:
    """It needs no package."""
    heading = " & ".join(["Branch", *(title[0].upper() + title[1:] for title in COLUMNS.values())])
    body = [" & ".join([row.name.replace("_", r"\_"), *map(_latex_cell, row.cells.values())]) for row in rows]
    lines = [
        f"% Means and standard deviations over {rows[0].seeds} seeds. An arrow marks p < {NOISE} against {rows[0].name}.",
        r"\begin{tabular}{l" + "r" * len(COLUMNS) + "}",
        rf"{heading} \\ \hline",
        *(rf"{line} \\" for line in body),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell) -> str:
    text = f"{cell.mean:.2f}" if cell.deviation is None else rf"{cell.mean:.2f} \pm {cell.deviation:.2f}"
    if cell.gain and cell.p is not None and cell.p < NOISE:
        text += r" \uparrow" if cell.gain > 0 else r" \downarrow"
    return f"${text}$"
