from pathlib import Path
from typing import Annotated

from typer import Option

import bleuprint


def demo(out: Annotated[Path, Option(metavar="RUN", help="The run folder.")] = Path("runs/demo")) -> None:
    """Train on real data, score each phase and search, and translate. Under five minutes."""
    bleuprint.demo(out)
