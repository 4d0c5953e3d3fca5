"""Whole commands: starting up, and scoring."""

import os
import subprocess
import sys
import time

import polib
from engines import EN_DE, MODEL, OURS, lines_of
from race import THIS
from turns import in_turns, ratio, table

ENTRIES = 200


def timed(*command, environment=None):
    def run(_):
        started = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - started, None

    return run


def startup(options):
    lines, files = (
        lines_of(options, "train.en")[:2000],
        (options.scratch / "outputs", options.scratch / "references"),
    )
    files[0].write_text("".join(line.replace(" a ", " the ") + "\n" for line in lines))
    files[1].write_text("".join(line + "\n" for line in lines))
    runs = {
        "help": timed(*OURS, "--help"),
        "ours": timed(*OURS, "score", files[0], "--ref", files[1]),
        "peer": timed(sys.executable, "-m", "sacrebleu", files[1], "-i", files[0], "-m", "bleu", "chrf"),
    }
    seconds, _ = in_turns(runs, [None] * 6)
    rows = (
        ["--help", f"{sum(seconds['help']) / 6:.2f} s"],
        ["score, time over sacrebleu's", ratio(seconds["ours"], seconds["peer"])],
    )
    table(["Command", "Cost"], *rows, *first_answers(options))


def first_answers(options):
    """Whole commands, with the model's files in the system's cache."""
    sentence, memory, catalog = (options.scratch / name for name in ("one.en", "memory.sqlite", "de.po"))
    sentence.write_text(lines_of(options, "test.en")[0] + "\n")
    subprocess.run([*OURS, "learn", memory, options.data / "train", *EN_DE], check=True, capture_output=True)
    stored = polib.POFile()
    stored.extend(
        polib.POEntry(msgid=line) for line in dict.fromkeys(lines_of(options, "train.en")[:ENTRIES])
    )
    stored.save(catalog)
    runs = {"catalog": timed(*OURS, "translate", MODEL, catalog, *EN_DE, "--memory", memory)}
    for name, folder in {"this": THIS, "baseline": options.baseline}.items():
        if folder is not None:
            command = (*OURS, "translate", MODEL, sentence, *EN_DE)
            runs[name] = timed(
                *command, environment=os.environ | {"PYTHONPATH": str(folder), "HF_HUB_OFFLINE": "1"}
            )
    in_turns(runs, [None])
    seconds, _ = in_turns(runs, [None] * 4)
    yield [
        f"A catalog of {len(stored)} entries that the memory fills",
        f"{sum(seconds['catalog']) / 4:.2f} s",
    ]
    yield ["One sentence with t5-small", f"{sum(seconds['this']) / 4:.2f} s"]
    if options.baseline is not None:
        yield ["That over the baseline's time", ratio(seconds["this"], seconds["baseline"])]
