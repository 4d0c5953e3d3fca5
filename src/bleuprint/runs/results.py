"""A run folder's log and outputs, as the report reads them."""

import shlex
from dataclasses import asdict
from pathlib import Path

from bleuprint.errors import InputError
from bleuprint.files import reading, text_output
from bleuprint.recipes.comparison import planned
from bleuprint.recipes.loading import load_recipe
from bleuprint.recipes.schema import PhaseRecipe
from bleuprint.report import branches
from bleuprint.report.pages import report
from bleuprint.report.results import Outputs, RunResults
from bleuprint.runs.folder import Run
from bleuprint.stored import Format
from bleuprint.vision.decoding import thumbnail

_FORMAT = Format(lambda outputs: outputs | {"metric": "bleu"}, lambda outputs: outputs | {"confidence": None})


def save_report(runs: list[RunResults], path: Path) -> None:
    page = report(runs, thumbnail)
    with text_output(path) as file:
        file.write(page)


def save_tables(results: RunResults, run: Run) -> None:
    """A comparison's, for a spreadsheet and for a paper."""
    if rows := branches.rows_of(results):
        for name, text in (
            ("comparison.csv", branches.as_csv(rows)),
            ("comparison.tex", branches.as_latex(rows)),
        ):
            with text_output(run.folder / name) as file:
                file.write(text)


def save_outputs(run: Run, outputs: Outputs) -> None:
    _FORMAT.write(run.outputs, asdict(outputs))


def results_of(run: Run) -> RunResults:
    if not run.log:
        raise InputError(run.folder, "this is not a run folder" if run.folder.exists() else "no such folder")
    recipe, seeds = planned(load_recipe(run.recipe, {}))
    phases, options = recipe.phases, ["--with-memory"] if run.memory.exists() else []
    results = RunResults(
        name=str(run.folder),
        log=run.log,
        recipe=run.recipe.read_text(encoding="utf-8"),
        command=shlex.join(
            ["bleuprint", "train", f"--out={run.folder}-again", *options, "--", str(run.recipe)]
        ),
        notes={phase.name: _note(phase) for phase in phases},
        parents=recipe.parents,
        controls=[phase.name for phase in phases if phase.is_control],
        outputs=_outputs(run.outputs) if run.outputs.exists() else None,
        validation_search=recipe.validation.search,
        branches=seeds,
    )
    if results.outputs and list(results.outputs.texts) != list(results.best_scores):
        raise InputError(run.log_file, f"this file is cut short: it lacks phases that {run.outputs.name} has")
    return results


def _outputs(path: Path) -> Outputs:
    with reading(path):
        return Outputs(**_FORMAT.read(path))


def _note(phase: PhaseRecipe) -> str:
    """Its objectives, each with the settings that it changes: `debleu (feed greedy) + cross entropy`."""
    notes = []
    for name, table in sorted(phase.objectives.items(), key=lambda item: -item[1].weight):
        changed = table.model_dump(exclude_defaults=True, exclude={"weight"})
        settings = ", ".join(f"{key} {value}" for key, value in changed.items())
        notes.append(f"{name} ({settings})" if settings else name)
    return " + ".join(notes).replace("_", " ")
