"""Training from nothing to 33 BLEU, German to English, against Joey NMT."""

import json
import math
import re
import subprocess
import sys

import psutil
import sentencepiece
from engines import OURS
from turns import table

GOAL = 33
TOKENS_BETWEEN_VALIDATIONS = 500_000  # Joey's, with padding: about as many validations as our run has
TRIAL_VALIDATIONS = 2

_LAYERS = {"hidden_size": 256, "embeddings": {"embedding_dim": 256, "scale": True}}
_LSTM = _LAYERS | {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1, "dropout": 0.2}
_LSTM |= {"init_hidden": "bridge", "hidden_dropout": 0.2}
_TRANSFORMER = _LAYERS | {"type": "transformer", "num_layers": 2, "num_heads": 4, "ff_size": 512}
_TRANSFORMER |= {"dropout": 0.1, "layer_norm": "pre"}
JOEY_SETTINGS = {  # layers, a tied output layer, the rate, and a batch's tokens with padding
    "LSTM, Luong attention": (_LSTM | {"attention": "luong"}, False, 0.004, 2500),
    "LSTM, Bahdanau attention": (_LSTM | {"attention": "bahdanau"}, False, 0.004, 1200),
    "Transformer": (_TRANSFORMER, True, 0.003, 1200),
}


class Race:
    """A training command that can be paused. It is watched through the BLEU of its validations."""

    def __init__(self, name, command, pattern):
        self._child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._process, self._pattern = psutil.Process(self._child.pid), pattern
        self.name, self.seconds, self.bleu = name, 0, 0

    def run(self, validations=math.inf):
        """To the goal, or through so many validations."""
        self._process.resume()
        told = []
        while self.bleu < GOAL and validations:
            told.append(self._child.stdout.readline())
            if not told[-1]:
                sys.exit("".join(told[-20:]))
            if match := re.search(self._pattern, told[-1]):
                self.seconds, self.bleu = sum(self._process.cpu_times()[:4]), float(match[1])
                validations -= 1
                print(f"{self.name}, {self.seconds:.0f} s: {self.bleu}", file=sys.stderr, flush=True)
        self._process.suspend()
        return self

    def __del__(self):
        self._child.kill()


def scratch(options):
    if options.joey is None:
        print("This needs --joey.")
        return
    run = options.scratch / "run"
    data = ["--train", options.data / "train", "--valid", options.data / "valid", "--out", run]
    settings = ["--source-lang=de", "--target-lang=en", "--set=phases.1.validate_every=100", "--steps=2000"]
    ours = Race("ours", [*OURS, "train", *data, *settings], r"step \d+ .*BLEU ([\d.]+)").run()
    # Each setting sees the same number of tokens, and the leader then runs to the end.
    trials = []
    for number, (name, setting) in enumerate(JOEY_SETTINGS.items()):
        file = options.scratch / f"joey-{number}.yaml"
        config = joey_config(options, run / "model/subwords.model", *setting)
        file.write_text(json.dumps(config | {"model_dir": str(file.with_suffix(""))}))
        command = [options.joey, "-m", "joeynmt", "train", file, "--skip-test"]
        trials.append(
            Race(f"Joey NMT, {name}", command, r"Evaluation result.* bleu: +([\d.]+)").run(TRIAL_VALIDATIONS)
        )
    max(trials, key=lambda trial: trial.bleu).run()
    rows = (
        [race.name, f"{race.seconds:.0f}", race.bleu, f"{race.seconds / ours.seconds:.2f}"]
        for race in (ours, *trials)
    )
    table(["From nothing", "Seconds", "Validation BLEU then", "Time over ours"], *rows)


def joey_config(options, subwords, layers, tied, rate, batch):
    """A model of about our default's size, on the subwords that our run learnt."""
    pieces = sentencepiece.SentencePieceProcessor(str(subwords))
    vocabulary = options.scratch / "vocabulary.txt"
    vocabulary.write_text("".join(pieces.id_to_piece(number) + "\n" for number in range(2, len(pieces))))
    side = {"level": "bpe", "voc_file": str(vocabulary), "tokenizer_cfg": {"model_file": str(subwords)}}
    return {
        "name": "peer",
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
            "learning_rate_warmup": 250_000 // batch,
            "clip_grad_norm": 1.0,
            "label_smoothing": 0.1,
            "epochs": 100,
            "logging_freq": TOKENS_BETWEEN_VALIDATIONS // batch,
            "validation_freq": TOKENS_BETWEEN_VALIDATIONS // batch,
            "early_stopping_metric": "bleu",
        },
        "model": {"tied_embeddings": True, "tied_softmax": tied, "encoder": layers, "decoder": layers}
        | {"initializer": "xavier_uniform", "embed_initializer": "normal", "embed_init_weight": 256**-0.5},
    }
