import json
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import checkpoints
from support.scripted import certain, scripted
from transformers import AutoModelForSeq2SeqLM

import bleuprint
from bleuprint import BleuprintError
from bleuprint.checkpoints.mapped import mapped_model
from bleuprint.memory.pair import StoredPair
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store
from bleuprint.translation.lazy import LazyTranslator
from bleuprint.translation.loading import load_translator
from bleuprint.translation.request import Segment

PAIRS = {
    "Open the file": "Ouvrir le fichier",
    "Wait 5 days": "Attendre 6 jours",
    "Found %d files": "Fichiers trouvés",
}


def with_safetensors(name, scratch):
    folder = checkpoints.write(name, scratch / name)
    AutoModelForSeq2SeqLM.from_pretrained(folder).save_pretrained(folder)
    return folder


def imported_by(*arguments):
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from bleuprint.cli.main import main; main()"
    return subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)], text=True).split()


@pytest.mark.parametrize(
    ("texts", "loads"),
    [
        (["Open the file", " ", "", "Wait 5 days", "  Open the file"], False),
        (["Open the file", "Close it"], True),
        (["Found %d files"], True),
    ],
)
def test_stored_texts_need_no_model_and_get_what_it_would_give(texts, loads):
    model, loaded = scripted(certain({"Close it": "Fermez"})), []
    memory = Memory([Store.of(StoredPair(*pair) for pair in PAIRS.items())], ("en", "fr"))
    lazy = LazyTranslator(lambda: loaded.append(True) or model, model.config, {}, memory)
    assert lazy.generate(list(map(Segment, texts))) == replace(model, memory=memory).generate(texts)
    assert bool(loaded) == loads


def test_a_catalog_that_the_memory_fills_imports_no_torch(tmp_path):
    (tmp_path / "en.json").write_text(json.dumps({"open": "Open the file"}))
    (tmp_path / "memory.jsonl").write_text(json.dumps({"en": "Open the file", "fr": "Ouvrir le fichier"}))
    files = (tmp_path / "en.json", "-o", tmp_path / "fr.json", "--memory", tmp_path / "memory.jsonl")
    assert "torch" not in imported_by("translate", "no-such-owner/model", *files)
    assert json.loads((tmp_path / "fr.json").read_text()) == {"open": "Ouvrir le fichier"}


def test_translating_imports_none_of_transformers_models(transformer_run, tmp_path):
    (tmp_path / "in.txt").write_text("hund sieht katze\n")
    modules = imported_by(
        "translate", transformer_run.folder, tmp_path / "in.txt", "-o", tmp_path / "out.txt"
    )
    assert "transformers.modeling_utils" not in modules
    assert (tmp_path / "out.txt").read_text() == "dog sees cat\n"


@pytest.mark.parametrize("name", ["marian", "t5", "flan-t5", "mt5", "bart", "mbart", "m2m100"])
def test_weights_straight_from_their_file_are_those_that_transformers_loads(name, tmp_path):
    folder = with_safetensors(name, tmp_path)
    languages = ("en", "de") if name != "marian" else ("de", "en")
    assert (mapped_model(str(folder), None) is None) == (name == "m2m100")
    quick = load_translator(str(folder), languages)
    plain = bleuprint.load(folder, source_lang=languages[0], target_lang=languages[1])._generator
    torch.testing.assert_close(*(one.checkpoint.network.state_dict() for one in (quick, plain)))
    assert quick.checkpoint.network.output_bias.equal(plain.checkpoint.network.output_bias)
    assert (quick.config, quick.checkpoint.network.tokens) == (plain.config, plain.checkpoint.network.tokens)
    assert quick.generate(checkpoints.LINES) == plain.generate(checkpoints.LINES)


@pytest.mark.parametrize("damage", [lambda weight: None, lambda weight: weight[1:].clone()])
def test_a_missing_or_misshapen_weight_is_left_to_transformers_and_refused(damage, tmp_path):
    folder = with_safetensors("marian", tmp_path)
    weights = {name: weight.clone() for name, weight in load_file(folder / "model.safetensors").items()}
    name = "model.decoder.layers.0.fc1.weight"
    if (damaged := damage(weights.pop(name))) is not None:
        weights[name] = damaged
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(BleuprintError, match=r"weights are missing|cannot be loaded"):
        load_translator(str(folder), ("de", "en"))
