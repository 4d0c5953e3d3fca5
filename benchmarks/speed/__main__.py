"""bleuprint's speed beside its peers', as ratios within one run.

    python benchmarks/speed MULTI30K [search latency sqd scaling loss steps finetune scratch startup]

MULTI30K is a folder with train, valid and test in .en and .de. Everything runs on one thread, and
times are CPU time. `scratch` needs `--joey`, the Python of an environment that has Joey NMT:

    python -m venv joey && joey/bin/pip install joeynmt==2.3.0 importlib_metadata sentencepiece==0.2.1
"""

import argparse
import os
import tempfile
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

import commands
import queueing
import searching
import training

PARTS = {
    "search": searching.throughput,
    "latency": searching.latency,
    "sqd": queueing.sqd,
    "scaling": searching.scaling,
    "loss": training.loss,
    "steps": training.steps,
    "finetune": training.finetune,
    "scratch": commands.scratch,
    "startup": commands.startup,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--joey", type=lambda name: Path(name).absolute())
    parser.add_argument("--run", help="a German-English run, whose searches `sqd` also times")
    options = parser.parse_args()
    if stray := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(stray)}")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for part in options.parts:
            print(f"\n## {part}\n", flush=True)
            PARTS[part](options)


main()
