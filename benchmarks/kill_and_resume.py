"""Kills a run ten times at random moments, and compares its weights with an unbroken run's.

python benchmarks/kill_and_resume.py [the options of `bleuprint train`, with --steps and without --out]
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KILLS = 10


def start(folder):
    """Returns once the run has loaded its libraries and claimed its folder."""
    lock = folder / "state" / "lock"
    lock.unlink(missing_ok=True)
    child = subprocess.Popen(
        [sys.executable, "-m", "bleuprint", "train", *sys.argv[1:], "--out", folder],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    while child.poll() is None and not lock.exists():
        time.sleep(0.01)
    return child


def weights(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("model.safetensors")}


def finish(folder):
    child, started = start(folder), time.monotonic()
    if child.wait():
        sys.exit(f"the run in {folder} failed")
    return time.monotonic() - started


with tempfile.TemporaryDirectory() as scratch:
    unbroken, broken = Path(scratch, "unbroken"), Path(scratch, "broken")
    seconds = finish(unbroken)
    for number in range(KILLS):
        child, way = (
            start(broken),
            (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)[number % 4],
        )
        time.sleep(random.uniform(0.2, 2.0) * seconds / KILLS)
        child.send_signal(way)
        status, log = child.wait(), broken / "log.jsonl"
        print(
            f"{way.name}: exit {status}, {len(log.read_text().splitlines()) if log.exists() else 0} events",
            flush=True,
        )
        if status == 0:
            sys.exit(f"the run finished after {number} kills; give it more steps")
    finish(broken)
    same = weights(unbroken) == weights(broken)
    print(f"{len(weights(broken))} models, {'the same' if same else 'DIFFERENT'} bit for bit")
    sys.exit(not same)
