"""The memory and the glossary, from training to correcting, on the toy language."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean

import pytest
from support import toy

import bleuprint
from bleuprint import BleuprintError
from bleuprint.formats.examples import context_of
from bleuprint.translation.confidence import confidence
from bleuprint.translation.engine import Engine
from bleuprint.translation.loading import load_generator

SOURCE = "hund sieht katze und vogel"


@pytest.fixture
def run(lstm_run, tmp_path):
    return shutil.copytree(lstm_run, tmp_path / "run")


def table(path, *rows):
    path.write_text("".join("\t".join(row) + "\n" for row in (("de", "en"), *rows)))
    return path


def test_a_loaded_model_follows_corrections_at_once_and_its_folder_does_not(run, monkeypatch):
    model = bleuprint.load(run)
    (before,) = model.translations([SOURCE])
    assert before == bleuprint.load(run / "model").translations([SOURCE])[0]
    assert bleuprint.learn(run, [(SOURCE, "First try"), (SOURCE, "Approved ☃")], quiet=True) == 2
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "batches", None)  # no search may run
        (stored,) = model.translations([SOURCE])
    assert (stored.text, stored.match.kind, stored.flags) == ("Approved ☃", "exact", {"match"})
    for other in (bleuprint.load(run / "model"), bleuprint.load(run, memory=False)):
        assert other.translate([SOURCE]) == [before.text]
    assert bleuprint.learn(run, [(SOURCE, "First try"), (SOURCE, "Approved ☃")], forget=True, quiet=True) == 2
    assert model.translations([SOURCE]) == [before]


@pytest.mark.parametrize("search", ["greedy", "beam", "sqd", "sample", "mbr"])
def test_every_search_takes_both_guides_alike_in_a_batch_and_alone(run, search):
    bleuprint.learn(run, list(toy.pairs(30, seed=9)), quiet=True)
    model, sources = bleuprint.load(run, glossary={"hund": "dog"}), [SOURCE, "", "fisch mag %s", "rot"]
    found = model.translations(sources, search=search)
    assert [output.text for output in found] == [
        model.translate([text], search=search)[0] for text in sources
    ]
    assert found[0].match.kind == "close"
    assert 0 < found[0].match.similarity < 1
    placed = model.translations([SOURCE], search=search, glossary={"hund": "fish"})[0]
    assert placed.text == found[0].text.replace("dog", "fish") != found[0].text
    assert search == "mbr" or {"memory", "glossary"} <= found[0].hypotheses[0].terms.keys()


def test_a_close_match_makes_its_wording_likelier(run):
    sources = [f"hund sieht {noun} und vogel" for noun in ("alt", "rot", "klein")]
    bleuprint.learn(
        run,
        [(source, f"dog likes {toy.WORDS[source.split()[2]]} and bird") for source in sources],
        quiet=True,
    )
    assert bleuprint.load(run / "model").translate([SOURCE]) == ["dog sees cat and bird"]
    model = load_generator(run)
    guided = (
        replace(model, config=model.config.replace(memory_weights={"bias": bias})) for bias in (-6, -3.5)
    )
    kept, followed = (each.generate([SOURCE])[0].hypotheses[0] for each in guided)
    assert (kept.text, followed.text) == ("dog sees cat and bird", "dog likes cat and bird")
    assert followed.terms["memory"] > 1 > abs(kept.terms["memory"])


def test_threads_share_a_model_each_with_its_own_glossary(transformer_run, tmp_path):
    model = bleuprint.load(
        transformer_run, memory=table(tmp_path / "memory.tsv", ("rot und alt", "red and old"))
    )

    def translate(target):
        return model.translations([SOURCE], glossary={"katze": target})[0]

    targets = ["fish", "small", "old", "red"] * 2
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(translate, targets))
    assert found == list(map(translate, targets))
    assert all(
        target in output.text and output.glossary[0].used
        for target, output in zip(targets, found, strict=True)
    )


def test_a_match_keeps_the_lines_and_fields_and_is_checked_against_the_glossary(run, cli, tmp_path):
    cli("learn", run, table(tmp_path / "new.tsv", ("hund 3", "hound 3")))
    (text := tmp_path / "in.txt").write_text(f"hund 3\nhund 45\n{SOURCE}\n")
    assert cli("translate", run, text, "--n-best", 2).out.splitlines()[:4] == ["hound 3", "", "hound 45", ""]
    glossary = table(tmp_path / "terms.tsv", ("hund", "dog"), ("hund", "!hound"))
    exact, adapted, searched = map(
        json.loads, cli("translate", run, text, "--json", "--glossary", glossary).out.splitlines()
    )
    assert exact.keys() == searched.keys()
    assert [finding["message"] for finding in exact["findings"]] == [
        "the glossary wants `dog` for `hund`",
        "the glossary forbids `hound`",
    ]
    assert (adapted["match"]["kind"], searched["findings"]) == ("adapted", [])
    assert "hound" not in cli("translate", run, text, "--no-memory").out
    text.write_text("hund 3")
    cli("translate", run, text, "--trace", tmp_path / "trace.svg")
    assert "favoured by the memory" in (tmp_path / "trace.svg").read_text()


def test_a_catalog_is_filled_by_context(run, cli, tmp_path):
    bleuprint.learn(run, [("rot", "Red!", "title"), ("rot", "reddish", "colour")], quiet=True)
    (catalog := tmp_path / "gaps.po").write_text('msgctxt "title"\nmsgid "rot"\nmsgstr ""\n')
    assert 'msgstr "Red!"' in cli("translate", run, catalog).out
    assert bleuprint.load(run).translate(["rot"] * 2, contexts=["title", None]) == ["Red!", "reddish"]


def test_a_memory_file_serves_any_model_and_survives_tmx(lstm_run, cli, tmp_path):
    pairs = [
        ("a <inline1>b</inline1><inline2/> & <c>", "x <inline1>y</inline1><inline2/>", "menu"),
        ("rot", "Red", None),
    ]
    bleuprint.learn(path := tmp_path / "team.sqlite", pairs, quiet=True)
    assert bleuprint.load(lstm_run.model, memory=path).translate(["rot"]) == ["Red"]
    assert "names no languages" in cli("learn", path, "--export", tmp_path / "out.tmx", fails=True).err
    cli("learn", path, "--export", tmp_path / "out.tmx", "--source-lang", "de", "--target-lang", "en")
    assert [
        (pair.source, *pair.targets, context_of(pair)) for pair in bleuprint.read(tmp_path / "out.tmx")
    ] == pairs


def test_what_cannot_be_a_memory_is_refused_by_name(run, photo_run, tmp_path):
    french = tmp_path / "french.sqlite"
    bleuprint.learn(french, [("a", "b")], source_lang="de", target_lang="fr", quiet=True)
    faults = {
        "a model folder never holds": lambda: bleuprint.learn(run / "model", [("a", "b")]),
        "neither a run folder nor a memory file": lambda: bleuprint.learn(
            table(tmp_path / "t.tsv"), [("a", "b")]
        ),
        "pair 2 must be": lambda: bleuprint.learn(run, [("a", "b"), ("a", " ")]),
        "no pairs to learn": lambda: bleuprint.learn(run, []),
        "captions photos": lambda: bleuprint.learn(photo_run, [("a", "b")]),
        "for translating": lambda: bleuprint.load(photo_run, glossary={"a": "b"}),
        "de to fr, not de to en": lambda: bleuprint.load(run, memory=french),
        "is for a name on the Hub": lambda: bleuprint.load(run, revision="main"),
    }
    for cause, fault in faults.items():
        with pytest.raises(BleuprintError, match=cause):
            fault()
    assert bleuprint.load(run).translations(["a"])[0].match is None


def test_training_keeps_every_pair_but_scores_none_that_it_holds(tmp_path, cli):
    pairs = dict(toy.pairs(300, seed=4)) | {"hund " * 400 + "alt": "too long to train on"}
    options = toy.options(tmp_path, steps=4) | {
        "train": table(tmp_path / "train.tsv", *pairs.items()),
        "valid": None,
    }
    run = bleuprint.train(out=tmp_path / "run", with_memory=True, **options)
    assert bleuprint.load(run).translate(pairs) == list(pairs.values())
    assert set(json.loads(run.outputs.read_text())["memory"]["bands"]).isdisjoint({"exact", "adapted"})
    assert "With the memory" in run.report.read_text()
    assert "took over" in run.report.read_text()
    assert not any(b"too long to" in path.read_bytes() for path in run.model.iterdir())

    forgotten = next(iter(pairs.items()))
    bleuprint.learn(run, [forgotten], forget=True, quiet=True)
    bleuprint.train(out=run.folder, with_memory=True, **options)
    assert bleuprint.load(run).translations(forgotten[:1])[0].match.kind == "close"

    test = table(tmp_path / "test.tsv", *list(pairs.items())[1:9])
    (alone,) = bleuprint.evaluate(run.model, test=test, search="greedy", quiet=True)
    (result,) = bleuprint.evaluate(run, test=test, glossary={"hund": "dog"}, search="greedy", quiet=True)
    everything, *bands = result["guided"]["bands"]
    assert result["bleu"] == alone["bleu"] == everything["alone"] < everything["guided"] < 100
    assert sum(band["sentences"] for band in bands if band["band"] != "exact") == 8
    assert result["guided"]["terms"]["found"] == sum("hund" in line for line in test.read_text().splitlines())
    assert "with its memory: BLEU" in cli("evaluate", run.folder, "--test", test, "--search", "greedy").out


def test_tuning_takes_a_memory_and_calibrates_confidence(run, corpus, monkeypatch):
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 0)
    monkeypatch.setattr("bleuprint.tuning.predictors._CHECKS", 1)
    bleuprint.tune(run / "model", valid=corpus / "valid", memory=corpus / "test", minutes=100, quiet=True)
    sources, references = zip(*toy.pairs(200, 9), strict=True)
    outputs = bleuprint.load(run).translations(sources)
    right = fmean(output.text == reference for output, reference in zip(outputs, references, strict=True))
    assert outputs[0].calibrated
    assert fmean(output.confidence for output in outputs) == pytest.approx(right, abs=0.1)
    assert fmean(confidence(output.evidence, {}) for output in outputs) != pytest.approx(right, abs=0.1)


def test_a_model_that_has_been_used_can_be_pickled_with_its_memories(run, tmp_path):
    bleuprint.learn(run, [("hund", "hound")], quiet=True)
    (tmp_path / "more.tsv").write_text("de\ten\nkatze\tkitten\n")
    model, texts = (
        bleuprint.load(run, memory=tmp_path / "more.tsv", glossary={"vogel": "fish"}),
        ["hund", "katze", SOURCE],
    )
    expected = model.translate(texts)
    assert expected[:2] == ["hound", "kitten"]
    assert pickle.loads(pickle.dumps(model)).translate(texts) == expected
