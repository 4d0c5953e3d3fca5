"""The Python that the manuals of releases 1 and 2 print, on stored models.

Their `examples/` and release 2's guide for researchers are still today's, and run in `tests/test_examples.py`.
"""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers

import bleuprint
from bleuprint import hf


def test_correcting_a_memory(stored_by_release_2):
    bleuprint.learn("finished", [("Offen", "Open"), ("Offen", "Unlocked", "state")])
    bleuprint.export_memory("finished", "memory.tmx")
    bleuprint.learn("team.sqlite", "memory.tmx", source_lang="de", target_lang="en")
    for model in (bleuprint.load("finished"), bleuprint.load("finished/model", memory="team.sqlite")):
        assert model.translate(["Offen"], contexts=["state"]) == ["Unlocked"]


def test_pooling_the_counts_of_micro_batches():
    model, inputs, labels = torch.nn.Linear(4, 9), torch.randn(4, 6, 4), torch.randint(9, (4, 6))
    (whole,) = torch.autograd.grad(bleuprint.debleu_loss(model(inputs), labels), model.weight)
    parts = [SimpleNamespace(inputs=inputs[rows], labels=labels[rows]) for rows in (slice(1), slice(1, 4))]

    def counts(part):
        matches, slots = bleuprint.expected_matches(model(part.inputs), part.labels)
        return torch.stack([matches.sum(0), slots.sum(0)])

    weights = torch.tensor([0.1, 0.3, 0.3, 0.3])
    with torch.no_grad():
        matches, slots = sum(map(counts, parts))
    for part in parts:
        here = counts(part)[0]
        loss = -(weights * ((matches + here - here.detach()) / slots).log()).sum()
        loss.backward()
    torch.testing.assert_close(model.weight.grad, whole)


@pytest.fixture
def t5(stored):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("t5-model")
    sources, references = (Path(f"data/tuning.{side}").read_text().splitlines()[:12] for side in ("de", "en"))
    return model, transformers.AutoTokenizer.from_pretrained("t5-model"), sources, references


def test_tuning_and_saving_a_search_for_generate(t5):
    model, tokenizer, sources, references = t5
    search = hf.tune(model, tokenizer, sources, references, minutes=0.02, max_new_tokens=10)
    search.save("folder")
    inputs = tokenizer(sources[:2], padding=True, return_tensors="pt")
    tuned, loaded = (
        model.generate(**inputs, num_beams=5, max_new_tokens=10, custom_generate=each)
        for each in (search, hf.SQD.load("folder"))
    )
    assert loaded.equal(tuned)


def test_the_trainer_with_an_objective_and_a_search(t5):
    model, tokenizer, sources, references = t5
    data = [tokenizer(source, text_target=target) for source, target in zip(sources, references, strict=True)]
    arguments = transformers.Seq2SeqTrainingArguments(
        "trained", max_steps=1, use_cpu=True, save_strategy="no"
    )
    before = model.shared.weight.clone()
    trainer = hf.SequenceTrainer(
        model,
        arguments,
        train_dataset=data,
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer),
        objective="debleu",
        search="sqd",
    )
    trainer.train()
    assert not model.shared.weight.equal(before)
    assert trainer.predict(data[:2]).predictions.ndim == 2
