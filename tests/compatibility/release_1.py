"""What is asked of each stored model. Release 1's answers are in `tests/fixtures/format-1/outputs.json`.

Paths are relative to a copy of that folder.
"""

from pathlib import Path

import transformers
from compatibility.comparing import fields

import bleuprint
from bleuprint import hf

SEARCHES = {
    "default": {},
    "greedy": {"search": "greedy"},
    "beam": {"search": "beam", "beam_size": 4, "n_best": 3},
    "sqd": {"search": "sqd", "beam_size": 4, "n_best": 3},
    "sqd-with-predictors": {"search": "sqd", "alpha": 0.3, "beta": -0.5, "length_weight": 0.5},
    "sample": {"search": "sample", "seed": 3, "n_best": 2},
    "mbr": {"search": "mbr", "samples": 6},
    "constrained": {"search": "beam", "min_length": 5, "max_length": 12, "no_repeat_ngram": 2},
}
TRANSLATORS = ["lstm-model", "transformer-model", "t5-model", "finished"]

# The command that began `interrupted-tmx`.
TMX_COMMAND = [
    *("train", "lstm", "--train", "data/memory.tmx", "--steps", "200", "--out", "interrupted-tmx"),
    *("--set", "model.embedding=16", "--set", "model.hidden=16", "--set", "model.decoder_layers=1"),
    *("--set", "model.dropout=0.05", "--set", "precision=float32", "--set", "tuning.minutes=0"),
    *("--set", "phases.1.batch_tokens=200", "--set", "phases.1.learning_rate=0.03"),
    *("--set", "phases.1.warmup_steps=10", "--set", "phases.1.validate_every=40"),
    *("--set", "phases.debleu.batch_tokens=200"),
]


def sources():
    return Path("data/awkward.de").read_text(encoding="utf-8").splitlines()


def translations(name, search):
    return [fields(output) for output in bleuprint.load(name).translations(sources(), **SEARCHES[search])]


def captions(search, name="captioner-model"):
    photos = sorted(Path("data/photos").glob("*.png"))
    return [fields(output) for output in bleuprint.load(name).captions(photos, **SEARCHES[search])]


def generated(search):
    """The ids and scores that `generate` returns with a saved search."""
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("t5-model")
    lines = [line for line in Path("data/test.de").read_text().splitlines() if "%" not in line]
    inputs = transformers.AutoTokenizer.from_pretrained("t5-model")(lines, padding=True, return_tensors="pt")
    options = {
        "num_beams": 4,
        "num_return_sequences": 2,
        "max_new_tokens": 30,
        "return_dict_in_generate": True,
    }
    output = model.generate(**inputs, **options, custom_generate=hf.SQD.load(search))
    return {"sequences": output.sequences.tolist(), "scores": output.sequences_scores.tolist()}
