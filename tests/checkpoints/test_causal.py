"""A causal language model is a model like the others."""

import json

import pytest
import torch
import transformers as hf
from support import checkpoints, toy
from support.checkpoints import LINES

import bleuprint
from bleuprint import BleuprintError
from bleuprint.translation.loading import load_generator

DE_EN = {"source_lang": "de", "target_lang": "en"}
ASKED = "Translate from German to English. Answer with the translation alone.\n\n"


@pytest.mark.filterwarnings("ignore:the cache of bloom")
@pytest.mark.parametrize("name", ["llama", "gpt2", "mistral", "gemma2", "phi", "bloom"])
def test_a_searchs_scores_are_transformers_of_the_completion_in_the_chat_template(name, tmp_path):
    folder = checkpoints.write_causal(tmp_path, name)
    ours, theirs = load_generator(folder, **DE_EN), hf.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer, tokens = hf.AutoTokenizer.from_pretrained(folder), ours.checkpoint.network.tokens
    outcomes = ours.engine.search(ours.encode(LINES), ours.search("sqd", alpha=0, max_length=7))
    for line, outcome in zip(LINES, outcomes, strict=True):
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": ASKED + line}], add_generation_prompt=True
        )["input_ids"]
        output = list(outcome.hypotheses[0].ended_by(tokens.end))
        logits = theirs(torch.tensor([prompt + output])).logits[0, len(prompt) - 1 : -1].detach()
        logits[:, list(tokens.banned)] = -torch.inf
        expected = logits.log_softmax(-1)[range(len(output)), output].sum()
        assert outcome.hypotheses[0].log_prob == pytest.approx(float(expected), abs=1e-3)


def test_the_length_limit_follows_the_source_alone_and_a_special_token_in_it_is_text(tmp_path):
    model = load_generator(checkpoints.write_causal(tmp_path), **DE_EN)
    plain, odd = model.encode(["hund sieht katze", "hund <|stop|> katze"])
    end = model.checkpoint.network.tokens.end
    assert plain.count(end) == odd.count(end) == 1
    assert model.checkpoint.network.start(model.collate([plain])).lengths.item() <= 5


def test_a_model_without_a_chat_template_continues_its_prompt(tmp_path):
    model = load_generator(checkpoints.write_causal(tmp_path, chat=False), prompt="{source} {braces} =")
    assert model.tokenizer.tokenizer.decode(model.encode(["hund"])[0]) == "hund {braces} ="
    assert model.checkpoint.network.tokens.end == model.tokenizer.tokenizer.eos_token_id


def test_it_learns_and_has_the_text_steps_the_memory_and_the_glossary(causal_run, corpus, tmp_path):
    assert bleuprint.evaluate(causal_run, test=corpus / "test", quiet=True)[0]["bleu"] > 60
    assert "{source}" in json.loads((causal_run.model / "bleuprint.json").read_text())["prompt"]
    model = bleuprint.load(causal_run)
    assert "{name}" in model.translate(["hund {name} sieht katze"])[0]
    assert "fish" in model.translate(["hund sieht katze"], glossary={"katze": "fish"})[0]
    (tmp_path / "memory.tsv").write_text("de\ten\nhund sieht katze und vogel\tdog likes cat and bird\n")
    exact, close = bleuprint.load(causal_run, memory=tmp_path / "memory.tsv").translations(
        ["hund sieht katze und vogel", "hund sieht katze und vogel rot"]
    )
    assert exact.text == "dog likes cat and bird" and close.hypotheses[0].terms["memory"] > 0


@pytest.mark.parametrize("goal", ["quality", "speed"])
def test_it_is_tuned(goal, causal_run, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 2)
    bleuprint.tune(
        causal_run,
        valid=corpus / "valid",
        train=corpus / "test",
        goal=goal,
        minutes=100,
        out=tmp_path,
        quiet=True,
    )
    assert (
        bleuprint.evaluate(tmp_path, test=corpus / "test", quiet=True, shortlist=40 * (goal == "speed"))[0][
            "bleu"
        ]
        > 60
    )


@pytest.mark.parametrize("format", ["transformers", "ctranslate2"])
def test_it_is_exported(format, causal_run, tmp_path):
    (tmp_path / "lines").write_text("\n".join(LINES[:2]))
    exported = bleuprint.export_model(
        causal_run, format=format, out=tmp_path / "out", sample=tmp_path / "lines", quiet=True
    )
    assert exported.converted == exported.compared == 2


def test_a_prompt_takes_the_place_of_a_task_prefix_and_is_saved(cli, tmp_path):
    start, data = checkpoints.write("t5", tmp_path / "start"), tmp_path / "data.tsv"
    data.write_text(
        "".join(f"{source}. {source}. {source}.\t{target}\n" for source, target in toy.pairs(30, 0))
    )
    cli(
        "train",
        "--from",
        start,
        "--train",
        data,
        "--prompt",
        "German: {source}",
        "--steps",
        2,
        "--out",
        tmp_path / "run",
    )
    model = load_generator(tmp_path / "run")
    assert model.encode(["katze"]) == [model.tokenizer.tokenizer.encode("German: katze")]
    assert "ROUGE-L" in (tmp_path / "run/report.html").read_text()
    assert (
        "'German: ' + line"
        in bleuprint.export_model(
            tmp_path / "run", format="transformers", out=tmp_path / "out", quiet=True
        ).usage
    )


def test_a_prompt_that_cannot_be_used_is_refused(lstm_run, transformer_run, corpus, tmp_path):
    folder = checkpoints.write_causal(tmp_path / "model")
    for model, prompt, message in [
        (folder, "translate", r"needs \{source\} once"),
        (folder, "To {target_lang}: {source}", "needs --target-lang"),
        (lstm_run, "say {source}", "trained from nothing"),
        (transformer_run, "say {source}", "trained from nothing"),
    ]:
        with pytest.raises(BleuprintError, match=message):
            bleuprint.load(model, prompt=prompt)
    for option in ({"prompt": "say {source}"}, {"lora": 2}):
        with pytest.raises(BleuprintError, match="--from"):
            bleuprint.train(out=tmp_path / "run", **toy.options(corpus, 1), **option)
