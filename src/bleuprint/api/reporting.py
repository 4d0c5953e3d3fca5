"""`bleuprint.write_report`."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path

from bleuprint.api.arguments import Data, as_names
from bleuprint.api.recipe import PhaseRecipe
from bleuprint.api.recipe_files import load_recipe
from bleuprint.api.run_folder import Run
from bleuprint.data.photos import thumbnail
from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import check_output, text_output
from bleuprint.inference.card import read_versioned
from bleuprint.report.evidence import Evidence, Outputs
from bleuprint.report.pages import report

_FORMAT = 1


def write_report(runs: Data, out: str | os.PathLike[str] | None = None) -> Path:
    """Write one run's report, or a comparison of several, and return its path.

    Without `out`, that is the run's own `report.html`, or for several runs `report.html` here.
    """
    folders = [Run(Path(name)) for name in as_names(runs)]
    if not folders:
        raise BleuprintError("name at least one run")
    path = Path(out or (folders[0].report if len(folders) == 1 else "report.html"))
    check_output(path)
    page = report(list(map(evidence_of, folders)), thumbnail)
    with text_output(path) as file:
        file.write(page)
    return path


def save_outputs(run: Run, outputs: Outputs) -> None:
    with text_output(run.outputs) as file:
        json.dump({"format": _FORMAT, **asdict(outputs)}, file, ensure_ascii=False)


def evidence_of(run: Run) -> Evidence:
    if not run.recipe.is_file() or not run.log:
        raise InputError(run.folder, "this is not a run folder" if run.folder.exists() else "no such folder")
    phases = load_recipe(run.recipe, {}).phases
    return Evidence(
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
