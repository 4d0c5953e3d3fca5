"""A run folder's log and outputs, as the report reads them."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

from bleuprint.checkpoints.config import read_versioned
from bleuprint.errors import InputError
from bleuprint.files import text_output
from bleuprint.recipes.loading import load_recipe
from bleuprint.recipes.schema import PhaseRecipe
from bleuprint.report.pages import report
from bleuprint.report.results import Outputs, RunResults
from bleuprint.runs.folder import Run
from bleuprint.vision.decoding import thumbnail

_FORMAT = 1


def save_report(runs: list[Run], path: Path) -> None:
    page = report(list(map(results_of, runs)), thumbnail)
    with text_output(path) as file:
        file.write(page)


def save_outputs(run: Run, outputs: Outputs) -> None:
    with text_output(run.outputs) as file:
        json.dump({"format": _FORMAT, **asdict(outputs)}, file, ensure_ascii=False)


def results_of(run: Run) -> RunResults:
    if not run.recipe.is_file() or not run.log:
        raise InputError(run.folder, "this is not a run folder" if run.folder.exists() else "no such folder")
    phases = load_recipe(run.recipe, {}).phases
    return RunResults(
        name=str(run.folder),
        log=run.log,
        recipe=run.recipe.read_text(encoding="utf-8"),
        command=shlex.join(["bleuprint", "train", f"--out={run.folder}-again", "--", str(run.recipe)]),
        notes={phase.name: _note(phase) for phase in phases},
        trunks={phase.name: phase.branch_from for phase in phases if phase.branch_from},
        controls=[phase.name for phase in phases if phase.is_control],
        outputs=_outputs(run.outputs) if run.outputs.exists() else None,
    )


def _outputs(path: Path) -> Outputs:
    values = read_versioned(path, _FORMAT)
    try:
        return Outputs(**values)
    except TypeError:
        raise InputError(path, "this file is damaged") from None


def _note(phase: PhaseRecipe) -> str:
    debleu = phase.debleu
    parts = {
        f"DEBLEU, {debleu.feed} feed, mask {debleu.mask}" if debleu else "": debleu,
        "policy gradient": phase.policy_gradient,
        "minimum risk": phase.minimum_risk,
        "your own objective": phase.custom,
        "cross-entropy": phase.cross_entropy,
    }
    return " + ".join(words for words, part in parts.items() if part)
