"""Whole commands: starting up, scoring, and training from nothing to 33 BLEU."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
from engines import OURS, lines_of
from turns import in_turns, ratio, table

GOAL = 33
# Rates, and tokens with padding. 2,500 are about the 1,400 real tokens of our batches.
JOEY_SETTINGS = ((0.004, 2500), (0.002, 1200), (0.005, 1200))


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


class Race:
    """A training command that can be paused. It is watched through the BLEU of its validations."""

    def __init__(self, command, pattern):
        self._child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._process, self._pattern = psutil.Process(self._child.pid), pattern
        self.seconds = self.bleu = 0

    def run(self, seconds=float("inf")):
        """To the goal, or to the first validation after so many CPU seconds."""
        self._process.resume()
        told = []
        while self.bleu < GOAL and self.seconds < seconds:
            told.append(self._child.stdout.readline())
            if not told[-1]:
                sys.exit("".join(told[-20:]))
            if match := re.search(self._pattern, told[-1]):
                self.seconds, self.bleu = sum(self._process.cpu_times()[:4]), float(match[1])
                print(f"{self.seconds:.0f} s: {self.bleu}", file=sys.stderr, flush=True)
        self._process.suspend()
        return self

    def __del__(self):
        self._child.kill()


def scratch(options):
    if options.joey is None:
        print("This needs --joey.")
        return
    run, data = (
        options.scratch / "run",
        ["--train", options.data / "train", "--valid", options.data / "valid"],
    )
    settings = ["--source-lang=de", "--target-lang=en", "--set=phases.1.validate_every=100", "--steps=2000"]
    ours = Race([*OURS, "train", *data, *settings, "--out", run], r"step \d+ .*BLEU ([\d.]+)").run()
    # Each setting gets the same time, and the leader then runs to the end.
    trials = {}
    for rate, batch in JOEY_SETTINGS:
        config = options.scratch / f"joey-{rate}-{batch}.yaml"
        config.write_text(json.dumps(joey_config(options, run / "model/subwords.model", rate, batch)))
        command = [options.joey, "-m", "joeynmt", "train", config, "--skip-test"]
        trials[f"Joey NMT, rate {rate}, batch {batch}"] = Race(
            command, r"Evaluation result.* bleu: +([\d.]+)"
        ).run(ours.seconds)
    max(trials.values(), key=lambda trial: trial.bleu / trial.seconds).run()
    rows = (
        [name, f"{race.seconds:.0f}", race.bleu, f"{race.seconds / ours.seconds:.2f}"]
        for name, race in ({"ours": ours} | trials).items()
    )
    table(["From nothing", "Seconds", "Validation BLEU then", "Time over ours"], *rows)


def joey_config(options, subwords: Path, rate, batch):
    """An LSTM of our default's size and schedule, on the subwords that our run learnt."""
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(str(subwords))
    vocabulary = options.scratch / "vocabulary.txt"
    vocabulary.write_text("".join(pieces.id_to_piece(number) + "\n" for number in range(2, len(pieces))))
    side = {"level": "bpe", "voc_file": str(vocabulary), "tokenizer_cfg": {"model_file": str(subwords)}}
    both = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1, "hidden_size": 256, "dropout": 0.1}
    both |= {"embeddings": {"embedding_dim": 256, "scale": True}}
    decoder = both | {"attention": "luong", "init_hidden": "bridge", "hidden_dropout": 0.1}
    return {
        "name": "peer",
        "model_dir": str(options.scratch / f"joey-{rate}-{batch}"),
        "use_cuda": False,
        "data": {"train": str(options.data / "train"), "dev": str(options.data / "valid")}
        | {"src": side | {"lang": "de"}, "trg": side | {"lang": "en"}},
        "testing": {"batch_size": 64, "max_output_length": 40, "eval_metrics": ["bleu"]},
        "training": {
            "batch_size": batch,
            "batch_type": "token",
            "normalization": "tokens",
            "adam_betas": [0.9, 0.98],
            "learning_rate": rate,
            "scheduling": "warmupinversesquareroot",
            "learning_rate_warmup": 100,
            "clip_grad_norm": 1.0,
            "label_smoothing": 0.1,
            "epochs": 100,
            "logging_freq": 250_000 // batch,
            "validation_freq": 250_000 // batch,
            "early_stopping_metric": "bleu",
        },
        "model": {"tied_embeddings": True, "tied_softmax": True, "encoder": both, "decoder": decoder}
        | {"initializer": "xavier_uniform", "embed_initializer": "normal", "embed_init_weight": 256**-0.5},
    }
