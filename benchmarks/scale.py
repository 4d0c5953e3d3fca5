"""Time and peak memory on inputs of growing size, each in a process of its own.

    python benchmarks/scale.py prepare | tmx | translate MODEL

The inputs are made up here, in a temporary folder. Times are CPU time.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path


def sentences(count, seed=0):
    draw = random.Random(seed)
    words = ["".join(draw.choices("aeioubdgklmnprst", k=draw.randint(2, 8))) for _ in range(5000)]
    for _ in range(count):
        yield " ".join(draw.choices(words, k=draw.randint(4, 14)))


def measure(title, *arguments):
    command = [sys.executable, "-m", "bleuprint", *map(str, arguments)]
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        if status:
            sys.exit(errors.read().decode())
    print(f"{title}: {usage.ru_utime + usage.ru_stime:.0f} s, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def prepare(folder):
    """A run of one step: reading, learning the tokenizer, tokenizing, and opening the corpus."""
    for count in (300_000, 3_000_000):
        with (folder / "pairs.tsv").open("w") as file:
            file.writelines(f"{text}\t{text[::-1]}\n" for text in sentences(count))
        small = ["tokenizer.size=8000", "validation.set_aside=10", "tuning.minutes=0"]
        options = [f"--set={setting}" for setting in small]
        measure(
            f"{count:,} pairs",
            "train",
            "lstm",
            "--train",
            folder / "pairs.tsv",
            "--steps=1",
            "--out",
            folder / str(count),
            *options,
        )


def tmx(folder):
    texts = [" ".join(pair) for pair in zip(sentences(1000), sentences(1000, 1), strict=True)]
    variant = '<tuv xml:lang="{}" changedate="20200101T000000Z"><seg>{}</seg></tuv>'
    block = "".join(
        f"<tu>{variant.format('en', text)}{variant.format('fr', text[::-1])}</tu>\n" for text in texts
    )
    with (folder / "memory.tmx").open("w") as file:
        file.write('<tmx version="1.4"><header srclang="en"/><body>\n')
        file.writelines(block for _ in range(10**9 // len(block) + 1))
        file.write("</body></tmx>\n")
    measure("1 GB of TMX", "data", folder / "memory.tmx")


def translate(folder, model):
    for count in (10_000, 100_000):
        (folder / "lines").write_text("".join(f"{text[:20]}\n" for text in sentences(count)))
        measure(f"{count:,} lines", "translate", model, folder / "lines", "--search=greedy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"prepare": prepare, "tmx": tmx, "translate": translate}[sys.argv[1]](Path(scratch), *sys.argv[2:])
