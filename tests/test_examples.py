import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import sacrebleu
import tokenizers
import torch
import transformers
from safetensors.torch import load_file
from support import checkpoints, networks, toy
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import WhitespaceSplit
from tokenizers.processors import TemplateProcessing


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))
        return capsys.readouterr().out.splitlines()

    return run


def test_the_loss_in_a_loop_learns(example):
    first, last = (float(line.split()[-1]) for line in example("loss_in_a_loop.py"))
    assert first < 90 < last


def test_the_search_prints_the_models_translation(example, transformer_run):
    (source, target), *_ = (pair for pair in toy.pairs(9, 0) if "%" not in pair[0])
    assert example("search.py", transformer_run.model, source) == [
        f"SQD(): {target}",
        f"SQD(alpha=0.3, repeat_weight=0.5): {target}",
    ]


def write_memorizer(folder, pairs):
    """A model that has learnt these pairs by heart."""
    words = ["<pad>", "</s>", "<unk>", *sorted(set(" ".join([*pairs, *pairs.values()]).split()))]
    splitter = tokenizers.Tokenizer(WordLevel({word: place for place, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = WhitespaceSplit()
    splitter.post_processor = TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )
    model = networks.transformers_model("t5", spread=0, vocab_size=len(words))
    batch = tokenizer(list(pairs), text_target=list(pairs.values()), padding=True, return_tensors="pt")
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.config.dropout_rate = 0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_the_trainer_lowers_the_loss_and_scores_its_search(example, tmp_path):
    sources = ["A dog runs across the field.", "The old man reads a book."]
    references = ["Ein Hund rennt über das Feld.", "Der alte Mann liest ein Buch."]
    outputs = ["Ein Hund rennt über das Feld.", "Der alte Mann liest das Buch."]
    pairs = {f"translate English to German: {s}": output for s, output in zip(sources, outputs, strict=True)}
    lines = example("trainer.py", write_memorizer(tmp_path, pairs))
    (before, _), (after, bleu) = (
        map(float, re.findall(r"\d+\.\d+", line)) for line in lines if "BLEU" in line
    )
    assert after < before
    assert bleu == pytest.approx(sacrebleu.corpus_bleu(outputs, [references]).score, abs=0.05)


def test_an_objective_of_ones_own_trains_the_second_phase(example, tmp_path):
    data, run = tmp_path / "data.tsv", tmp_path / "run"
    data.write_text("".join(f"{source}\t{target}\n" for source, target in toy.pairs(40, 0)))
    lines = example("own_objective.py", data, run, 2)
    assert [line.split(":")[0] for line in lines] == ["cross-entropy", "custom"]
    first, second = (load_file(path) for path in sorted(run.glob("phases/*/model.safetensors")))
    assert any(not first[name].equal(second[name]) for name in first)


def test_a_search_of_ones_own_gives_outputs_that_start_differently(example, lstm_run):
    lines = example("own_search.py", lstm_run.folder, "hund sieht katze")
    assert lines[0] == "dog sees cat"
    assert len({line.split()[0] for line in lines}) == 3


def test_a_term_of_ones_own_changes_the_winner(example, lstm_run):
    usual, short = example("own_term.py", lstm_run.folder, "alt hund sieht klein katze", 21)
    assert usual == "old dog sees small cat" and len(short) <= 21


def test_a_guide_of_ones_own_is_obeyed(example, lstm_run):
    assert example("own_guide.py", lstm_run.folder, "hund sieht katze", "old bird")[0].startswith("old bird")


def test_a_model_in_an_ensemble_with_itself_gives_its_own_output_and_score(example, lstm_run):
    lines = example("ensemble.py", "hund sieht katze", lstm_run.folder, lstm_run.folder)
    assert lines[0].endswith(" dog sees cat")
    assert [float(line.split()[0]) for line in lines[1:]] == pytest.approx(
        [float(lines[0].split()[0])] * 2, abs=2e-3
    )


def test_the_researchers_guide_runs_as_printed(tmp_path, monkeypatch):
    """A folder of the same name takes the place of the model on the Hub."""
    guide = (Path(__file__).parents[1] / "docs/guide-researchers.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    checkpoints.write_causal(tmp_path / "HuggingFaceTB/SmolLM2-135M-Instruct")
    Path("guide.py").write_text("".join(re.findall(r"(?s)```python\n(.*?)```", guide)))
    made = SimpleNamespace(**runpy.run_path("guide.py"))
    assert made.trainer.state.global_step == 3
    assert torch.autograd.grad(made.loss, made.logits)[0].any()
    prompt = made.inputs["input_ids"]
    assert made.outputs[:, : prompt.shape[1]].equal(prompt)
    assert prompt.shape[1] < made.outputs.shape[1] <= prompt.shape[1] + 20
    assert list(made.run.phases) == ["start", "cross-entropy", "custom"]
    assert made.log_probs[0] < 0
