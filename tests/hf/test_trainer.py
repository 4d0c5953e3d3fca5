import copy

import pytest
import torch
import transformers as hf
from peft import LoraConfig, get_peft_model
from support import checkpoints, toy
from support.checkpoints import LINES, NAMES, languages

import bleuprint
from bleuprint.hf import SQD, SequenceTrainer
from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.objectives import CrossEntropy, Debleu, PolicyGradient, Step


def opened(name, tmp_path):
    """A checkpoint without dropout: as ours, and as a script of the user's would have it."""
    dropout = {"dropout_rate": 0.0} if name.endswith("t5") else {"dropout": 0.0, "attention_dropout": 0.0}
    ours = bleuprint.load(checkpoints.write(name, tmp_path / "start", **dropout), **languages(name))
    tokenizer = ours.checkpoint.tokenizer.tokenizer
    data = [tokenizer(ours.checkpoint.source_prefix + line, text_target=line[::-1]) for line in LINES]
    return ours, copy.deepcopy(ours.checkpoint.model), tokenizer, data


def trainer_for(model, tokenizer, data, tmp_path, batch=4, steps=1, arguments=None, **options):
    arguments = hf.Seq2SeqTrainingArguments(
        tmp_path / "out",
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=4 // batch,
        max_steps=steps,
        use_cpu=True,
        **{
            "optim": "sgd",
            "learning_rate": 1.0,
            "max_grad_norm": 0,
            "save_strategy": "no",
            "disable_tqdm": True,
        }
        | (arguments or {}),
    )
    collator = hf.DataCollatorForSeq2Seq(tokenizer)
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
@pytest.mark.parametrize("name", [name for name in NAMES if name != "marian-multilingual"])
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
