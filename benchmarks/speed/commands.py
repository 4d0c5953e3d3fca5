"""Whole commands: starting up, and scoring."""

import os
import subprocess
import sys

from engines import OURS, lines_of
from turns import in_turns, ratio, table


def timed(*command, environment=None):
    def run(_):
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        return usage.ru_utime + usage.ru_stime, None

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
    table(["Command", "Cost"], *rows)
