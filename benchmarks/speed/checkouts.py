"""This checkout against another. Both are driven through the public interface, so any two can be compared."""

import os
import sys
import tempfile
from functools import cache, partial
from itertools import chain
from pathlib import Path

from commands import timed
from engines import MODEL, OURS, ROUNDS, lines_of
from turns import Contender, in_turns, ratio, table

SEARCHES = ("greedy", "beam", "sqd")
OBJECTIVES = {"cross-entropy": "cross_entropy = {}", "DEBLEU": 'debleu = { feed = "greedy" }'}
# Small, so that the code around the matrix products has a large share of the time.
SMALL_LSTM = {"model.embedding": 128, "model.hidden": 128, "model.decoder_layers": 1}
TRAINING_PAIRS, VALIDATION_PAIRS = 2000, 8
T5_SLOWER = 16  # it gets this many times fewer sentences


def worker(source_folder, scratch):
    """A function that translates or trains with the code in `source_folder`."""
    sys.path.insert(0, str(source_folder))
    import bleuprint

    assert Path(bleuprint.__file__).is_relative_to(source_folder), bleuprint.__file__
    load = cache(partial(bleuprint.load, source_lang="en", target_lang="de", device="cpu"))

    def translate(lines, model, search):
        return load(model).translate(lines, search=search)

    def train(steps, recipe, settings, start_from=None):
        run = bleuprint.train(
            recipe,
            out=tempfile.mkdtemp(dir=scratch),
            train=scratch / "train",
            valid=scratch / "valid",
            source_lang="en",
            target_lang="de",
            start_from=start_from,
            steps=steps,
            settings={"tuning.minutes": 0, **settings},
            device="cpu",
            quiet=True,
        )
        return str(run.model)

    tasks = {"translate": translate, "train": train}
    return lambda task, *arguments, **options: tasks[task](*arguments, **options)


def compare(options):
    if options.baseline is None:
        print("This needs --baseline.")
        return
    for split, count in (("train", TRAINING_PAIRS), ("valid", VALIDATION_PAIRS)):
        for name in (f"{split}.en", f"{split}.de"):
            (options.scratch / name).write_text("\n".join(lines_of(options, name)[:count]) + "\n")
    folders = {"this": Path(__file__).resolve().parents[2] / "src", "baseline": options.baseline}
    workers = {name: Contender(worker, folder, options.scratch) for name, folder in folders.items()}
    # The baseline writes the model: a later checkout opens an earlier one's, and not the other way round.
    quick = {"phases.1.learning_rate": 0.01, "phases.1.warmup_steps": 20, "phases.1.batch_tokens": 800}
    _, lstm = workers["baseline"]("train", 8 * options.steps, "lstm", SMALL_LSTM | quick)
    table(
        ["Work", "Baseline, seconds", "This checkout's time over the baseline's", "Same text"],
        *searching_rows(workers, lstm, options),
        *training_rows(workers, lstm, options),
        help_row(folders),
    )


def searching_rows(workers, lstm, options):
    sources = lines_of(options, "test.en")[: options.sentences]
    few = sources[: max(ROUNDS, len(sources) // T5_SLOWER)]
    for title, model, lines in (("t5-small", MODEL, few), ("Small LSTM", lstm, sources)):
        for search in SEARCHES:
            runs = {
                name: partial(run, "translate", model=model, search=search) for name, run in workers.items()
            }
            rounds = [lines[first::ROUNDS] for first in range(ROUNDS)]
            seconds, texts = warm_turns(runs, lines[:1], rounds)
            pairs = zip(chain(*texts["this"]), chain(*texts["baseline"]), strict=True)
            same = sum(new == old for new, old in pairs)
            yield row(f"{title}, {search}", seconds, f"{same:,} of {len(lines):,}")


def training_rows(workers, lstm, options):
    """Whole runs, so reading, validating, saving and the report count too."""
    for title, objective in OBJECTIVES.items():
        recipe = options.scratch / "recipe.toml"
        recipe.write_text(f'[[phases]]\nname = "timed"\nlearning_rate = 1e-4\n{objective}\n')
        runs = {
            name: partial(run, "train", recipe=recipe, settings={}, start_from=lstm)
            for name, run in workers.items()
        }
        seconds, _ = warm_turns(runs, 1, [options.steps] * ROUNDS)
        yield row(f"Small LSTM, runs of {options.steps} {title} steps", seconds)


def help_row(folders):
    runs = {
        name: timed(*OURS, "--help", environment=os.environ | {"PYTHONPATH": str(folder)})
        for name, folder in folders.items()
    }
    seconds, _ = warm_turns(runs, None, [None] * 20)
    return row("--help, 20 times", seconds)


def warm_turns(runs, first_input, rounds):
    """Imports, loading and packing the weights happen in a round that is not timed."""
    in_turns(runs, [first_input])
    return in_turns(runs, rounds)


def row(title, seconds, same=""):
    return [title, f"{sum(seconds['baseline']):.1f}", ratio(seconds["this"], seconds["baseline"]), same]
