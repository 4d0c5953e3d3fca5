"""The names, arguments and results that the manuals of releases 1 and 2 show. Each may gain more, and lose none."""

import inspect
import json
from inspect import Parameter
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Unpack, get_args, get_origin

import pytest
import torch

import bleuprint
from bleuprint import hf, objectives, search

LANGUAGES = "source_lang=None, target_lang=None"
COLUMNS = f"{LANGUAGES}, source_column=None, target_column=None, encoding=None"
READING = f"{COLUMNS}, images=None"
SEARCHING = "*, search=None, batch_size=None, **settings"
TRANSLATING = (
    "texts, *, search=None, batch_size=None, glossary=None, contexts=None, guides=(), terms=None, **settings"
)
# `precision=None` is the model's own, which is float32 for every model that an older release wrote.
SIGNATURES = {
    "bleuprint.InputError": "path, cause, line=None",
    "bleuprint.Rarities": "documents",
    "bleuprint.chrf_loss": "logits, labels, pieces, *, ignore_index=-100, segments=None",
    "bleuprint.cider_loss": "logits, labels, *, references=None, rarities=None, ignore_index=-100",
    "bleuprint.debleu_loss": "logits, labels, *, weights=(0.1, 0.3, 0.3, 0.3), ignore_index=-100, "
    "reduction='corpus', segments=None",
    "bleuprint.expected_matches": "logits, labels, *, orders=4, ignore_index=-100, segments=None",
    "bleuprint.demo": "out='runs/demo'",
    "bleuprint.evaluate": f"models, *, test, metrics=None, tokenize=None, lowercase=False, {READING}, search=None, "
    "batch_size=None, memory=None, glossary=None, prompt=None, device=None, precision=None, quiet=False, **settings",
    "bleuprint.export_memory": f"run, out, *, {LANGUAGES}, quiet=False",
    "bleuprint.export_model": f"model, *, format, out, precision='float32', sample=None, {LANGUAGES}, quiet=False",
    "bleuprint.learn": f"run, data, forget=False, *, {COLUMNS}, quiet=False",
    "bleuprint.load": f"model, *, {LANGUAGES}, device=None, precision=None, revision=None, memory=None, "
    "glossary=None, prompt=None",
    "bleuprint.read": f"data, *, {READING}, split=None",
    "bleuprint.score": "hypotheses, references, *, metrics=('bleu', 'chrf'), tokenize=None, lowercase=False, target_lang=None",
    "bleuprint.train": "recipe=None, *, out, train=None, valid=None, test=None, start_from=None, minutes=None, "
    "steps=None, seed=None, settings=None, objective=None, with_memory=False, metric=None, prompt=None, lora=None, "
    f"{READING}, device=None, quiet=False",
    "bleuprint.tune": "model, *, valid, train=None, minutes=5.0, out=None, memory=None, goal='quality', metric=None, "
    f"prompt=None, {READING}, device=None, quiet=False",
    "bleuprint.write_report": "runs, out=None",
    "translator.translate": TRANSLATING,
    "translator.translations": TRANSLATING,
    "translator.log_probs": "sources, targets",
    "translator.save": "folder",
    "translator.tokenizer.encode_targets": "texts",
    "translator.tokenizer.decode": "ids",
    "captioner.caption": f"photos, {SEARCHING}",
    "captioner.captions": f"photos, {SEARCHING}",
    "captioner.log_probs": "sources, targets",
    "captioner.save": "folder",
    "search.Search.explore": "self, tree",
    "search.Tree.root": "self",
    "search.Tree.children": "self, nodes, count",
    "search.Tree.is_final": "self, nodes",
    "search.Tree.terms": "self, nodes, length_exponent",
    "search.Tree.finish": "self, nodes, terms",
    "search.Tree.retire": "self, done",
    "search.Tree.outcomes": "self",
    "search.Nodes.best": "self, count, scores",
    "search.Nodes.without": "self, mask, /",
    "search.Nodes.select": "self, rows, /",
    "hf.SQD.load": "folder",
    "hf.sqd.save": "folder",
    "hf.SequenceTrainer": "*args, objective=None, search=None, target_lang=None, **kwargs",
    "hf.with_objective": "trainer_class, /",
    "hf.tune": "model, tokenizer, sources, references, *, minutes=5.0, batch_size=16, tokenize=None, "
    "goal='quality', **options",
    "objectives.ExpectedChrf": "*, feed='reference'",
    "objectives.ExpectedCider": "*, feed='reference'",
    "objectives.CrossEntropy": "*, label_smoothing=0.1, scheduled_sampling=0.0",
    "objectives.Debleu": "*, feed='reference', mask='1:0', order_weights=(0.1, 0.3, 0.3, 0.3), overhang=True, "
    "temperature=1.0, top_k=None, references='all'",
    "objectives.MinimumRisk": "*, candidates=5, search='beam', reward='bleu', sharpness=1.0",
    "objectives.PolicyGradient": "*, samples=5, reward='bleu', baseline='mean'",
    "objectives.Mixture": "*parts",
    "objectives.Objective.sums": "self, step",
    "objectives.Objective.loss": "self, sums",
}

SHARED_SETTINGS = {
    "temperature": 1,
    "max_length": None,
    "max_length_ratio": 2,
    "min_length": 1,
    "no_repeat_ngram": 0,
    "shortlist": 0,
    "beam_size": 5,
    "n_best": 1,
}
BEAM_SETTINGS = {"length_exponent": 1, "early_stopping": True, "margin": None, "recombine": False}
SQD_SETTINGS = {
    "alpha": 1,
    "gamma": 1,
    "beta": 0,
    "tau": None,
    "length_weight": 0,
    "repeat_weight": 0,
    "max_lag": 10,
    "token_reward": 1,
}
SEARCH_DEFAULTS = {
    "greedy": {},
    "beam": BEAM_SETTINGS,
    "sqd": BEAM_SETTINGS | SQD_SETTINGS,
    "sample": {"seed": 0, "epsilon": 0},
    "mbr": {
        "metric": "chrf",
        "candidates": "sample",
        "candidate_settings": {},
        "samples": 32,
        "epsilon": 0.05,
    },
}
UNTUNED = "finished/phases/1-cross-entropy"


def broken_calls(old, new):
    """The ways in which a call that fitted the signature `old` would fail, or mean something else, under `new`."""
    before, after = list(old.parameters.values()), list(new.parameters.values())
    starred = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    for place, parameter in enumerate(before):
        if parameter.kind in starred:
            if parameter.kind not in {other.kind for other in after}:
                yield f"{parameter} is gone"
        elif parameter.kind is Parameter.POSITIONAL_ONLY:
            if place >= len(after) or after[place].kind is Parameter.KEYWORD_ONLY:
                yield f"{parameter.name} has moved"
        elif (match := new.parameters.get(parameter.name)) is None or match.kind is Parameter.POSITIONAL_ONLY:
            yield f"{parameter.name} is no keyword"
        elif parameter.default not in (Parameter.empty, match.default):
            yield f"{parameter.name} has another default"
        elif parameter.kind is Parameter.POSITIONAL_OR_KEYWORD and (
            match.kind is Parameter.KEYWORD_ONLY or after.index(match) != place
        ):
            yield f"{parameter.name} has moved"
    unnamed = sum(parameter.kind is Parameter.POSITIONAL_ONLY for parameter in before)
    for parameter in after[unnamed:]:
        if (
            parameter.name not in old.parameters
            and parameter.kind not in starred
            and parameter.default is Parameter.empty
        ):
            yield f"{parameter.name} is new and required"


def signature(parameters):
    return inspect.signature(eval(f"lambda {parameters}: None"))


def declared(function):
    """Its signature, where the keys of `**options: Unpack[...]` count as optional keywords."""
    found = inspect.signature(function)
    *parameters, last = found.parameters.values()
    if get_origin(last.annotation) is Unpack:
        keys = get_args(last.annotation)[0].__optional_keys__
        parameters += [Parameter(key, Parameter.KEYWORD_ONLY, default=None) for key in keys]
    return found.replace(parameters=[*parameters, last])


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        ("a, b=1, c=2, *, d=3, **options", None),
        ("a, b=1, *, c=2", "**rest is gone"),
        ("a, b=1, **rest", "c is no keyword"),
        ("a, b=0, *, c=2, **rest", "b has another default"),
        ("a, *, b=1, c=2, **rest", "b has moved"),
        ("a, c=2, b=1, **rest", "b has moved"),
        ("a, b=1, *, c=2, d, **rest", "d is new and required"),
    ],
)
def test_a_break_is_told_from_an_addition(new, fault):
    assert next(broken_calls(signature("a, b=1, *, c=2, **rest"), signature(new)), None) == fault


def test_every_call_still_fits(stored):
    names = SimpleNamespace(
        bleuprint=bleuprint,
        hf=hf,
        objectives=objectives,
        search=search,
        translator=bleuprint.load("lstm-model"),
        captioner=bleuprint.load("captioner-model"),
    )
    faults = [
        f"{name}: {fault}"
        for name, parameters in SIGNATURES.items()
        for fault in broken_calls(signature(parameters), declared(attrgetter(name)(names)))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", SEARCH_DEFAULTS)
def test_search_settings_keep_their_names_and_defaults(name, stored):
    model, lines = bleuprint.load(UNTUNED), Path("data/awkward.de").read_text(encoding="utf-8").splitlines()
    spelt_out = model.translations(lines, search=name, **SHARED_SETTINGS, **SEARCH_DEFAULTS[name])
    assert spelt_out == model.translations(lines, search=name)


@pytest.mark.parametrize("candidates", ["sample", "beam", "sqd"])
def test_minimum_bayes_risk_keeps_its_choices(candidates, stored):
    settings = {"metric": "bleu", "candidates": candidates, "candidate_settings": {"temperature": 0.5}}
    assert bleuprint.load(UNTUNED).translate(["hund sieht katze"], search="mbr", **settings) == [
        "dog sees cat"
    ]


def test_the_search_for_generate_keeps_its_settings(tmp_path):
    settings = (
        {"temperature": 2, "no_repeat_ngram": 3} | BEAM_SETTINGS | SQD_SETTINGS | {"tau": 4.5, "margin": 2}
    )
    hf.SQD(**settings).save(tmp_path / "first")
    hf.SQD.load(tmp_path / "first").save(tmp_path / "second")
    assert json.loads((tmp_path / "second/bleuprint.json").read_text())["searches"]["sqd"] == settings
    assert isinstance(hf.sqd, hf.SQD)


def test_errors(tmp_path):
    (tmp_path / "pairs.jsonl").write_text('{"source": "hund", "target": "dog"}\n{"source": \n')
    with pytest.raises(bleuprint.InputError) as raised:
        list(bleuprint.read(tmp_path / "pairs.jsonl"))
    error = raised.value
    assert isinstance(error, bleuprint.BleuprintError)
    assert str(error) == f"{tmp_path / 'pairs.jsonl'}:2: {error.cause}"
    assert (Path(error.path), error.line) == (tmp_path / "pairs.jsonl", 2)


def test_results_of_the_loss():
    logits, labels = torch.randn(2, 6, 9), torch.randint(9, (2, 6))
    counts = bleuprint.expected_matches(logits, labels)
    assert counts.matches.shape == counts.slots.shape == (2, 4)
    losses = {
        name: bleuprint.debleu_loss(logits, labels, reduction=name) for name in ("corpus", "sentence", "none")
    }
    assert [loss.shape for loss in losses.values()] == [(), (), (2,)]


def test_results_of_translating_and_reading(stored):
    example = next(iter(bleuprint.read("data/more", source_lang="de", target_lang="en")))
    (output,) = bleuprint.load("finished").translations([example.source])
    best = output.hypotheses[0]
    assert (output.source, output.text, best.text) == (example.source, *example.targets, *example.targets)
    assert (best.cut, list(output.flags)) == (False, [])
    assert best.log_prob < 0
    assert best.score == pytest.approx(sum(best.terms.values()))
    assert best.terms.keys() >= {"likelihood", "length", "repeats"}
    assert all(steps > 0 for steps in output.recovered)


def test_results_of_translating_with_a_memory_and_a_glossary(stored_by_release_2):
    model = bleuprint.load("finished", glossary={"katze": ["cat", "!dog"], "fisch": "Ω"})
    exact, close = model.translations(["katze jagt 12 vogel", "hund sieht klein vogel und katze fisch"])
    assert (exact.match.kind, exact.match.similarity, exact.match.source) == ("exact", 1, exact.source)
    assert (exact.match.target, set(exact.flags)) == (exact.text, {"match"})
    assert close.match.kind == "close"
    assert 0 < close.match.similarity < 1
    assert [(term.source, list(term.targets), term.used) for term in close.glossary] == [
        ("katze", ["cat"], True),
        ("fisch", ["Ω"], False),
    ]
    assert any(finding.kind == "terms" and "Ω" in finding.message for finding in close.findings)
    assert close.hypotheses[0].terms.keys() >= {"memory", "glossary"}


def test_results_of_scoring(stored):
    metrics = ["bleu", "chrf", "ter", "rouge_l", "cider", "rouge_1", "rouge_2", "rouge_l_f1"]
    scores = bleuprint.score(["a b c d"], [["a b c d"]], metrics=metrics)
    assert scores.keys() >= {"length_ratio", *metrics, *(f"{name}_signature" for name in metrics)}
    _, second = bleuprint.evaluate(
        [UNTUNED, "finished"], test="data/valid", search="beam", beam_size=2, quiet=True
    )
    assert (second["model"], second["search"]) == ("finished", "beam")
    assert second.keys() >= {
        "bleu",
        "chrf",
        "ter",
        "bleu_signature",
        "bleu_interval",
        "bleu_p",
        "length_ratio",
    }
    for tokenize in ("none", "13a", "intl", "char", "zh", "coco"):
        assert bleuprint.score(["a b c d"], [["a b c d"]], tokenize=tokenize)["bleu"] == pytest.approx(100)


def test_results_of_exporting(stored):
    exported = bleuprint.export_model("transformer-model", format="transformers", out="exported", quiet=True)
    assert "from_pretrained" in exported.usage
    assert 0 <= exported.same <= exported.converted == exported.compared == 3


def test_a_run_with_objectives_of_every_documented_form(stored):
    seen = {}

    class TokenLoss:
        def sums(self, step):
            seen["references"] = step.references[0]
            seen["labels"] = step.detokenize(
                [token for token in step.batch.labels[0].tolist() if token >= 0][:-1]
            )
            return {"loss": step.logits.softmax(-1).square().sum(), "tokens": (step.batch.labels >= 0).sum()}

        def loss(self, sums):
            return sums["loss"] / sums["tokens"]

    def reward(hypotheses, references):
        seen["reward"] = (type(hypotheses[0]), type(references[0][0]))
        return [float(text in texts) for text, texts in zip(hypotheses, references, strict=True)]

    parts = [
        TokenLoss(),
        bleuprint.debleu_loss,
        objectives.PolicyGradient(reward=reward),
        objectives.MinimumRisk(reward=reward),
    ]
    run = bleuprint.train(
        start_from=UNTUNED,
        train="data/held-out",
        valid="data/valid",
        steps=5,
        objective=objectives.Mixture(*((0.1, part) for part in parts)),
        settings={"tuning.minutes": 0},
        out="run",
        quiet=True,
    )
    assert isinstance(parts[0], objectives.Objective)
    assert seen["references"] == [seen["labels"]]
    assert seen["reward"] == (str, str)
    assert (run.folder, run.model, run.recipe, run.report) == tuple(
        Path("run", name) for name in ("", "model", "recipe.toml", "report.html")
    )
    assert run.phases["custom"] == Path("run/phases/2-custom")
    assert run.finished
    assert {event["event"] for event in run.log} >= {"data", "validation", "phase", "finished"}
    assert not any(event.get("skipped_steps") for event in run.log)
