"""What the real checkpoints of each family expect, on small ones that are laid out as they are."""

import os
import resource
import shutil
import tomllib
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import transformers as hf
from sacremoses import MosesPunctNormalizer
from support import checkpoints
from support.checkpoints import LINES, languages

import bleuprint
from bleuprint import BleuprintError, InputError
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.loading import load_model
from bleuprint.models.families.base import FineTuning
from bleuprint.translation.loading import load_generator


@pytest.fixture
def checkpoint(tmp_path):
    def load(name, source_lang="de", target_lang="en", **changes):
        folder = checkpoints.write(name, tmp_path / name, **changes)
        return load_generator(folder, source_lang=source_lang, target_lang=target_lang).checkpoint

    return load


def test_mbart_50_opens_from_its_sentencepiece_model_alone(tmp_path):
    folder = checkpoints.write("mbart50", tmp_path / "model")
    (folder / "tokenizer.json").unlink()
    (folder / "pieces.model").rename(folder / "sentencepiece.bpe.model")
    tokenizer = load_generator(folder, **languages("mbart50")).checkpoint.tokenizer
    assert tokenizer.decode(tokenizer.encode_targets(LINES)[0]) == LINES[0]
    # transformers converts that file with protobuf, which it does not install.
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert any(requirement.startswith("protobuf") for requirement in project["dependencies"])


@pytest.mark.parametrize(
    ("name", "wanted", "code"),
    [
        ("nllb", "zh-CN", "zho_Hans"),
        ("nllb", "zh-TW", "zho_Hant"),
        ("nllb", "ar", "arb_Arab"),
        ("nllb", "fa", "pes_Arab"),
        ("nllb", "no", "nob_Latn"),
        ("marian-multilingual", "pt-BR", ">>pob<<"),
        ("marian-multilingual", "pt-PT", ">>por<<"),
        ("madlad", "en", "<2en>"),
        ("madlad", "zh-TW", "<2zh_Hant>"),
    ],
)
def test_a_language_tag_finds_the_checkpoints_code(name, wanted, code, checkpoint):
    loaded = checkpoint(name, target_lang=wanted)
    ids = loaded.network.tokens.forced or loaded.tokenizer.source_prefix
    assert "".join(map(loaded.tokenizer.piece, ids)).lstrip("▁") == code


def test_a_madlad_that_was_tuned_on_a_prefix_keeps_it(checkpoint):
    tasks = {"translation_de_to_en": {"prefix": "translate German to English: "}}
    assert checkpoint("madlad", task_specific_params=tasks).frame.before == "translate German to English: "


def test_nllb_reads_typographic_marks_as_moses_writes_them(checkpoint):
    tokenizer, text = checkpoint("nllb").tokenizer, "„hund“ – «katze» — vogel’s"
    (ids,) = tokenizer.encode_sources([text])
    assert tokenizer.unknown not in ids
    assert [ids] == tokenizer.encode_sources([MosesPunctNormalizer().normalize(text)])


@pytest.mark.parametrize(
    ("name", "settings"), [("mbart", (3e-5, 2500)), ("marian", (2e-5, 10)), ("t5", (5e-4, 10, 3e-3))]
)
def test_each_family_has_its_fine_tuning_rate(name, settings, checkpoint):
    assert checkpoint(name).fine_tuning == FineTuning(*settings)


def test_a_marian_model_trained_from_scratch_bears_a_higher_rate(transformer_run):
    assert load_generator(transformer_run).checkpoint.fine_tuning == FineTuning(5e-4, 10)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Two revisions of `someone/opus` in a cache. In `main`, `lm_head` differs from the embeddings."""
    repository = tmp_path / "models--someone--opus"
    for name in ("snapshots", "refs"):
        (repository / name).mkdir(parents=True)
    for revision, commit in (("main", "a" * 40), ("mended", "b" * 40)):
        (repository / "refs" / revision).write_text(commit)
        folder = checkpoints.write("marian", repository / "snapshots" / commit)
        if revision == "main":
            weights = torch.load(folder / "pytorch_model.bin")
            weights["lm_head.weight"] = torch.randn_like(weights["lm_head.weight"])
            torch.save(weights, folder / "pytorch_model.bin")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return "someone/opus"


def test_an_untied_upload_is_mended_and_a_revision_can_be_named(hub, tmp_path):
    with warnings.catch_warnings(action="error", category=UserWarning):
        broken, sound = bleuprint.load(hub), bleuprint.load(hub, revision="mended")
    broken.save(tmp_path / "saved")
    for model in (broken, bleuprint.load(tmp_path / "saved")):
        assert model.log_probs(LINES, LINES) == sound.log_probs(LINES, LINES)
    with pytest.raises(InputError, match="this is a folder"):
        bleuprint.load(tmp_path / "saved", revision="mended")


def test_a_model_of_ours_keeps_the_output_layer_that_it_was_trained_with(hub, tmp_path):
    folder = tmp_path / "models--someone--opus/snapshots" / ("a" * 40)
    ModelConfig().write(folder)
    stored = torch.load(folder / "pytorch_model.bin")["lm_head.weight"]
    assert load_generator(folder).checkpoint.network.output.equal(stored)


def test_no_kernels_are_fetched_from_the_hub(checkpoint, monkeypatch):
    asked = []
    monkeypatch.setattr(
        hf.PreTrainedModel, "set_use_kernels", lambda _, wanted, *__, **___: asked.append(wanted)
    )
    checkpoint("t5")
    assert asked == [False]


def test_weights_in_a_bin_file_start_no_download_of_a_converted_copy(hub, monkeypatch):
    threads = []
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.has_file", lambda *_, **__: False)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *_, **__: None)
    thread = hf.modeling_utils.Thread
    monkeypatch.setattr(hf.modeling_utils, "Thread", lambda **options: threads.append(1) or thread(**options))
    bleuprint.load(hub)
    assert not threads
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ
    hf.AutoModelForSeq2SeqLM.from_pretrained(hub)
    assert threads


def test_threads_can_encode_both_sides_at_once(checkpoint, monkeypatch):
    tokenizer = checkpoint("marian").tokenizer
    sides, texts = [tokenizer.encode_sources, tokenizer.encode_targets] * 4, ["cat sieht small katze"] * 500
    expected = [encode(texts) for encode in sides]
    with ThreadPoolExecutor(len(sides)) as pool:
        assert list(pool.map(lambda encode: encode(texts), sides)) == expected


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads Linux's list of mapped files")
@pytest.mark.parametrize("name", ["bart", "marian"])
def test_a_model_that_is_opened_for_training_maps_no_file(name, tmp_path):
    folder = str(checkpoints.write(name, tmp_path / "start"))
    loaded = load_model(folder, (None, None), "training")[0]
    assert folder not in Path("/proc/self/maps").read_text()
    assert loaded.network.output is loaded.model.lm_head.weight


DAMAGES = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["marian", "t5", "m2m100", "nllb", "from scratch"])
def test_a_damaged_file_is_named_unless_the_model_does_without_it(name, damage, tmp_path, transformer_run):
    whole, asked = tmp_path / "whole", languages(name)
    if name == "from scratch":
        shutil.copytree(transformer_run.model, whole)
    else:
        bleuprint.load(checkpoints.write(name, tmp_path / "start"), **asked).save(whole)
    expected = bleuprint.load(whole).translate(LINES[:2], search="greedy", max_length=4)
    for file in sorted(path.name for path in whole.iterdir() if path.name != "bleuprint.json"):
        folder = shutil.copytree(whole, tmp_path / file.replace(".", "-"))
        DAMAGES[damage](folder / file)
        try:
            outputs = bleuprint.load(folder).translate(LINES[:2], search="greedy", max_length=4)
        except BleuprintError as error:
            assert str(error).startswith(str(folder))
            assert file in str(error)
            assert "\n" not in str(error)
        else:
            assert outputs == expected, file


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_failed_write_names_its_file(file, checkpoint, tmp_path):
    loaded, folder = checkpoint("t5"), tmp_path / "saved"
    loaded.save(tmp_path / "whole")
    save = loaded.save_tokenizer if file == "tokenizer.json" else loaded.save
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "whole" / file).stat().st_size - 9, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as raised:
            save(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.filename == str(folder / file)
