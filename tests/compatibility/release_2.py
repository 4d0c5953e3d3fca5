"""What is asked of each stored model. Release 2's answers are in `tests/fixtures/format-2/outputs.json`.

Paths are relative to a copy of that folder.
"""

from pathlib import Path

from compatibility.comparing import fields

import bleuprint

SEARCHES = {
    "default": {},
    "beam": {"search": "beam", "n_best": 2},
    "sqd-with-predictors": {"search": "sqd", "alpha": 0.3, "beta": -0.5, "length_weight": 0.5},
    "shortlist": {"shortlist": 5},
}
# The searches of each model.
TRANSLATORS = {
    "finished/model": ["default", "beam", "sqd-with-predictors"],
    "fast-model": ["default", "beam", "shortlist"],
    "language-model": ["default", "beam"],
    "lora/model": ["default", "beam"],
    "retuned-model": ["default", "beam", "sqd-with-predictors"],
}
PLAIN = ["hund sieht katze", "alt vogel mag klein fisch sofort", "rot fisch jagt hund und katze"]
MARKED_UP = [
    "hund jagt %s und katze",
    "{name} mag rot fisch",
    "<b>katze</b> sieht vogel",
    "  fisch mag hund  ",
]

# A source and its context, for the memory of `finished`.
LOOK_UPS = [
    ("vogel sieht fisch", None),
    ("vogel sieht fisch", "menu"),
    ("vogel sieht fisch", "title"),
    ("alt hund", None),
    ("alt hund", "button"),
    ("katze jagt 12 vogel", None),
    ("katze jagt 7 vogel", None),
    ("%d hund mag fisch", None),
    ("_Rot fisch", None),
    ("alt_hund mag klein_katze", None),
    ("alt_hund mag klein_katze sofort", None),
    ("Rot fisch", None),
    ("hund sieht klein vogel und katze", None),
    ("犬が猫を見る", None),
    ("犬が鳥を見る", None),
    ("fisch und fisch", None),
]

# The commands that began the interrupted runs.
COMMANDS = {
    "interrupted": [
        *("train", "lstm", "--train", "data/memory.tmx", "--valid", "data/valid", "--steps", "40"),
        *("--with-memory", "--out", "interrupted", "--set", "model.embedding=8", "--set", "model.hidden=8"),
        *("--set", "model.decoder_layers=1", "--set", "precision=float32", "--set", "tuning.minutes=0"),
        *("--set", "phases.1.batch_tokens=200", "--set", "phases.1.learning_rate=0.03"),
        *("--set", "phases.1.warmup_steps=5", "--set", "phases.1.validate_every=15"),
        *("--set", "phases.debleu.batch_tokens=200", "--set", "validation.most=12"),
    ],
    "lora": [
        *("train", "--from", "../format-1/t5-model", "--lora", "2", "--train", "data/train"),
        *("--valid", "data/valid", "--steps", "24", "--out", "lora", "--set", "precision=float32"),
        *("--set", "tuning.minutes=0", "--set", "validation.most=12", "--set", "phases.1.batch_tokens=200"),
        *("--set", "phases.2.batch_tokens=200", "--set", "phases.2.validate_every=2"),
    ],
}


def translations(model, search, lines):
    return [fields(output) for output in model.translations(lines, **SEARCHES[search])]


def captions(name):
    photos = sorted(Path("../format-1/data/photos").glob("*.png"))
    return [fields(output) for output in bleuprint.load(name).captions(photos, n_best=2)]


def matches(run):
    sources, contexts = zip(*LOOK_UPS, strict=True)
    return [
        {"text": output.text, "match": [output.match.kind, output.match.source, output.match.target]}
        for output in bleuprint.load(run).translations(sources, contexts=contexts)
    ]
