"""Decoder-only and speech models, in `generate` and in the trainers."""

import copy

import datasets
import pytest
import torch
import transformers as hf
import trl
from support import checkpoints, toy
from support.generators import DECODERS, REREADING, model_and_inputs

import bleuprint
from bleuprint import BleuprintError
from bleuprint.hf import SQD, SequenceTrainer, sqd, with_objective
from bleuprint.hf.batch import read_batch
from bleuprint.models.wrapped import probing
from bleuprint.objectives import CrossEntropy, Debleu, ExpectedChrf, ExpectedCider

ARGUMENTS = {
    "max_steps": 1,
    "use_cpu": True,
    "optim": "sgd",
    "learning_rate": 0.1,
    "save_strategy": "no",
    "disable_tqdm": True,
    "report_to": [],
}
OBJECTIVES = [
    "debleu_mixed",
    "policy_gradient",
    "minimum_risk",
    ExpectedChrf(),
    ExpectedCider(),
    bleuprint.debleu_loss,
]
OBJECTIVES += [Debleu(feed="soft", mask="2:2"), Debleu(feed="greedy"), CrossEntropy(scheduled_sampling=0.5)]


@pytest.mark.filterwarnings("ignore:the cache of")
@pytest.mark.parametrize("name", DECODERS)
def test_with_a_large_alpha_it_is_beam_search_and_reads_each_token_once(name):
    model, inputs = model_and_inputs(name)
    options, read = (
        {"num_beams": 4, "max_new_tokens": 9, "return_dict_in_generate": True, "output_scores": True},
        [],
    )
    ours, theirs = (
        model.generate(**inputs, **options, custom_generate=search) for search in (SQD(alpha=1e4), None)
    )
    assert ours.sequences.equal(theirs.sequences)
    torch.testing.assert_close(ours.sequences_scores, theirs.sequences_scores, atol=1e-4, rtol=1e-4)
    assert probing.can_cache_a_tree(model) == (name not in REREADING)
    model.register_forward_pre_hook(
        lambda _, __, given: read.append(given.get("inputs_embeds", ours.sequences).shape), with_kwargs=True
    )
    model.generate(**inputs, num_beams=4, max_new_tokens=9, custom_generate=SQD(alpha=1e4))
    assert name in REREADING or sum(shape[0] * shape[1] for shape in read) <= 3 * (6 + 4 * 8)


def test_a_model_that_ignores_positions_fails_the_check_and_is_warned_of_once(recwarn):
    model, inputs = model_and_inputs("llama")
    model.model.register_forward_pre_hook(
        lambda _, args, given: (args, given | {"position_ids": None}), with_kwargs=True
    )
    probing.warn_of_rereading.cache_clear()
    for _ in range(2):
        model.generate(**inputs, num_beams=2, max_new_tokens=3, custom_generate=sqd)
    assert sum("reads every hypothesis anew" in str(warning.message) for warning in recwarn) == 1


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    folder = checkpoints.write_causal(tmp_path_factory.mktemp("model"))
    model, tokenizer = (kind.from_pretrained(folder) for kind in (hf.AutoModelForCausalLM, hf.AutoTokenizer))
    tokenizer.pad_token, data = tokenizer.eos_token, []
    for source, target in toy.pairs(4, 0):
        prompt, answer = (
            tokenizer.encode(f"<|start|>user\n\n{source}\n"),
            tokenizer.encode(target + "<|stop|>"),
        )
        data.append({"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer})
    return model, tokenizer, data


def trainer_for(model, tokenizer, data, folder, collator=None, arguments=None, **options):
    arguments = hf.Seq2SeqTrainingArguments(folder, **ARGUMENTS | (arguments or {}))
    collator = collator or hf.DataCollatorForSeq2Seq(tokenizer)
    return SequenceTrainer(
        copy.deepcopy(model), arguments, collator, data, data, processing_class=tokenizer, **options
    )


def update(trainer):
    return trainer.train().training_loss, trainer.model.state_dict()


def test_an_update_is_the_same_padded_packed_accumulated_and_checkpointed(script, tmp_path):
    model, tokenizer, data = script
    batch = hf.DataCollatorForSeq2Seq(tokenizer)(data)
    expected = bleuprint.debleu_loss(model(batch["input_ids"]).logits[:, :-1], batch["labels"][:, 1:]).item()
    left = copy.deepcopy(tokenizer)
    left.padding_side = "left"
    first, *others = (
        update(trainer_for(*script, tmp_path, objective=Debleu(overhang=False), **options))
        for options in (
            {},
            {"collator": hf.DataCollatorForSeq2Seq(left)},
            {"collator": hf.DataCollatorWithFlattening()},
            {"arguments": {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 4}},
            {"arguments": {"gradient_checkpointing": True}},
        )
    )
    assert first[0] == pytest.approx(expected, abs=1e-4)
    torch.testing.assert_close(others, [first] * 4, atol=1e-4, rtol=1e-4)


def test_each_answer_of_a_conversation_is_an_example_and_shifted_labels_are_refused(script):
    ids = torch.tensor([[11, 12, 13, 14, 15, 16]])
    _, _, batch = read_batch(
        script[0], {"input_ids": ids, "labels": torch.tensor([[-100, 12, -100, -100, 15, 16]])}
    )
    assert batch.source.values.tolist() == [[11, 0, 0, 0], [11, 12, 13, 14]]
    assert batch.labels.tolist() == [[12, -100], [15, 16]]
    with pytest.raises(BleuprintError, match="not shifted"):
        read_batch(script[0], {"input_ids": ids, "labels": ids.roll(-1)})


def whisper():
    sizes = {
        "d_model": 16,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
    }
    sizes |= {
        "encoder_ffn_dim": 8,
        "decoder_ffn_dim": 8,
        "num_mel_bins": 4,
        "max_source_positions": 5,
        "max_target_positions": 30,
    }
    ids = {
        "vocab_size": 300,
        "eos_token_id": 0,
        "pad_token_id": 0,
        "bos_token_id": 0,
        "decoder_start_token_id": 291,
    }
    model = hf.WhisperForConditionalGeneration(
        hf.WhisperConfig(**sizes, **ids, init_std=0.3, begin_suppress_tokens=None)
    )
    labels = [[292, 295, 40, 41, 42, 0], [293, 295, 50, 0, -100, -100]]
    return model, [{"input_features": torch.randn(4, 10), "labels": torch.tensor(row)} for row in labels]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("kind", ["decoder", "speech"])
def test_every_objective_trains(kind, objective, script, tmp_path):
    model, data, collator = (
        (*whisper(), hf.default_data_collator) if kind == "speech" else (script[0], script[2], None)
    )
    loss, weights = update(trainer_for(model, script[1], data, tmp_path, collator, objective=objective))
    assert torch.tensor(loss).isfinite() and all(weight.isfinite().all() for weight in weights.values())
    assert objective == "minimum_risk" or any(
        not weight.equal(model.state_dict()[name]) for name, weight in weights.items()
    )


def test_whispers_language_and_task_are_fed_and_not_scored(script, tmp_path):
    model, data = whisper()
    batch = hf.default_data_collator(data)
    expected = torch.nn.functional.cross_entropy(
        model(**batch).logits[:, 2:].mT, batch["labels"][:, 2:]
    ).item()
    trainer = trainer_for(
        model, script[1], data, tmp_path, hf.default_data_collator, objective=CrossEntropy(label_smoothing=0)
    )
    assert update(trainer)[0] == pytest.approx(expected, abs=1e-4)


def test_the_mixed_recipe_has_no_dropout_and_gives_it_back(script, tmp_path):
    model = copy.deepcopy(script[0])
    model.model.layers[0].self_attn.attention_dropout = 0.9
    trainers = [
        trainer_for(each, *script[1:], tmp_path, objective="debleu_mixed") for each in (model, script[0])
    ]
    assert update(trainers[0])[0] == update(trainers[1])[0]
    assert trainers[0].model.model.layers[0].self_attn.attention_dropout == 0.9


def test_prediction_completes_the_prompts_without_their_answers(script, tmp_path):
    model, _, data = script
    found = trainer_for(*script, tmp_path, search="sqd").predict(data, max_new_tokens=4)
    for row, output in zip(data, found.predictions, strict=True):
        prompt = torch.tensor([row["input_ids"][: row["labels"].count(-100)]])
        alone = model.generate(
            prompt, attention_mask=prompt >= 0, num_beams=5, max_new_tokens=4, custom_generate=sqd
        )[0, prompt.shape[1] :]
        assert output[: len(alone)].tolist() == alone.tolist()


@pytest.mark.parametrize("packing", [False, True])
def test_trls_trainer_takes_an_objective(packing, script, tmp_path):
    turns = [
        {
            "prompt": [{"role": "user", "content": source}],
            "completion": [{"role": "assistant", "content": target}],
        }
        for source, target in toy.pairs(4, 0)
    ]
    data, losses = datasets.Dataset.from_list(turns), []
    for objective in (None, CrossEntropy(label_smoothing=0), "debleu_mixed"):
        arguments = trl.SFTConfig(
            str(tmp_path), **ARGUMENTS, bf16=False, packing=packing and objective is not None
        )
        trainer = with_objective(trl.SFTTrainer)(
            copy.deepcopy(script[0]),
            arguments,
            train_dataset=data,
            eval_dataset=data,
            processing_class=script[1],
            objective=objective,
        )
        losses.append(trainer.train().training_loss)
    assert losses[0] == pytest.approx(losses[1], abs=1e-4) != losses[2]
    assert trainer.evaluate()["eval_loss"] > 0
