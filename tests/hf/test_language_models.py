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
from bleuprint.hf.completions import Completions
from bleuprint.models.wrapped import probing
from bleuprint.objectives import (
    CrossEntropy,
    Debleu,
    ExpectedChrf,
    ExpectedCider,
    MinimumRisk,
    PolicyGradient,
)

ARGUMENTS = {
    "max_steps": 1,
    "use_cpu": True,
    "optim": "sgd",
    "learning_rate": 0.1,
    "save_strategy": "no",
    "disable_tqdm": True,
    "report_to": [],
}


def shortness(hypotheses, references):
    """A random model's outputs all have a BLEU of 0, from which nothing is learnt."""
    return [1 / (1 + len(text) + sum(map(ord, text)) % 7) for text in hypotheses]


OBJECTIVES = [
    "debleu_mixed",
    PolicyGradient(reward=shortness),
    MinimumRisk(reward=shortness),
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
    labels = torch.tensor([[-100, 12, -100, -100, 15, 16]])
    batch = Completions(script[0], {"input_ids": ids, "labels": labels}).batch
    assert batch.source.values.tolist() == [[11, 0, 0, 0], [11, 12, 13, 14]]
    assert batch.labels.tolist() == [[12, -100], [15, 16]]
    with pytest.raises(BleuprintError, match="not shifted"):
        Completions(script[0], {"input_ids": ids, "labels": ids.roll(-1)}).logits()


def tokens_read(trainer):
    """In the forward passes of one update."""
    counts = []
    trainer.model.model.norm.register_forward_pre_hook(
        lambda layer, args: counts.append(args[0][..., 0].numel() if layer.training else 0)
    )
    hf.set_seed(0)
    return trainer.train().training_loss, sum(counts)


@pytest.mark.parametrize("packing", [False, True])
def test_chats_of_eight_turns_are_read_once_also_when_packed(packing, script, tmp_path):
    model, tokenizer, data = script
    chats = [
        {name: [token for turn in turns for token in turn[name]] for name in ("input_ids", "labels")}
        for turns in (data * 2, data[::-1] * 2)
    ]
    collator = hf.DataCollatorWithFlattening() if packing else None
    plain, ours, mixed = (
        tokens_read(trainer_for(model, tokenizer, chats, tmp_path, collator, objective=objective))
        for objective in (None, CrossEntropy(label_smoothing=0), "debleu_mixed")
    )
    assert ours[1] == mixed[1] == plain[1]
    # Each chat alone gives the loss, so a packed row's second chat cannot have seen its first.
    alone = [model(**{name: torch.tensor([chat[name]]) for name in chat}).loss.item() for chat in chats]
    assert ours[0] == pytest.approx(sum(alone) / 2, abs=1e-4)


def test_gradient_checkpointing_changes_neither_a_stepwise_update_nor_its_tokens(script, tmp_path):
    trainers = [
        trainer_for(
            *script, tmp_path, arguments={"gradient_checkpointing": on}, objective=Debleu(feed="gumbel")
        )
        for on in (False, True)
    ]
    (loss, tokens), (checkpointed_loss, checkpointed_tokens) = map(tokens_read, trainers)
    assert checkpointed_loss == pytest.approx(loss, abs=1e-4) and checkpointed_tokens <= 1.2 * tokens
    torch.testing.assert_close(*(trainer.model.state_dict() for trainer in trainers), atol=1e-4, rtol=1e-4)
    assert trainers[1].model.is_activation_checkpointing


@pytest.mark.parametrize(
    ("objective", "answers", "count"), [("debleu", 2, 1), ("debleu", 1, 0), ("cross_entropy", 2, 0)]
)
def test_several_answers_to_one_prompt_give_one_warning(objective, answers, count, script, tmp_path, recwarn):
    data = [
        {"input_ids": [5, 6, 7 + answer], "labels": [-100, -100, 7 + answer]} for answer in range(answers)
    ]
    arguments = {"per_device_train_batch_size": 1, "max_steps": 4}
    trainer_for(*script[:2], data, tmp_path, arguments=arguments, objective=objective).train()
    assert sum("several references" in str(warning.message) for warning in recwarn) == count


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
def test_one_small_step_lowers_every_objective(kind, objective, script, tmp_path):
    model, data, collator = (
        (*whisper(), hf.default_data_collator) if kind == "speech" else (script[0], script[2], None)
    )
    # A step of one length, however faint the gradient.
    arguments = {"max_grad_norm": 1e-5, "learning_rate": 30}

    def trainer(model, **changes):
        return trainer_for(
            model, script[1], data, tmp_path, collator, arguments | changes, objective=objective
        )

    # Both trainers have one seed, so the second draws the same masks and samples.
    first = trainer(model)
    before = first.train().training_loss
    assert trainer(first.model, learning_rate=0).train().training_loss < before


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


def test_without_num_beams_it_searches_with_five(script, recwarn):
    model, inputs = model_and_inputs("llama")
    options = {"max_new_tokens": 6, "custom_generate": sqd}
    five, one = (model.generate(**inputs, **options, num_beams=beams) for beams in (5, 1))
    assert not five.equal(one)
    assert model.generate(**inputs, **options).equal(five)
    config = hf.GenerationConfig(max_new_tokens=6)
    assert model.generate(**inputs, generation_config=config, custom_generate=sqd).equal(five)
    assert config.num_beams is None and not [
        warning for warning in recwarn if "greedy" in str(warning.message)
    ]
    config.num_beams = 1
    with pytest.warns(UserWarning, match="num_beams=1 is greedy"):
        assert model.generate(**inputs, generation_config=config, custom_generate=sqd).equal(one)


class Echo:
    """Makes an output begin with its source's first token."""

    name = "echo"

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def start(self, source):
        return self.tokenizer.encode(source)[0]

    def advance(self, state, token):
        return -1

    def proposals(self, states):
        return torch.tensor(states)[:, None]

    def advise(self, states, tokens, log_probs):
        owed = self.proposals(states)
        return torch.where((owed >= 0) & (tokens != owed), -torch.inf, 0.0), torch.zeros_like(tokens)


def test_it_takes_a_users_terms_and_guides(script):
    model, tokenizer, _ = script
    texts = ["hund sieht katze", "vogel"]
    inputs = tokenizer(texts, padding=True, padding_side="left", return_tensors="pt")

    def completions(search, **options):
        options |= {"num_beams": 3, "min_new_tokens": 4, "max_new_tokens": 4, "custom_generate": search}
        return model.generate(**inputs, **options)[:, inputs.input_ids.shape[1] :]

    guided = completions(SQD(guides=[Echo(tokenizer)]))
    assert guided[:, 0].tolist() == [tokenizer.encode(text)[0] for text in texts]
    three = completions(sqd, num_return_sequences=3).unflatten(0, (2, 3))
    last = dict(zip(texts, tokenizer.batch_decode(three[:, -1], skip_special_tokens=True), strict=True))

    def prefer_the_last(sources, outputs):
        return [100 * (output == last[source]) for source, output in zip(sources, outputs, strict=True)]

    assert not three[:, 0].equal(three[:, -1])
    assert completions(SQD(terms={"last": prefer_the_last}), tokenizer=tokenizer).equal(three[:, -1])
    with pytest.raises(BleuprintError, match="gave 1 scores"):
        completions(SQD(terms={"short": lambda *_: [0]}))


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
