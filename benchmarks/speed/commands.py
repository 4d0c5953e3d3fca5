"""Whole commands: starting up, scoring, and training from nothing to 33 BLEU."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
from searching import lines_of
from turns import in_turns, ratio, table

GOAL, PATIENCE = 33, 3  # the peer is stopped at this many times our time
OURS = [sys.executable, "-m", "bleuprint"]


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


def until_goal(command, pattern, most_seconds=float("inf")):
    """CPU seconds and BLEU at the first validation that reaches the goal, or at the last one."""
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    seconds, bleu, told = 0, None, []
    for line in child.stdout:
        told.append(line)
        if match := re.search(pattern, line):
            seconds, bleu = sum(psutil.Process(child.pid).cpu_times()[:4]), float(match[1])
            print(f"{seconds:.0f} s: {bleu}", file=sys.stderr, flush=True)
            if bleu >= GOAL or seconds > most_seconds:
                break
    child.kill()
    if bleu is None:
        sys.exit("".join(told[-20:]))
    return seconds, bleu


def scratch(options):
    if options.joey is None:
        print("This needs --joey.")
        return
    run, data = (
        options.scratch / "run",
        ["--train", options.data / "train", "--valid", options.data / "valid"],
    )
    settings = ["--source-lang=de", "--target-lang=en", "--set=phases.1.validate_every=100", "--steps=2000"]
    ours = until_goal([*OURS, "train", *data, *settings, "--out", run], r"step \d+ .*BLEU ([\d.]+)")
    config = options.scratch / "joey.yaml"
    config.write_text(json.dumps(joey_config(options, run / "model/subwords.model")))
    peer = until_goal(
        [options.joey, "-m", "joeynmt", "train", config, "--skip-test"],
        r"Evaluation result.* bleu: +([\d.]+)",
        PATIENCE * ours[0],
    )
    rows = (
        [name, f"{seconds:.0f}", bleu, f"{seconds / ours[0]:.2f}"]
        for name, (seconds, bleu) in (("ours", ours), ("Joey NMT", peer))
    )
    table(["From nothing", "Seconds", "Validation BLEU then", "Time over ours"], *rows)


def joey_config(options, subwords: Path):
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
        "model_dir": str(options.scratch / "joey"),
        "use_cuda": False,
        "data": {"train": str(options.data / "train"), "dev": str(options.data / "valid")}
        | {"src": side | {"lang": "de"}, "trg": side | {"lang": "en"}},
        "testing": {"batch_size": 64, "max_output_length": 40, "eval_metrics": ["bleu"]},
        "training": {
            "batch_size": 2500,  # with its padding, about the 1,400 real tokens of ours
            "batch_type": "token",
            "normalization": "tokens",
            "adam_betas": [0.9, 0.98],
            "learning_rate": 0.004,
            "scheduling": "warmupinversesquareroot",
            "learning_rate_warmup": 100,
            "clip_grad_norm": 1.0,
            "label_smoothing": 0.1,
            "epochs": 100,
            "logging_freq": 50,
            "validation_freq": 150,
            "early_stopping_metric": "bleu",
        },
        "model": {"tied_embeddings": True, "tied_softmax": True, "encoder": both, "decoder": decoder}
        | {"initializer": "xavier_uniform", "embed_initializer": "normal", "embed_init_weight": 256**-0.5},
    }
