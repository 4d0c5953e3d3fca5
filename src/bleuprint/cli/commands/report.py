from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bleuprint


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Several are compared with the first.")],
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE")] = None,
) -> None:
    """Write a run's report as one HTML file, and print its path."""
    print(bleuprint.write_report(runs, output))
