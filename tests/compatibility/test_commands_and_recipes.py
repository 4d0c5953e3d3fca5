"""The commands, options, recipes and recipe keys that the manuals of releases 1 and 2 show."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import bleuprint

LANGUAGES = "--source-lang= --target-lang="
COLUMNS = "--source-column= --target-column= --encoding="
MEMORY = "--memory= --no-memory --glossary="
SEARCH = "--search= --beam-size= --batch-size= --max-length= --set= --precision= --device= --json"
SCORING = "--metrics= --tokenize= --lowercase --json"
# An option that takes a value ends in "=".
OPTIONS = {
    "": "--version",
    "demo": "--out=",
    "train": f"--train= --valid= --test= --out= --from= --minutes= --steps= --seed= --set= {LANGUAGES} {COLUMNS} --images= --device= "
    "--with-memory --metric= --prompt= --lora=",
    "translate": f"-o= --output= --n-best= --trace= --strict --prompt= --encoding= {SEARCH} {MEMORY} {LANGUAGES}",
    "caption": f"-o= --output= --n-best= --skip-bad {SEARCH}",
    "score": f"--ref= {SCORING} {LANGUAGES} {COLUMNS}",
    "evaluate": f"--test= --prompt= {SEARCH} {MEMORY} {SCORING} {LANGUAGES} {COLUMNS} --images=",
    "report": "-o= --output=",
    "tune": f"--valid= --train= --minutes= --out= --for= --metric= --memory= --prompt= {LANGUAGES} {COLUMNS} --images= --device=",
    "data": f"--valid= --test= --split= --set= {LANGUAGES} {COLUMNS} --images=",
    "export": f"--format= --out= --precision= --sample= {LANGUAGES}",
    "learn": f"--forget --export= {LANGUAGES} {COLUMNS}",
    "serve": f"--host= --port= --api-key= --memory= --glossary= --suggestions --data-dir= --device= --precision= {LANGUAGES}",
}

# Each built-in recipe, with the phases that `--set` and `run.phases` know by name.
RECIPES = {
    "lstm": ["cross-entropy", "debleu"],
    "transformer": ["cross-entropy", "debleu"],
    "fine-tune": ["cross-entropy", "debleu"],
    "captioner": ["cross-entropy", "control", "debleu", "policy-gradient", "minimum-risk"],
    "adapt-captioner": ["cross-entropy", "minimum-risk", "debleu"],
    "compare": ["control", "policy-gradient", "minimum-risk", "debleu-paper", "debleu"],
    "paper-coco": ["cross-entropy", "sampling-10", "sampling-25", "debleu-2-2", "debleu-4-2", "debleu-1-0"],
    "paper-de-en": ["cross-entropy", "debleu-2-2", "debleu-4-2", "debleu-1-0"],
    "paper-en-fr": ["cross-entropy", "debleu-2-2", "debleu-8-2", "debleu-1-0"],
}

DECODER = {
    "embedding": 256,
    "hidden": 256,
    "decoder_layers": 2,
    "attention": "dot",
    "input_feeding": False,
    "layer_norm": False,
    "unit_embeddings": False,
    "dropout": 0.3,
}
MODEL_DEFAULTS = {
    "lstm": DECODER | {"encoder_layers": 1, "lexical_shortcut": False},
    "captioner": DECODER | {"side": 168, "grid": 4},
    "transformer": {
        "width": 256,
        "heads": 4,
        "feed_forward": 512,
        "encoder_layers": 3,
        "decoder_layers": 3,
        "dropout": 0.2,
    },
}
DEFAULTS = """
seed = 1
metric = "bleu"
precision = "auto"
trackers = []
tokenizer = { kind = "sentencepiece" }
validation = { set_aside = 1000, most = 2000, search = "greedy", lowercase = false }
tuning = { minutes = 2 }

[cleaning]
lowercase = false
punctuation = "keep"
min_length = 1
max_length = 200
drop_duplicates = false
drop_copies = false
skip_bad_photos = false

[phase]
share = 1
batch_tokens = 1500
accumulate = 1
learning_rate = 0.001
warmup_steps = 0
cooldown = 0
decay = 1
min_learning_rate = 0
weight_decay = 0
clip = 5
vocabulary = "all"
average = 0.995
validate_every = 500
patience = 5
cross_entropy = { weight = 1, label_smoothing = 0.1, scheduled_sampling = 0 }
policy_gradient = { weight = 1, samples = 5, reward = "bleu", baseline = "mean" }
minimum_risk = { weight = 1, candidates = 5, search = "beam", reward = "bleu", sharpness = 1 }

[phase.debleu]
weight = 1
feed = "reference"
mask = "1:0"
order_weights = [0.1, 0.3, 0.3, 0.3]
overhang = true
references = "all"
temperature = 1
"""
# The keys that have no default, and the choices that are not the default.
OTHER_VALUES = {
    "minutes": [2.5],
    "steps": [10],
    "start_from": ["lstm-model"],
    "metric": ["chrf", "rouge_l", "cider"],
    "precision": ["float32", "bfloat16"],
    "data.encoding": ["cp1252"],
    "data.valid": [["data/valid"]],
    "data.test": [["data/valid"]],
    "data.images": ["data"],
    "data.source_lang": ["de"],
    "data.target_lang": ["en"],
    "data.source_column": ["German"],
    "data.target_column": ["English"],
    "tokenizer.kind": ["words"],
    "tokenizer.size": [800],
    "validation.tokenize": ["none", "13a", "intl", "char", "zh", "ja-mecab", "coco"],
    "validation.search": ["beam"],
    "cleaning.punctuation": ["remove", "split"],
    "cleaning.max_ratio": [2.5],
    "model.attention": ["additive", "none"],
    "phases.2.branch_from": ["cross-entropy"],
    "phases.2.dropout": [0.1],
    "phases.2.warmup_share": [0.1],
    "phases.2.vocabulary": ["used"],
    "phases.2.expected_chrf.feed": ["reference", "greedy"],
    "phases.2.expected_cider.feed": ["reference", "greedy"],
    "phases.2.debleu.feed": ["soft", "gumbel", "greedy"],
    "phases.2.debleu.mask": ["2:2"],
    "phases.2.debleu.references": ["one"],
    "phases.2.debleu.top_k": [8],
    "phases.2.policy_gradient.reward": ["chrf", "rouge_l", "cider"],
    "phases.2.policy_gradient.baseline": ["greedy"],
    "phases.2.minimum_risk.reward": ["chrf", "rouge_l", "cider"],
    "phases.2.minimum_risk.search": ["sample"],
}


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command, cli):
    listed = re.findall(r"(?m)^  (-[\w-]+(?:, -[\w-]+)*)( \S)?", cli(*command.split(), "--help").out)
    found = {name + "=" * bool(value) for names, value in listed for name in names.split(", ")}
    assert set(OPTIONS[command].split()) - found == set()


def test_the_fields_of_json_output(cli, stored):
    def first(*arguments):
        return json.loads(cli(*arguments).out.splitlines()[0])

    translation = first("translate", "lstm-model", "data/test.de", "--json")
    caption = first("caption", "captioner-model", "data/photos/00000.png", "--json")
    for output, source in ((translation, "source"), (caption, "image")):
        assert output.keys() >= {"text", source, "flags", "recovered", "hypotheses"}
        assert output["hypotheses"][0].keys() >= {"text", "score", "log_prob", "terms", "cut"}
    assert translation.keys() >= {"line", "findings", "match", "glossary"}
    assert first("data", "data/valid.de,data/valid.en").keys() == {"source", "targets"}
    _, scores = json.loads(
        cli("score", "data/valid.en", "data/valid.de", "--ref", "data/valid.en", "--json").out
    )
    assert scores.keys() >= {
        "file",
        "length_ratio",
        "bleu",
        "bleu_signature",
        "bleu_interval",
        "bleu_p",
        "chrf",
    }


def refusal(recipe, settings, **options):
    """A recipe is checked before its data is read, so one without faults is refused for the missing file."""
    with pytest.raises(bleuprint.BleuprintError) as raised:
        bleuprint.train(recipe, train="missing.tsv", settings=settings, out="run", quiet=True, **options)
    return str(raised.value)


@pytest.mark.parametrize("recipe", RECIPES)
def test_built_in_recipes_keep_their_phases(recipe, stored):
    start = {"start_from": "lstm-model"} if recipe == "compare" else {}
    settings = {f"phases.{phase}.patience": 2 for phase in RECIPES[recipe]}
    assert refusal(recipe, settings | start).startswith("missing.tsv")
    assert "unknown" in refusal(recipe, {"phases.no-such.patience": 2} | start)


@pytest.mark.parametrize("key", OTHER_VALUES)
def test_recipe_values(key, stored):
    for value in OTHER_VALUES[key]:
        assert refusal("lstm", {key: value}).startswith("missing.tsv")
    assert not refusal("lstm", {f"{key}x": OTHER_VALUES[key][0]}).startswith("missing.tsv")


def test_the_table_for_a_custom_objective(stored):
    settings = {"phases.1.custom": {"weight": 0.5}}
    assert refusal("lstm", settings, objective=bleuprint.debleu_loss).startswith("missing.tsv")


def only(keys, values):
    """The part of the nested `values` that `keys` has too."""
    return {key: only(keys[key], values[key]) if isinstance(keys[key], dict) else values[key] for key in keys}


@pytest.mark.parametrize("kind", MODEL_DEFAULTS)
def test_recipe_defaults(kind, stored):
    encoder = 'encoder = "encoder"' if kind == "captioner" else ""
    tables = "\n".join(
        f"{name} = {{}}" for name in ("cross_entropy", "debleu", "policy_gradient", "minimum_risk")
    )
    Path("bare.toml").write_text(
        f'format = 1\n[model]\nkind = "{kind}"\n{encoder}\n[[phases]]\nname = "only"\n{tables}'
    )
    Path("pairs.tsv").write_text("de\ten\nhund\tdog\nkatze\tcat\n")
    data = "data/photos" if kind == "captioner" else "pairs.tsv"
    run = bleuprint.train("bare.toml", train=data, valid=data, steps=1, out="run", quiet=True)
    in_force = tomllib.loads(run.recipe.read_text())
    expected = tomllib.loads(DEFAULTS) | {"model": MODEL_DEFAULTS[kind]}
    assert only(expected, in_force | {"phase": in_force["phases"][0]}) == expected
