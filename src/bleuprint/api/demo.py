"""`bleuprint.demo`: the whole path, on the French translation of JupyterLab."""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bleuprint.api.data import read
from bleuprint.api.train import train
from bleuprint.checkpoints.hub_files import read_model
from bleuprint.console import Console
from bleuprint.data.survey import Survey
from bleuprint.data.tasks import TRANSLATION
from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import text_output
from bleuprint.formats.examples import Example
from bleuprint.hub import UnavailableError
from bleuprint.runs.folder import Run
from bleuprint.runs.scoring import scorer_for
from bleuprint.translation.loading import load, load_generator

_STARTING_MODEL = "google-t5/t5-small"
_HELD_OUT = 100  # sources for validation, and as many for the test
_LONGEST_HELD_OUT = 20  # words
_MINUTES = 2.5
_SEARCHES = ("greedy", "beam", "sqd")


def demo(out: str | os.PathLike[str] = "runs/demo") -> Run:
    """Train English to French for a few minutes, print held-out scores, and translate a few lines. `out` is the run folder."""
    console, run = Console(), Run(Path(out))
    splits = _splits()
    data = run.folder.with_name(run.folder.name + "-data")
    for name, examples in splits.items():
        lines = (json.dumps({"source": source, "targets": targets}) + "\n" for source, targets in examples)
        path, text = data / f"{name}.jsonl", "".join(lines)
        if path.exists() and path.read_bytes() != text.encode() and not run.log:
            raise InputError(path, "is in the way of the demo's data; choose another --out")
        if not path.exists():
            with text_output(path) as file:
                file.write(text)
    console.info(f"The data is JupyterLab's French language pack (BSD licence), split into {data}.")
    console.info(f"Starting from {_STARTING_MODEL}: 240 MB from the Hugging Face Hub, unless it is cached.")
    options: dict[str, Any] = {"source_lang": "en", "target_lang": "fr", "minutes": _MINUTES, "out": out}
    options |= {"train": data / "train.jsonl", "valid": data / "valid.jsonl", "with_memory": True}
    try:
        read_model(_STARTING_MODEL)
    except UnavailableError:
        console.warn(
            f"{_STARTING_MODEL} cannot be downloaded, so a small LSTM is trained from nothing instead"
        )
        train("lstm", settings={"tuning.minutes": 0, "phases.1.batch_tokens": 600}, **options)
    else:
        train(
            start_from=_STARTING_MODEL,
            settings={"tuning.minutes": 0, "phases.1.batch_tokens": 400},
            **options,
        )
    _print_scores(run, splits["test"], console)
    shown = splits["test"][:4]
    for example, text in zip(shown, load(run).translate([example.source for example in shown]), strict=True):
        print(f"\nEnglish    {example.source}\nbleuprint  {text}\nHuman      {example.targets[0]}")
    console.info(f"\nTry your own: echo 'Close all open notebooks' | bleuprint translate {run.folder}")
    print(f"\nThe report is {run.report}", flush=True)
    return run


def _splits() -> dict[str, list[Example]]:
    package = find_spec("jupyterlab_language_pack_fr_FR")
    if package is None or package.origin is None:
        raise BleuprintError("the demo's data is missing: pip install jupyterlab-language-pack-fr-FR")
    catalogs = sorted(map(str, Path(package.origin).parent.rglob("*.mo")))
    examples = list(dict.fromkeys(read(catalogs)))
    # Half of the segments are a word or three, which hold no four-gram for BLEU to count.
    held = [
        example
        for example in Survey.of(examples, TRANSLATION).sample
        if 5 <= len(example.source.split()) <= _LONGEST_HELD_OUT
    ]
    keys = {TRANSLATION.key(example.source) for example in held[: 2 * _HELD_OUT]}
    rest = [example for example in examples if TRANSLATION.key(example.source) not in keys]
    return {"train": rest, "valid": held[:_HELD_OUT], "test": held[_HELD_OUT : 2 * _HELD_OUT]}


def _print_scores(run: Run, test: list[Example], console: Console) -> None:
    sources = [example.source for example in test]
    console.info("")
    print(f"BLEU / chrF on {len(test)} held-out segments (few enough that a point or two is noise)")
    print(f"{'phase':<16}" + "".join(f"{search:>14}" for search in _SEARCHES), flush=True)
    for name, folder in (*run.phases.items(), ("best + memory", run.folder)):
        generator = load_generator(folder)
        scorer = scorer_for(generator, test)
        outputs = (generator.generate(sources, search) for search in _SEARCHES)
        scores = [scorer.scores([output.text for output in found]) for found in outputs]
        print(
            f"{name:<16}" + "".join(f"{cell['bleu']:>7.1f} / {cell['chrf']:4.1f}" for cell in scores),
            flush=True,
        )
