"""Whole fine-tuning runs of this checkout in fewer minutes, against the baseline's in ten.

The runs are kept in `--keep`, and a finished one is not repeated. This checkout translates the test set with every run.
"""

import json
import os
import resource
import subprocess
import time
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import sacrebleu
from engines import EN_DE, MODEL, OURS
from turns import table

THIS = Path(__file__).resolve().parents[2] / "src"
SEEDS = (1, 2, 3)
BASELINE_MINUTES = 10
CLEAR_CHANGE = 10  # in chrF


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


def train(checkout, splits, seed, minutes, run):
    """The run's wall time, and its CPU time, which shows whether it had a core to itself."""

    def measure():
        started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        values = {
            "from": MODEL,
            "train": splits["train"],
            "valid": splits["valid"],
            "seed": seed,
            "minutes": minutes,
            "out": run,
        }
        command = [*OURS, "train", *EN_DE, *(f"--{name}={value}" for name, value in values.items())]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)
        busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return {"wall": time.monotonic() - started, "cpu": busy}

    return remembered(run.with_suffix(".time.json"), measure)


def tested(splits, run):
    """BLEU with the run's own search, and each sentence's chrF."""

    def measure():
        import bleuprint

        pairs = list(bleuprint.read(splits["test"], source_lang="en", target_lang="de"))
        references = [pair.targets[0] for pair in pairs]
        outputs = bleuprint.load(run).translate([pair.source for pair in pairs])
        chrf = [
            sacrebleu.sentence_chrf(output, [wanted]).score
            for output, wanted in zip(outputs, references, strict=True)
        ]
        return {"bleu": sacrebleu.corpus_bleu(outputs, [references]).score, "chrf": chrf, "outputs": outputs}

    return remembered(run.with_suffix(".test.json"), measure)


def race(options):
    if options.baseline is None or options.keep is None:
        print("This needs --baseline and --keep.")
        return
    options.keep.mkdir(parents=True, exist_ok=True)
    contenders, rows = {"baseline": (options.baseline, BASELINE_MINUTES), "this": (THIS, options.minutes)}, []
    for corpus, splits in corpora(options).items():
        chrf = {}
        for name, (checkout, minutes) in contenders.items():
            runs = [options.keep / f"{corpus}-{name}-{seed}" for seed in SEEDS]
            times = [
                train(checkout, splits, seed, minutes, run) for seed, run in zip(SEEDS, runs, strict=True)
            ]
            tests = [tested(splits, run) for run in runs]
            scores, chrf[name] = [test["bleu"] for test in tests], np.array([test["chrf"] for test in tests])
            gains = chrf[name] - chrf["baseline"]
            seconds = (f"{mean(spent[kind] for spent in times):.0f}" for kind in ("wall", "cpu"))
            changed = (f"{(sign * gains > CLEAR_CHANGE).sum(1).mean():.0f}" for sign in (1, -1))
            rows.append([corpus, name, *seconds, f"{mean(scores):.2f} ±{stdev(scores):.2f}", *changed])
    table(["Corpus", "Checkout", "Seconds", "CPU seconds", "Test BLEU", "Better by 10 chrF", "Worse"], *rows)
