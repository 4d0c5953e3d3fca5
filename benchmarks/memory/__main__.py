"""What a translation memory and a glossary give, how often they change the meaning, and what they cost.

python benchmarks/memory DATA WORK [PART]... [--locale FOLDER] [--baseline SRC] [--sentences N]

DATA holds `memories/` and `terms-en-de/`. WORK keeps the fine-tuned runs and every output, so the same command
goes on where it stopped; `time` and `scale` are always measured anew, in CPU seconds.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "speed"))

import costs
import meaning
import terms
from checkout import Checkout
from setting import Setting

PARTS = {
    "time": costs.time_ratio,  # first: these two fork, which a process that has run torch cannot
    "scale": costs.scale,
    "twins": meaning.differing_word,
    "negation": meaning.negation,
    "gains": meaning.gains,
    "changed-term": terms.changed_term,
    "terms": terms.terms,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
parser.add_argument(
    "--locale", type=Path, default="/usr/share/locale", help="twins are mined from its catalogs"
)
parser.add_argument("--baseline", type=Path, help="the `src` folder of another checkout, to compare with")
parser.add_argument("--split", choices=("valid", "test"), default="test", help="choose settings on `valid`")
parser.add_argument("--sentences", type=int, default=300, help="of each set")
parser.add_argument("--pairs", type=int, default=1_000_000, help="in the made-up memory")
parser.add_argument("--show", action="store_true", help="list the outputs that count as wrong or worse")
options = vars(parser.parse_args())
chosen, folders = options.pop("parts") or PARTS, {"This": Path(__file__).resolve().parents[2] / "src"}
if strange := set(chosen) - set(PARTS):
    parser.error(f"unknown part {min(strange)}")
if baseline := options.pop("baseline"):
    folders["Baseline"] = baseline
options["work"].mkdir(parents=True, exist_ok=True)
setting = Setting(
    checkouts={name: Checkout(folder, options["work"]) for name, folder in folders.items()}, **options
)
for name, part in PARTS.items():
    if name in chosen:
        print(f"\n{part.__doc__}\n", flush=True)
        part(setting)
