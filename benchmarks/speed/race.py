"""Whole fine-tuning runs of this checkout in fewer minutes, against the baseline's in ten.

The runs are kept in `--keep`, and a finished one is not repeated. This checkout translates the test set with every run.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from engines import MODEL, OURS
from turns import table

THIS = Path(__file__).resolve().parents[2] / "src"
SEEDS = (1, 2, 3)
BASELINE_MINUTES = 10
LANGUAGES = ("--source-lang", "en", "--target-lang", "de")


def corpora(options):
    """By name, the path of each split."""
    office = options.data.parent / "memories/libreoffice-en-de"
    return {
        "Multi30k": {split: options.data / split for split in ("train", "valid", "test")},
        "LibreOffice": {split: office / f"{split}.jsonl" for split in ("train", "valid", "test")},
    }


def remembered(path, measure):
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def bleuprint(checkout, *arguments):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [*OURS, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def train(checkout, splits, seed, minutes, run):
    """The run's wall time, and its CPU time, which shows whether it had a core to itself."""

    def measure():
        started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        data = ("--train", splits["train"], "--valid", splits["valid"], *LANGUAGES)
        bleuprint(
            checkout, "train", "--from", MODEL, *data, "--seed", seed, "--minutes", minutes, "--out", run
        )
        busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return {"wall": time.monotonic() - started, "cpu": busy}

    return remembered(run.with_suffix(".time.json"), measure)


def race(options):
    if options.baseline is None or options.keep is None:
        print("This needs --baseline and --keep.")
        return
    options.keep.mkdir(parents=True, exist_ok=True)
    contenders = {"baseline": (options.baseline, BASELINE_MINUTES), "this": (THIS, options.minutes)}
    rows = []
    for corpus, splits in corpora(options).items():
        for name, (checkout, minutes) in contenders.items():
            runs = {seed: options.keep / f"{corpus}-{name}-{seed}" for seed in SEEDS}
            times = [train(checkout, splits, seed, minutes, run) for seed, run in runs.items()]
            print(corpus, name, times, file=sys.stderr)
            rows.append(
                [
                    corpus,
                    name,
                    *(f"{statistics.mean(t[kind] for t in times):.0f}" for kind in ("wall", "cpu")),
                ]
            )
    table(["Corpus", "Checkout", "Seconds", "CPU seconds"], *rows)
