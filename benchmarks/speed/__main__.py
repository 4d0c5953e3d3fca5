"""bleuprint's speed beside its peers', as ratios within one run.

    python benchmarks/speed MULTI30K [PART...]

MULTI30K is a folder with train, valid and test in .en and .de. Times are CPU time on one thread, but in `cores`,
`race` and `startup` wall time. The last two and `baseline` compare this checkout with another, whose `src` folder is
given with `--baseline`; so does `loss`. `tradeoff` and `cores` need a model that is tuned for speed: see docs/performance.md.
"""

import argparse
import os
import tempfile
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

import checkouts
import commands
import queueing
import race
import searching
import tradeoff
import training

PARTS = {
    "prepare": tradeoff.prepare,
    "tradeoff": tradeoff.tradeoff,
    "cores": tradeoff.cores,
    "latency": searching.latency,
    "sqd": queueing.sqd,
    "scaling": searching.scaling,
    "loss": training.loss,
    "steps": training.steps,
    "finetune": training.finetune,
    "race": race.race,
    "startup": commands.startup,
    "baseline": checkouts.compare,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=20, help="of each training run that `baseline` times")
    parser.add_argument("--baseline", type=lambda name: Path(name).resolve(), metavar="PATH")
    parser.add_argument("--run", type=Path, help="a German-English run of the default LSTM")
    parser.add_argument("--minutes", type=float, default=7, help="of this checkout's runs in `race`")
    parser.add_argument("--fine-tuned", type=Path, help="an English-German run from t5-small")
    parser.add_argument(
        "--keep", type=Path, help="a folder for what `prepare` chooses, and for the runs of `race`"
    )
    options = parser.parse_args()
    if stray := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(stray)}")
    if options.baseline and not (options.baseline / "bleuprint/__init__.py").is_file():
        parser.error(f"{options.baseline} is not the src folder of a checkout")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for part in options.parts:
            print(f"\n## {part}\n", flush=True)
            PARTS[part](options)


main()
