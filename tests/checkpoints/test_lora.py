import peft
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file
from support import checkpoints, toy
from support.checkpoints import LINES, languages

import bleuprint
from bleuprint.training import loop
from bleuprint.translation.loading import load_generator

PAIRS = [(line, toy.translated(line)) for line in LINES] * 3
SETTINGS = {
    "tuning.minutes": 0,
    "precision": "float32",
    "phases.1.warmup_steps": 0,
    "phases.1.learning_rate": 0.02,
    "phases.1.validate_every": 2,
}


def start_of(name, folder):
    return (
        checkpoints.write_causal(folder, name)
        if name in ("llama", "gpt2")
        else checkpoints.write(name, folder)
    )


def train(name, start, out, pairs=PAIRS):
    options = {"steps": 5, "lora": 2, "settings": SETTINGS, "quiet": True, **languages(name)}
    return bleuprint.train(train=pairs, valid=PAIRS[:2], start_from=start, out=out, **options)


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("name", ["llama", "gpt2", "t5", "flan-t5", "marian", "bart", "mbart50", "nllb"])
def test_the_adapter_on_its_base_in_peft_is_the_merged_model_in_transformers(name, tmp_path):
    run = train(
        name,
        start_of(name, tmp_path / "start"),
        tmp_path / "run",
        [*PAIRS, *[("hund", "Ωhund")] * (name == "t5")],
    )
    folder, is_causal = run.phases["cross-entropy"], name in ("llama", "gpt2")
    kind = hf.AutoModelForCausalLM if is_causal else hf.AutoModelForSeq2SeqLM
    base = kind.from_pretrained(peft.PeftConfig.from_pretrained(folder / "adapter").base_model_name_or_path)
    ids = torch.tensor([[5, 6, 7, 8]])
    inputs = {"input_ids": ids} | ({} if is_causal else {"decoder_input_ids": ids})
    before, merged = base(**inputs).logits, kind.from_pretrained(folder)(**inputs).logits
    torch.testing.assert_close(
        peft.PeftModel.from_pretrained(base, folder / "adapter")(**inputs).logits,
        merged,
        atol=1e-3,
        rtol=1e-3,
    )
    assert not merged.allclose(before, atol=1e-3)
    assert len(bleuprint.load(run).translate(LINES, max_length=3)) == len(LINES)


def test_a_search_during_training_sees_the_adapters(tmp_path):
    from bleuprint.checkpoints.lora import LoraCheckpoint

    model = load_generator(checkpoints.write("t5", tmp_path / "start"), **languages("t5"))
    adapted = LoraCheckpoint.of(model.checkpoint, 2, 0, "start")
    for name, weight in adapted.network.named_parameters():
        assert weight.requires_grad == ("lora_" in name)
        weight.data.add_(0.2 * ("lora_B" in name))
    source, search = model.collate(model.encode(LINES)), model.search("greedy", max_length=4)
    scores = [
        [outcome.hypotheses[0].score for outcome in search(network, source)]
        for network in (model.engine.packed, adapted.network)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


@pytest.mark.parametrize("name", ["llama", "t5"])
def test_it_resumes_bit_for_bit(name, tmp_path, monkeypatch):
    start, save = start_of(name, tmp_path / "start"), loop.save_state
    whole = train(name, start, tmp_path / "whole")

    def interrupting(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "save_state", interrupting)
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                train(name, start, tmp_path / "broken")
    resumed = train(name, start, tmp_path / "broken")
    for file in ("model.safetensors", "adapter/adapter_model.safetensors"):
        torch.testing.assert_close(
            *(load_file(run.phases["debleu"] / file) for run in (whole, resumed)), atol=0, rtol=0
        )


def test_an_lstm_is_refused(lstm_run, corpus, tmp_path):
    with pytest.raises(bleuprint.BleuprintError, match="--lora is for a pretrained Transformer"):
        bleuprint.train(start_from=lstm_run, out=tmp_path, lora=2, **toy.options(corpus, 1))
