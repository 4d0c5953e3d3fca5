import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import torch
import transformers as hf
from support import checkpoints, toy
from support.checkpoints import LINES, languages
from support.generators import DECODERS, OTHERS, model_and_inputs
from support.networks import CONFIGS

import bleuprint
from bleuprint import BleuprintError
from bleuprint.hf import SQD, sqd, tune
from bleuprint.search.tree import Tree
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model


def until_end(model, inputs, sequence):
    """The generated tokens, with the end token and without the padding after it."""
    tokens = sequence[1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1] :].tolist()
    end = model.config.eos_token_id
    return tokens[: tokens.index(end) + 1] if end in tokens else tokens


@torch.no_grad()
def forced_log_prob(model, source, tokens):
    if model.config.is_encoder_decoder:
        fed = torch.tensor([[model.config.decoder_start_token_id, *tokens[:-1]]])
        logits = model(input_ids=source[None], decoder_input_ids=fed).logits[0]
    else:
        logits = model(input_ids=torch.tensor([[*source.tolist(), *tokens[:-1]]])).logits[
            0, len(source) - 1 :
        ]
    return float(logits.log_softmax(-1)[range(len(tokens)), tokens].sum())


@pytest.fixture
def recoveries(monkeypatch):
    found, outcomes = [], Tree.outcomes

    def watched(tree):
        results = outcomes(tree)
        found.extend(steps for outcome in results for steps in outcome.trace.recoveries().values())
        return results

    monkeypatch.setattr(Tree, "outcomes", watched)
    return found


@pytest.mark.parametrize("name", [*CONFIGS, *DECODERS, *OTHERS])
def test_scores_equal_forced_scores_on_a_search_that_goes_back(name, recoveries):
    model, inputs = model_and_inputs(name)
    options = {"num_beams": 4, "num_return_sequences": 2, "max_new_tokens": 16, "length_penalty": 0.1}
    found = model.generate(**inputs, **options, return_dict_in_generate=True, custom_generate=SQD(alpha=0))
    assert recoveries
    assert len(found.sequences) == 6
    for row, (sequence, score) in enumerate(zip(found.sequences, found.sequences_scores, strict=True)):
        source, tokens = (
            inputs["input_ids"][row // 2][inputs["attention_mask"][row // 2].bool()],
            until_end(model, inputs, sequence),
        )
        assert float(score) == pytest.approx(
            forced_log_prob(model, source, tokens) / len(tokens) ** 0.1, abs=1e-3
        )
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())


@pytest.mark.parametrize("name", ["bart", "gpt2"])
def test_the_callers_processors_see_each_source_in_its_own_rows_at_one_depth(name, recoveries):
    model, inputs = model_and_inputs(name)
    end, prompt = model.config.eos_token_id, 1 if name == "bart" else 6

    def allowed(source, prefix):
        return (
            [end]
            if len(prefix) - prompt == 3 + 3 * source
            else [5 + 4 * source + offset for offset in range(4)]
        )

    options = {
        "num_beams": 3,
        "max_new_tokens": 14,
        "prefix_allowed_tokens_fn": allowed,
        "no_repeat_ngram_size": 2,
    }
    for source, sequence in enumerate(model.generate(**inputs, **options, custom_generate=SQD(alpha=0))):
        *tokens, last = until_end(model, inputs, sequence)
        assert (len(tokens), last) == (3 + 3 * source, end)
        assert set(tokens) <= set(allowed(source, sequence[:prompt]))
        assert len(set(pairwise(tokens))) == len(tokens) - 1
    assert recoveries


def test_length_limits():
    model, inputs = model_and_inputs("gpt2")
    options = {"num_beams": 3, "min_new_tokens": 5, "max_new_tokens": 5}
    generated = model.generate(**inputs, **options, custom_generate=sqd)
    assert generated.shape == (3, 11)
    assert (generated[:, 6:] != model.config.eos_token_id).all()


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_threads_can_search_one_model_at_once(name):
    model, inputs = model_and_inputs(name)
    batches = [{key: value[:size] for key, value in inputs.items()} for size in (1, 2, 3)]
    barrier = threading.Barrier(len(batches))

    def search(batch):
        return model.generate(**batch, num_beams=3, min_new_tokens=4, max_new_tokens=4, custom_generate=sqd)

    def in_step(*_):
        barrier.wait(30)

    alone = list(map(search, batches))
    model.get_decoder().register_forward_pre_hook(in_step)
    with ThreadPoolExecutor(len(batches)) as pool:
        assert all(map(torch.equal, pool.map(search, batches), alone))


@pytest.mark.parametrize("name", ["marian", "t5", "mbart50", "m2m100", "bart"])
def test_gives_the_text_of_translate(name, tmp_path):
    ours = load_generator(checkpoints.write(name, tmp_path / "start"), **languages(name))
    ours.save(tmp_path / "model")
    model, tokenizer = (
        kind.from_pretrained(tmp_path / "model") for kind in (hf.AutoModelForSeq2SeqLM, hf.AutoTokenizer)
    )
    inputs = tokenizer(
        [ours.checkpoint.frame.around(line) for line in LINES], padding=True, return_tensors="pt"
    )
    tokens = ours.checkpoint.network.tokens
    banning = {"suppress_tokens": list(tokens.banned), "renormalize_logits": True}
    generated = model.generate(
        **inputs, num_beams=5, max_new_tokens=12 + len(tokens.forced), custom_generate=sqd, **banning
    )
    texts = [ours.checkpoint.tokenizer.decode(ids) for ids in generated.tolist()]
    outputs = Model(ours).translations(LINES, search="sqd", max_length=12, min_length=0, n_best=5)
    # A random model's best may fail our checks, and then gives way to another.
    assert texts == [min(output.hypotheses, key=lambda one: (one.cut, -one.score)).text for output in outputs]


def test_tune_returns_a_search_that_generate_takes_and_that_can_be_saved(
    transformer_run, tmp_path, monkeypatch
):
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 4)
    model, tokenizer = (
        kind.from_pretrained(transformer_run.model) for kind in (hf.AutoModelForSeq2SeqLM, hf.AutoTokenizer)
    )
    sources, references = zip(*(pair for pair in toy.pairs(100, 7) if "%" not in pair[0]), strict=True)
    inputs = tokenizer(list(sources), padding=True, return_tensors="pt")
    options = {"num_beams": 8, "max_new_tokens": 20, "length_penalty": -8.0}  # far too fond of short outputs

    def bleu(search):
        texts = tokenizer.batch_decode(
            model.generate(**inputs, **options, custom_generate=search), skip_special_tokens=True
        )
        return bleuprint.score(texts, [references])["bleu"]

    tune(model, tokenizer, sources, references, minutes=100, **options).save(tmp_path)
    assert bleu(SQD.load(tmp_path)) > bleu(sqd) + 5
    options["length_penalty"] = 1.0
    fast = tune(model, tokenizer, sources, references, goal="speed", **options)
    assert fast.settings["margin"] <= 1 and fast.settings["recombine"] and bleu(fast) > bleu(sqd) - 1


def test_bad_requests_get_a_message():
    model, inputs = model_and_inputs("gpt2")
    with pytest.raises(BleuprintError, match="did you mean 'alpha'"):
        SQD(alfa=1)
    with pytest.raises(BleuprintError, match="num_beams"):
        SQD(beam_size=3)
    with pytest.raises(BleuprintError, match="does not sample"):
        model.generate(**inputs, do_sample=True, max_new_tokens=3, custom_generate=sqd)
