"""`bleuprint.write_report`."""

import os
from pathlib import Path

from bleuprint.api.arguments import Data, as_names
from bleuprint.errors import BleuprintError
from bleuprint.files import check_output
from bleuprint.runs.folder import Run
from bleuprint.runs.results import results_of, save_report


def write_report(runs: Data, out: str | os.PathLike[str] | None = None) -> Path:
    """Write one run's report, or a comparison of several, and return its path.

    Args:
        runs: Run folders. The others are tested against the first.
        out: By default, the run's own `report.html`, or for several runs `report.html` in the current folder.
    """
    folders = [Run(Path(name)) for name in as_names(runs)]
    if not folders:
        raise BleuprintError("name at least one run")
    path = Path(out or (folders[0].report if len(folders) == 1 else "report.html"))
    check_output(path, [file for run in folders for file in run.files()])
    save_report(list(map(results_of, folders)), path)
    return path
