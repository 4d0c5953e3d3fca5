"""What a translation memory and a glossary give, and what they cost.

python benchmarks/memory DATA WORK [PART]... [--sentences N]

DATA holds `memories/`, `multi30k/` and `terms-en-de/`. WORK keeps the fine-tuned runs and every output, so the
same command goes on where it stopped; `time` and `scale` are always measured anew. Times are CPU seconds.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "speed"))

import costs
import gains
import terms
from setting import Setting

PARTS = {
    "time": costs.time_ratio,  # first: these two fork, which a process that has run torch cannot
    "scale": costs.scale,
    "stored": gains.stored,
    "gains": gains.gains,
    "terms": terms.terms,
    "bias": terms.bias,
    "searches": terms.searches,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
parser.add_argument("--sentences", type=int, default=1000, help="of each test set; slow parts take a share")
parser.add_argument("--pairs", type=int, default=1_000_000, help="in the made-up memory")
arguments = parser.parse_args()
if strange := set(arguments.parts) - set(PARTS):
    parser.error(f"unknown part {min(strange)}")
arguments.work.mkdir(parents=True, exist_ok=True)
for name, part in PARTS.items():
    if name in (arguments.parts or PARTS):
        print(f"\n{part.__doc__}\n", flush=True)
        part(Setting(arguments.data, arguments.work, arguments.sentences, arguments.pairs))
