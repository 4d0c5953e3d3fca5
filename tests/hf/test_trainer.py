import copy
import os
import sys
from pathlib import Path

import pytest
import torch
import transformers as hf
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from support import checkpoints, toy
from support.checkpoints import LINES, NAMES, languages

import bleuprint
from bleuprint import BleuprintError
from bleuprint.hf import SQD, SequenceTrainer
from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.objectives import CrossEntropy, Debleu, Mixture, PolicyGradient, Step
from bleuprint.translation.loading import load_generator


def opened(name, tmp_path):
    """A checkpoint without dropout: as ours, and as a script of the user's would have it."""
    dropout = (
        {"dropout_rate": 0.0}
        if name.endswith(("t5", "madlad"))
        else {"dropout": 0.0, "attention_dropout": 0.0}
    )
    ours = load_generator(checkpoints.write(name, tmp_path / "start", **dropout), **languages(name))
    tokenizer = ours.checkpoint.tokenizer.tokenizer
    data = [tokenizer(ours.checkpoint.frame.around(line), text_target=line[::-1]) for line in LINES]
    return ours, copy.deepcopy(ours.checkpoint.model), tokenizer, data


def trainer_for(model, tokenizer, data, tmp_path, batch=4, steps=1, arguments=None, **options):
    arguments = hf.Seq2SeqTrainingArguments(
        tmp_path / "out",
        per_device_train_batch_size=batch,
        max_steps=steps,
        use_cpu=True,
        **{
            "gradient_accumulation_steps": 4 // batch,
            "optim": "sgd",
            "learning_rate": 1.0,
            "max_grad_norm": 0,
            "save_strategy": "no",
            "disable_tqdm": True,
        }
        | (arguments or {}),
    )
    collator = options.pop("data_collator", hf.DataCollatorForSeq2Seq(tokenizer))
    return SequenceTrainer(
        model,
        arguments,
        collator,
        train_dataset=data,
        eval_dataset=data,
        processing_class=tokenizer,
        **options,
    )


@pytest.mark.parametrize(("batch", "feed"), [(4, "soft"), (4, "greedy"), (1, "reference")])
@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("marian-multilingual", "madlad")])
def test_an_update_equals_that_of_train_on_the_whole_batch(name, batch, feed, tmp_path):
    ours, model, tokenizer, data = opened(name, tmp_path)
    # At temperature 1, a random FLAN-T5 that feeds itself is chaotic: rounding decides its gradient.
    objective, network = Debleu(feed=feed, temperature=8), ours.checkpoint.network
    if not name.startswith("marian"):
        network.output_bias[list(network.tokens.banned)] = getattr(
            model, "final_logits_bias", torch.zeros(1, 999)
        )[0, list(network.tokens.banned)]
    labels = pad(ours.checkpoint.tokenizer.encode_targets([line[::-1] for line in LINES]), IGNORE)
    loss = objective.loss(
        objective.sums(Step(network, Batch(Source.of_ids(ours.encode(LINES)), labels), str))
    )
    loss.backward()
    result = trainer_for(model, tokenizer, data, tmp_path, batch, objective=objective).train()
    assert result.training_loss == pytest.approx(loss.item(), abs=1e-4)
    for before, after in zip(ours.checkpoint.model.parameters(), model.parameters(), strict=True):
        if before.requires_grad:
            assert (before - after - before.grad).norm() <= 1e-3 * before.grad.norm() + 1e-5


def test_without_an_objective_it_is_the_trainer_that_it_replaces(tmp_path):
    _, model, tokenizer, data = opened("t5", tmp_path)
    losses = [
        trainer_for(copy.deepcopy(model), tokenizer, data, tmp_path, objective=objective)
        .train()
        .training_loss
        for objective in (None, CrossEntropy(label_smoothing=0))
    ]
    assert losses[0] == pytest.approx(losses[1], abs=1e-4)


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize(
    "objective",
    [
        "debleu",
        "policy_gradient",
        Debleu(feed="gumbel", mask="2:2"),
        Debleu(feed="greedy"),
        bleuprint.debleu_loss,
        PolicyGradient(reward=lambda texts, _: list(map(len, texts))),
    ],
)
def test_trains_only_the_adapters_of_a_lora_model(objective, checkpointing, tmp_path):
    _, model, tokenizer, data = opened("t5", tmp_path)
    model = get_peft_model(
        model, LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q", "v"], r=2, lora_dropout=0.1)
    )
    before = copy.deepcopy(model.state_dict())
    arguments = {"gradient_checkpointing": checkpointing, "bf16": True}
    trainer = trainer_for(
        model, tokenizer, data, tmp_path, 2, arguments=arguments, objective=objective, search="sqd"
    )
    trainer.train()
    changed = {name for name, weight in model.state_dict().items() if not weight.equal(before[name])}
    assert changed == {name for name in before if "lora_B" in name}
    assert len(trainer.predict(data, max_length=6).predictions) == 4


def test_evaluation_runs_the_search(transformer_run, tmp_path):
    model, tokenizer = (
        kind.from_pretrained(transformer_run.model) for kind in (hf.AutoModelForSeq2SeqLM, hf.AutoTokenizer)
    )
    pairs = [pair for pair in toy.pairs(12, 5) if "%" not in pair[0]]
    data = [tokenizer(source, text_target=target) for source, target in pairs]

    def predicted(search):
        ids = (
            trainer_for(model, tokenizer, data, tmp_path, objective="debleu", search=search)
            .predict(data)
            .predictions
        )
        return tokenizer.batch_decode(ids % len(tokenizer) * (ids >= 0), skip_special_tokens=True)

    assert predicted("sqd") == bleuprint.load(transformer_run).translate(
        [source for source, _ in pairs], search="sqd"
    )
    assert predicted(SQD(length_exponent=-8)) != predicted("sqd")


def first_loss(model, *arguments, **options):
    return trainer_for(copy.deepcopy(model), *arguments, **options).train().training_loss


@pytest.mark.parametrize("objective", ["cross_entropy", Mixture((1.0, CrossEntropy()))])
def test_label_smoothing_is_the_trainers(objective, tmp_path):
    _, *script = opened("t5", tmp_path)
    smoothing, collator = {"label_smoothing_factor": 0.4}, hf.DataCollatorForSeq2Seq(script[1], script[0])
    assert first_loss(*script, tmp_path, arguments=smoothing, objective=objective) == pytest.approx(
        first_loss(*script, tmp_path, arguments=smoothing, data_collator=collator), abs=1e-4
    )
    with pytest.warns(UserWarning, match="label_smoothing_factor has no effect"):
        trainer_for(*script, tmp_path, arguments=smoothing, objective="debleu")
    with pytest.raises(BleuprintError, match=r"label_smoothing_factor=0.4 contradicts"):
        trainer_for(*script, tmp_path, arguments=smoothing, objective=CrossEntropy(label_smoothing=0.2))


def collator_with(model, tokenizer, name, place, value):
    def collate(rows):
        batch = hf.DataCollatorForSeq2Seq(tokenizer, model)(rows)
        batch.setdefault(name, torch.ones_like(batch["labels"]))[:, place] = value
        return batch

    return collate


def test_the_start_token_of_decoder_input_ids_is_fed(tmp_path):
    _, model, tokenizer, data = opened("t5", tmp_path)
    script, plain = (model, tokenizer, data, tmp_path), CrossEntropy(label_smoothing=0)
    collator = collator_with(model, tokenizer, "decoder_input_ids", 0, 7)
    expected = first_loss(*script, data_collator=collator)
    assert expected != pytest.approx(first_loss(*script), abs=1e-3)
    assert first_loss(*script, data_collator=collator, objective=plain) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["marian", "bart", "mbart", "mbart50", "nllb"])
def test_the_usual_collators_decoder_input_ids_change_nothing(name, tmp_path):
    _, model, tokenizer, data = opened(name, tmp_path)
    script, collator = (model, tokenizer, data, tmp_path), hf.DataCollatorForSeq2Seq(tokenizer, model)
    assert first_loss(*script, data_collator=collator, objective="debleu") == first_loss(
        *script, objective="debleu"
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("decoder_input_ids", 2),
        ("decoder_attention_mask", 0),
        ("labels", IGNORE),
        ("decoder_inputs_embeds", 0),
    ],
)
def test_a_batch_that_an_objective_cannot_feed_is_refused_by_name(name, value, tmp_path):
    _, model, tokenizer, data = opened("t5", tmp_path)
    collator = collator_with(model, tokenizer, name, 1, value)
    with pytest.raises(BleuprintError, match=name):
        first_loss(model, tokenizer, data, tmp_path, data_collator=collator, objective="debleu")


def test_a_second_loss_and_virtual_tokens_are_refused(tmp_path):
    _, model, *script = opened("t5", tmp_path)
    with pytest.raises(BleuprintError, match="compute_loss_func"):
        trainer_for(model, *script, tmp_path, objective="debleu", compute_loss_func=print)
    model = get_peft_model(model, PromptTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=2))
    with pytest.raises(BleuprintError, match="prompt or prefix tuning"):
        trainer_for(model, *script, tmp_path, objective="debleu")


def weights_after_two_updates(folder, batch):
    """BART has a buffer, which DistributedDataParallel broadcasts at each call. The lines differ in length."""
    _, model, tokenizer, data = opened("bart", folder)
    arguments = {"gradient_accumulation_steps": 1, "learning_rate": 0.1, "ddp_timeout": 60}
    objective = Debleu(feed="soft", temperature=8)
    trainer_for(model, tokenizer, data, folder, batch, 2, arguments, objective=objective).train()
    return model.state_dict()


def test_two_processes_with_batches_of_unequal_lengths_train_as_one(torchrun, tmp_path):
    done = torchrun(__file__, tmp_path)
    assert done.returncode == 0, done.stderr
    expected = weights_after_two_updates(tmp_path, 4)
    torch.testing.assert_close(torch.load(tmp_path / "1/weights"), expected, atol=1e-3, rtol=1e-3)


if __name__ == "__main__":
    folder = Path(sys.argv[1], os.environ["RANK"])
    folder.mkdir()
    torch.save(weights_after_two_updates(folder, 2), folder / "weights")
