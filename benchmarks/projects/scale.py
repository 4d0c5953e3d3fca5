"""The time and memory of commands that need no model."""

import json
import os
import shutil
import subprocess
import sys
import time

from turns import table

_LANGUAGES = ["de", "es", "fi", "fr", "it", "nl", "pl", "pt", "sv", "tr"]


def scale(setting):
    """Made-up JSON files in ten languages, with nothing to do. Wall time of the whole command, the best of three"""
    rows = []
    for count in (1_000, 10_000):
        shutil.rmtree(folder := setting.work / "made-up", ignore_errors=True)
        folder.mkdir(parents=True)
        for language in ("en", *_LANGUAGES):
            words = (
                "Open the file {{name}} in window %d"
                if language == "en"
                else "Ava oma teksti {{name}} ruudussa %d"
            )
            (folder / f"{language}.json").write_text(
                json.dumps({f"key{n}": words % n for n in range(count)}, indent=2)
            )
        for command in (["update", "--model", "google-t5/t5-small"], ["check"]):
            seconds, megabytes = min(_run(*command, folder) for _ in range(3))
            rows.append((command[0], f"{count:,}", f"{seconds:.2f}", megabytes))
    table(("Command", "Entries a language", "Seconds", "Peak MB"), *rows)


def _run(*arguments):
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "bleuprint", *arguments], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments[0]} failed"
    return time.monotonic() - started, usage.ru_maxrss >> 10
