import json
import pickle

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file
from support import checkpoints, toy
from support.checkpoints import LINES, NAMES, languages

import bleuprint
from bleuprint import BleuprintError
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model


@pytest.mark.parametrize("name", NAMES)
def test_fine_tuning_saves_what_transformers_opens_and_decodes_alike(name, corpus, tmp_path):
    start = checkpoints.write(name, tmp_path / "start")
    data = f"{corpus}/valid.de,{corpus}/valid.{'en' if name == 'marian' else 'de'}"
    if name == "marian-multilingual":
        data = [(line, "le chien voit le chat") for line in LINES]
    settings = {
        "tuning.minutes": 0,
        "validation.most": 3,
        "precision": "float32",
        "phases.2.debleu.feed": "soft",
    }
    run = bleuprint.train(
        start_from=start,
        train=data,
        valid=data,
        out=tmp_path / "run",
        steps=2,
        settings=settings,
        quiet=True,
        **languages(name),
    )
    assert list(run.phases) == ["start", "cross-entropy", "debleu"]
    folder = run.phases["debleu"]
    before, after = (load_file(path / "model.safetensors") for path in (run.phases["start"], folder))
    assert any(not before[key].equal(after[key]) for key in before)

    ours = load_generator(folder)
    theirs, tokenizer = (
        hf.AutoModelForSeq2SeqLM.from_pretrained(folder),
        hf.AutoTokenizer.from_pretrained(folder),
    )
    assert theirs.config.model_type == json.loads((start / "config.json").read_text())["model_type"]
    inputs = tokenizer(
        [ours.checkpoint.frame.around(line) for line in LINES], padding=True, return_tensors="pt"
    )
    assert [
        ids[mask.bool()].tolist() for ids, mask in zip(inputs.input_ids, inputs.attention_mask, strict=True)
    ] == ours.encode(LINES)
    tokens = ours.checkpoint.network.tokens
    generated = theirs.generate(
        **inputs, max_new_tokens=6 + len(tokens.forced), suppress_tokens=[*tokens.banned, tokens.end]
    )
    outcomes = ours.engine.search(ours.encode(LINES), ours.search("greedy", max_length=6, min_length=6))
    assert generated.tolist() == [[*tokens.prompt, *outcome.hypotheses[0].tokens] for outcome in outcomes]
    if name.startswith("marian"):
        assert not theirs.model.shared.weight[theirs.config.pad_token_id].any()


@pytest.mark.parametrize("name", ["marian", "flan-t5", "bart", "nllb"])
def test_every_weight_that_trains_is_saved(name, tmp_path):
    model = load_generator(checkpoints.write(name, tmp_path / "start"), **languages(name))
    for weight in model.checkpoint.network.parameters():
        weight.data += 0.5 * weight.requires_grad
    model.save(tmp_path / "saved")
    saved = load_generator(tmp_path / "saved").checkpoint.network
    torch.testing.assert_close(saved.state_dict(), model.checkpoint.network.state_dict())


@pytest.mark.parametrize(
    ("name", "code"), [("m2m100", "__en__"), ("nllb", "eng_Latn"), ("mbart50", "en_XX"), ("bart", "<s>")]
)
def test_the_first_token_is_forced_and_is_no_label(name, code, tmp_path):
    checkpoint = load_generator(
        checkpoints.write(name, tmp_path / name), source_lang="de-DE", target_lang="English"
    ).checkpoint
    (forced,) = checkpoint.network.tokens.forced
    assert checkpoint.tokenizer.piece(forced) == code
    assert forced not in checkpoint.tokenizer.encode_targets(["hund"])[0]


@pytest.mark.parametrize("early_stopping", [True, False])
def test_beam_search_stops_where_transformers_does(early_stopping, transformer_run):
    ours = load_generator(transformer_run)
    theirs, tokenizer = ours.checkpoint.model, hf.AutoTokenizer.from_pretrained(transformer_run.model)
    lines = [source for source, _ in toy.pairs(12, 8) if "%" not in source]
    search = ours.search("beam", beam_size=3, n_best=3, early_stopping=early_stopping, min_length=0)
    options = {"num_beams": 3, "num_return_sequences": 3, "early_stopping": early_stopping, "max_length": 60}
    generated = theirs.generate(
        **tokenizer(lines, padding=True, return_tensors="pt"),
        **options,
        return_dict_in_generate=True,
        output_scores=True,
    )
    scores = [
        found.score
        for outcome in ours.engine.search(ours.encode(lines), search)
        for found in outcome.hypotheses
    ]
    assert scores == pytest.approx(generated.sequences_scores.tolist(), abs=1e-3)


def test_marian_spells_targets_with_its_target_model(tmp_path):
    tokenizer = load_generator(checkpoints.write("marian", tmp_path / "model")).checkpoint.tokenizer
    text = "cat chases small bird"
    (as_target,), (as_source,) = tokenizer.encode_targets([text]), tokenizer.encode_sources([text])
    assert [tokenizer.piece(token) for token in as_target[:-1]] == tokenizer.tokenizer.spm_target.encode(
        text, out_type=str
    )
    assert as_target != as_source
    assert tokenizer.decode(as_target[:-1]) == text


def test_marians_padding_is_never_generated_or_learnt_though_it_has_the_top_logit(tmp_path):
    folder = checkpoints.write("marian", tmp_path / "model")
    weights = torch.load(folder / "pytorch_model.bin")
    plain = bleuprint.load(folder)
    expected = {
        search: plain.translations(LINES, search=search, max_length=5)
        for search in ("greedy", "beam", "sqd", "sample")
    }
    weights["final_logits_bias"][0, -1] = 100
    (folder / "pytorch_model.bin").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    loud = bleuprint.load(folder)
    assert {search: loud.translations(LINES, search=search, max_length=5) for search in expected} == expected


def test_a_multilingual_marian_tag_is_one_token_on_every_piece_of_a_split_line(tmp_path, monkeypatch):
    folder = checkpoints.write("marian-multilingual", tmp_path / "model")
    model, seen = load_generator(folder, target_lang="fr"), []
    start = model.engine.packed.start
    monkeypatch.setattr(model.engine.packed, "start", lambda source: seen.append(source) or start(source))
    Model(model).translate(["Hund sieht. Katze jagt. Vogel mag."], max_length=3)
    assert [model.checkpoint.tokenizer.piece(token) for token in seen[0].values[:, 0].tolist()] == [
        ">>fra<<"
    ] * 3
    with pytest.raises(BleuprintError, match=r"does not know --target-lang es; it supports fra, ita"):
        load_generator(folder, target_lang="es")


@pytest.mark.parametrize(
    ("name", "asked", "message"),
    [
        ("nllb", {"source_lang": "de", "target_lang": "sr-Latn"}, "does not know --target-lang sr-Latn"),
        ("mbart50", {"source_lang": "de", "target_lang": "zh-TW"}, "does not know --target-lang zh-TW"),
        ("madlad", {"target_lang": "fr"}, "does not know --target-lang fr; it supports de, en, zh, zh_Hant"),
        ("m2m100", {"source_lang": "de"}, "needs --target-lang; it supports af, "),
        (
            "mbart",
            {"source_lang": "is", "target_lang": "en"},
            "does not know --source-lang is; it supports ar_AR",
        ),
        ("marian", {"source_lang": "fr"}, "does not know --source-lang fr; it supports de"),
        (
            "t5",
            {"source_lang": "en", "target_lang": "ja"},
            "en-ja; it supports en-de. Try Helsinki-NLP/opus-mt-en-ja",
        ),
    ],
)
def test_an_unsupported_language_is_named_with_what_is_supported(name, asked, message, tmp_path):
    tasks = (
        {"task_specific_params": {"translation_en_to_de": {"prefix": "translate: "}}} if name == "t5" else {}
    )
    with pytest.raises(BleuprintError, match=message):
        bleuprint.load(checkpoints.write(name, tmp_path / name, **tasks), **asked)


def test_an_unsupported_architecture_is_named_with_what_is_supported(tmp_path):
    hf.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained(tmp_path)
    with pytest.raises(
        BleuprintError, match=r"architecture is bert; supported are causal language models, Marian"
    ):
        bleuprint.load(tmp_path)


def test_a_task_prefix_does_not_count_towards_a_sources_length(tmp_path):
    folder = checkpoints.write("t5", tmp_path / "model")
    models = [load_generator(folder), load_generator(folder, source_lang="en", target_lang="de")]
    sources = [next(model.engine.batches(model.encode(LINES), 64))[1] for model in models]
    assert sources[1].mask.sum() > sources[0].mask.sum()
    assert torch.equal(
        *(
            model.checkpoint.network.start(source).lengths
            for model, source in zip(models, sources, strict=True)
        )
    )


def test_a_checkpoints_generation_settings_become_the_searches(tmp_path):
    folder = checkpoints.write("bart", tmp_path / "model")
    options = {
        "num_beams": 3,
        "length_penalty": 2.0,
        "no_repeat_ngram_size": 2,
        "min_length": 7,
        "max_length": 12,
    }
    hf.GenerationConfig(decoder_start_token_id=2, **options).save_pretrained(folder)
    search = load_generator(folder).search("sqd")
    assert (
        search.beam_size,
        search.length_exponent,
        search.no_repeat_ngram,
        search.min_length,
        search.max_length,
    ) == (3, 2, 2, 5, 10)


def test_a_source_past_the_models_positions_is_refused_with_both_lengths(tmp_path):
    model = bleuprint.load(checkpoints.write("bart", tmp_path / "model"))
    with pytest.raises(BleuprintError, match=r"text 2 has 501 tokens, and this model reads at most 299"):
        model.translate(["hund", "hund " * 100])


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    folder, witness = checkpoints.write("marian", tmp_path / "model"), tmp_path / "ran"

    class Trap:
        def __reduce__(self):
            return open, (str(witness), "w")

    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap(), protocol=2))
    with pytest.raises(BleuprintError, match="cannot be loaded"):
        bleuprint.load(folder)
    assert not witness.exists()


def test_fine_tuning_never_teaches_the_unknown_token(corpus, tmp_path):
    lines = [source for source, _ in toy.pairs(9, 0) if "%" not in source]
    (tmp_path / "pairs.tsv").write_text(
        "".join(f"{line}\t{toy.translated(line)}\n" for line in lines) + "hund Être\tdog Être\n"
    )
    settings = {"tuning.minutes": 0}
    start = checkpoints.write("t5", tmp_path / "start")
    run = bleuprint.train(
        start_from=start,
        train=tmp_path / "pairs.tsv",
        valid=corpus / "test",
        source_lang="de",
        target_lang="en",
        out=tmp_path / "run",
        steps=1,
        settings=settings,
        quiet=True,
    )
    tokenizer = load_generator(run).checkpoint.tokenizer
    assert run.log[0]["train"]["kept"] == len(lines) + 1
    assert tokenizer.unknown not in tokenizer.encode_targets(["Être"])[0]


def test_update_names_a_language_that_a_checkpoint_lacks(tmp_path):
    model = checkpoints.write("marian-multilingual", tmp_path / "model")
    (app := tmp_path / "app").mkdir()
    (app / "de.json").write_text('{"a": "hund"}')
    report = bleuprint.update(app, model, source_lang="de", target_lang=["fr", "ja"], dry_run=True)
    assert [problem.message for problem in report.problems] == ["no model translates de to ja"]
    assert report.counts == {"to fill": 1, "missing": 1}
