"""`update` and `check` on real projects.

python benchmarks/projects APPS WORK [refill faults scale] [--show]

APPS has a folder for each project, with its English, French and German files. WORK gets the updated copies.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "speed"))

import faults
import refill
import scale

PARTS = {"scale": scale.scale, "faults": faults.planted_faults, "refill": refill.refill}


@dataclass(frozen=True)
class Setting:
    projects: list[Path]
    work: Path
    shows: bool

    def show(self, line):
        if self.shows:
            print(line)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("apps", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("parts", nargs="*", default=list(PARTS))
parser.add_argument("--show", action="store_true", help="list what was flagged, missed or changed")
options = parser.parse_args()
projects = [folder for folder in sorted(options.apps.iterdir()) if not any(folder.glob("*.srt"))]
for name in options.parts:
    print(f"\n{PARTS[name].__doc__}\n", flush=True)
    PARTS[name](Setting(projects, options.work, options.show))
