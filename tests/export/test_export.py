import operator

import pytest
import torch
import transformers as hf
from support import checkpoints, toy
from support.checkpoints import LINES, NAMES, languages

import bleuprint
from bleuprint import BleuprintError
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model


@pytest.mark.parametrize(
    ("form", "precision"), [("transformers", "float32"), ("ctranslate2", "float32"), ("ctranslate2", "int8")]
)
def test_the_printed_lines_load_a_model_that_translates_as_ours(form, precision, transformer_run, tmp_path):
    lines = [source for source, _ in toy.pairs(30, 9) if "%" not in source]
    (tmp_path / "sample").write_text("\n".join(lines))
    out = tmp_path / "it's {here}"
    exported = bleuprint.export_model(
        transformer_run, format=form, precision=precision, out=out, sample=tmp_path / "sample"
    )
    program = {}
    exec(exported.usage, program)
    ours = bleuprint.load(transformer_run).translate(lines, search="greedy")
    same = sum(map(operator.eq, ours, program["translate"](lines)))
    assert same == exported.converted
    if precision == "float32":
        assert same == len(lines)
    elif torch.cpu._is_vnni_supported():  # without it, CTranslate2's int8 can be far off, as export reports
        assert same >= 0.8 * len(lines)


def test_the_check_compares_with_translate_and_says_what_the_export_lacks(transformer_run, tmp_path, capsys):
    lines = ["hund sieht katze", "hund mag %s und fisch", "HUND JAGT VOGEL", "alt vogel mag fisch"]
    (tmp_path / "sample").write_text("\n".join(lines))
    exported = bleuprint.export_model(
        transformer_run, format="transformers", out=tmp_path / "out", sample=tmp_path / "sample"
    )
    program = {}
    exec(exported.usage, program)
    same = sum(
        map(operator.eq, bleuprint.load(transformer_run).translate(lines), program["translate"](lines))
    )
    assert exported.same == same <= 2
    assert "lacks the model's search (sqd)" in capsys.readouterr().err


@pytest.mark.parametrize("name", NAMES)
def test_every_family_converts_to_ctranslate2_with_its_prefix_and_forced_tokens(name, tmp_path):
    folder = checkpoints.write(name, tmp_path / "model")
    exported = bleuprint.export_model(folder, format="ctranslate2", out=tmp_path / "out", **languages(name))
    program, ours = {}, load_generator(folder, **languages(name))
    # A random model runs on to the limit, and CTranslate2 counts forced tokens towards that.
    limit = 5 + len(ours.checkpoint.network.tokens.forced)
    exec(exported.usage.replace("beam_size=beam_size", f"beam_size=1, max_decoding_length={limit}"), program)
    assert program["translate"](LINES) == Model(ours).translate(LINES, search="greedy", max_length=5)


def test_an_lstm_is_told_why_it_cannot_be_exported(lstm_run, tmp_path):
    with pytest.raises(BleuprintError, match="this is an LSTM"):
        bleuprint.export_model(lstm_run, format="ctranslate2", out=tmp_path / "out")


def test_a_tokenizer_larger_than_the_model_names_both_sizes_and_leaves_nothing(tmp_path):
    folder = checkpoints.write("t5", tmp_path / "model")
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    size = len(tokenizer)
    tokenizer.add_tokens(["neu", "neuer"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(
        BleuprintError, match=f"tokenizer has {size + 2} tokens, but the model {size} embeddings"
    ):
        bleuprint.export_model(folder, format="ctranslate2", out=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_marian_padding_row_that_is_not_zero_is_refused_and_leaves_nothing(tmp_path):
    folder = checkpoints.write("marian", tmp_path / "model")
    weights = torch.load(folder / "pytorch_model.bin")
    weights["model.shared.weight"][-1] = 0.1
    torch.save(weights, folder / "pytorch_model.bin")
    with pytest.raises(BleuprintError, match="padding embedding"):
        bleuprint.export_model(folder, format="ctranslate2", out=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
