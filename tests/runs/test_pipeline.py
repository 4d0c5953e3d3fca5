import base64
import errno
import itertools
import json
import os
import shutil

import pytest
import torch
from filelock import FileLock
from support import toy

import bleuprint
from bleuprint import BleuprintError
from bleuprint.objectives import CrossEntropy
from bleuprint.recipes.loading import load_recipe
from bleuprint.runs.folder import copy_model
from bleuprint.translation.loading import load_generator


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def events(run, kind):
    return [event for event in run.log if event["event"] == kind]


def short(corpus, steps=16, **changes):
    return toy.options(corpus, steps, **{"validation.most": 6, "phases.1.share": 0.12} | changes)


@pytest.mark.parametrize("name", ["lstm_run", "transformer_run"])
def test_a_run_learns_and_keeps_the_best_of_its_phases(name, request, corpus):
    run = request.getfixturevalue(name)
    first, second = events(run, "phase")
    assert list(run.phases) == ["cross-entropy", "debleu"]
    assert second["gain"] == second["bleu"] - first["bleu"]
    sources, references = ((corpus / f"valid.{side}").read_text().splitlines() for side in ("de", "en"))
    bleu = bleuprint.score(bleuprint.load(run).translate(sources, search="greedy"), [references])["bleu"]
    assert bleu == pytest.approx(max(first["bleu"], second["bleu"]))
    assert bleu > 70
    kept = run.phases[events(run, "finished")[0]["phase"]]
    assert (run.model / "model.safetensors").samefile(kept / "model.safetensors")


def test_a_model_is_copied_where_the_disk_has_no_links(lstm_run, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    copy_model(lstm_run.model, tmp_path / "copy")
    assert weights(tmp_path / "copy") == weights(lstm_run.model)
    assert bleuprint.load(tmp_path / "copy").translate(["hund sieht katze"]) == ["dog sees cat"]


@pytest.mark.parametrize(("every", "steps"), [(50, [4, 8, 12, 16]), (5, [5, 10, 15, 16])])
def test_a_phase_validates_at_each_quarter_unless_it_soon_would_anyway(every, steps, corpus, tmp_path):
    phases = [{"name": "only", "batch_tokens": 100, "validate_every": every, "cross_entropy": {}}]
    run = bleuprint.train(out=tmp_path / "run", **short(corpus, phases=phases))
    assert [event["step"] for event in events(run, "validation")] == steps


def test_beam_search_may_choose_the_model(corpus, tmp_path):
    options = toy.options(corpus, 40, **{"validation.search": "beam", "validation.most": 30})
    run = bleuprint.train(out=tmp_path / "run", **options)
    sources, references = ((corpus / f"valid.{side}").read_text().splitlines()[::3] for side in ("de", "en"))
    texts = {search: bleuprint.load(run).translate(sources, search=search) for search in ("greedy", "beam")}
    scores = {search: bleuprint.score(own, [references])["bleu"] for search, own in texts.items()}
    (finished,) = events(run, "finished")
    assert finished["bleu"] == pytest.approx(scores["beam"]) != scores["greedy"]
    assert json.loads(run.outputs.read_text())["texts"][finished["phase"]]["greedy"] == texts["greedy"]
    assert (
        "validation BLEU, beam"
        in base64.b64decode(run.report.read_text().split("base64,")[1].split('"')[0]).decode()
    )


def test_a_runs_recipe_repeats_it(corpus, tmp_path):
    first = bleuprint.train(out=tmp_path / "first", **short(corpus))
    second = bleuprint.train(first.recipe, out=tmp_path / "second", quiet=True)
    assert weights(first.phases["debleu"]) == weights(second.phases["debleu"])


def test_a_phase_that_does_harm_stops_early_and_the_starting_model_is_kept(
    lstm_run, corpus, tmp_path, capsys
):
    options = toy.options(corpus, None) | {"recipe": None, "quiet": False}
    harmful = {
        "name": "harm",
        "learning_rate": 0.5,
        "validate_every": 3,
        "patience": 2,
        "average": 0,
        "custom": {},
    }
    options["settings"] = {"phases": [harmful], "tuning.minutes": 0}
    run = bleuprint.train(
        start_from=lstm_run,
        out=tmp_path / "run",
        objective=lambda logits, _: logits[..., 0].mean(),
        **options,
    )
    assert events(run, "phase")[0]["ended"] == "patience"
    assert weights(run.model) == weights(lstm_run.model) != weights(run.phases["harm"])
    assert "The starting model is at least as good, and is kept" in capsys.readouterr().err


@pytest.mark.parametrize("recipe", [None, "compare"])
def test_data_without_a_direction_is_read_in_the_starting_models(recipe, lstm_run, corpus, tmp_path):
    options = {"train": corpus / "train", "valid": corpus / "valid", "steps": 5, "quiet": True}
    options["settings"] = {"tuning.minutes": 0, "validation.most": 5}
    run = bleuprint.train(recipe, start_from=lstm_run, out=tmp_path / "run", **options)
    data = load_recipe(run.recipe, {}).data
    assert (data.source_lang, data.target_lang) == ("de", "en")
    with pytest.raises(BleuprintError, match="choose with --source-lang"):
        bleuprint.train(out=tmp_path / "other", **options)


def test_a_run_that_is_interrupted_at_any_save_ends_as_an_unbroken_one(corpus, tmp_path, monkeypatch):
    options = short(
        corpus, **{"phases.2.debleu": {"feed": "gumbel", "mask": "2:2"}, "phases.2.accumulate": 2}
    )
    unbroken = bleuprint.train(out=tmp_path / "unbroken", **options)
    moves, interruptions = 0, 0

    def interrupting(move):
        def interrupted(*paths):
            nonlocal moves
            moves -= 1
            if moves == 0:
                raise KeyboardInterrupt
            move(*paths)

        return interrupted

    monkeypatch.setattr(os, "replace", interrupting(os.replace))
    monkeypatch.setattr(os, "rename", interrupting(os.rename))
    for allowed in itertools.cycle([2, 11, 4, 13, 7, 1, 25, 9, 19, 33]):
        moves = allowed
        try:
            run = bleuprint.train(out=tmp_path / "broken", **options)
            break
        except KeyboardInterrupt:
            interruptions += 1
    assert interruptions >= 8
    assert [weights(folder) for folder in (run.model, *run.phases.values())] == [
        weights(folder) for folder in (unbroken.model, *unbroken.phases.values())
    ]
    assert [event | {"seconds": 0} for event in run.log] == [event | {"seconds": 0} for event in unbroken.log]


def test_a_full_disk_leaves_the_last_good_state(corpus, tmp_path, monkeypatch):
    from bleuprint.training import state

    save, calls = state.save_file, itertools.count()

    def filling(tensors, path, metadata):
        if next(calls) == 2:
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(tensors, path, metadata)

    monkeypatch.setattr(state, "save_file", filling)
    with pytest.raises(OSError, match="No space"):
        bleuprint.train(out=tmp_path, **short(corpus))
    assert state.load_state(tmp_path / "state/state.safetensors")[0].steps == 4
    assert not list(tmp_path.rglob(".*"))
    assert bleuprint.train(out=tmp_path, **short(corpus)).finished


def test_a_folder_is_never_taken_over(corpus, tmp_path):
    data = shutil.copytree(corpus, tmp_path / "data")
    run = bleuprint.train(out=tmp_path / "run", **short(corpus, 2))
    before = {path: path.stat().st_mtime_ns for path in run.folder.rglob("*.*")}
    bleuprint.train(out=run.folder, **short(data, 2))
    with pytest.raises(BleuprintError, match=r"steps: 2, now 3; phases.2.patience: 5, now 1.*recipe.toml$"):
        bleuprint.train(out=run.folder, **short(data, 3, **{"phases.debleu.patience": 1}))
    (data / "train.en").write_text((data / "train.en").read_text().replace("dog", "hound", 1))
    with pytest.raises(BleuprintError, match=r"\(the train data\); choose another --out$"):
        bleuprint.train(out=run.folder, **short(data, 2))
    with FileLock(run.folder / "state/lock"), pytest.raises(BleuprintError, match="another run is using"):
        bleuprint.train(out=run.folder, **short(corpus, 2))
    with pytest.raises(BleuprintError, match="holds other files"):
        bleuprint.train(out=data, **short(corpus, 2))
    assert before == {path: path.stat().st_mtime_ns for path in run.folder.rglob("*.*")}


class Faulty:
    def __init__(self, faults):
        self.steps, self.faults = itertools.count(), faults

    def sums(self, step):
        return CrossEntropy().sums(step)

    def loss(self, sums):
        return CrossEntropy().loss(sums) * (torch.nan if next(self.steps) in self.faults else 1)


def test_steps_that_are_not_finite_are_skipped_and_many_stop_the_run(corpus, tmp_path):
    run = bleuprint.train(out=tmp_path / "few", objective=Faulty({1, 2}), **short(corpus))
    assert events(run, "phase")[-1]["skipped_steps"] == 2
    assert all(
        weight.isfinite().all()
        for weight in load_generator(run.phases["custom"]).checkpoint.network.parameters()
    )
    with pytest.raises(BleuprintError, match=r"not finite for 20 steps in a row.*learning_rate"):
        bleuprint.train(out=tmp_path / "many", objective=Faulty(range(99)), **short(corpus, 50))


def test_pairs_are_set_aside_by_source_and_seen_test_sources_are_scored_apart(corpus, tmp_path, capsys):
    lines = [f"{source}\t{target}\n" for source, target in dict(toy.pairs(300, 4)).items()]
    (tmp_path / "train.tsv").write_text("".join(lines * 2))
    (tmp_path / "test.tsv").write_text("".join(lines[:40]) + "ganz neu\tall new\n")
    options = short(corpus, 2) | {
        "train": tmp_path / "train.tsv",
        "valid": None,
        "test": tmp_path / "test.tsv",
        "quiet": False,
    }
    run = bleuprint.train(out=tmp_path / "run", **options)
    assert run.log[0]["train"]["kept"] == 2 * (len(lines) - len(lines) // 10)
    assert run.log[0]["valid_seen_in_training"] == []
    seen = len(run.log[0]["test_seen_in_training"])
    assert {event["part"]: event["sentences"] for event in events(run, "test")} == {
        "all": 41,
        "new": 41 - seen,
        "seen": seen,
    }
    assert "--from" in capsys.readouterr().err


@pytest.mark.parametrize("given", [True, False])
def test_without_test_data_the_report_rests_on_sources_that_chose_nothing(
    given, corpus, tmp_path, monkeypatch
):
    from bleuprint.runs import training

    pairs, chose = list(dict(toy.pairs(2000, 6)).items())[:1800], set()
    data = (
        {"train": pairs[200:] + pairs[:20], "valid": pairs[:200] * 2}
        if given
        else {"train": pairs, "valid": None}
    )

    def tune(generator, valid, *_):
        chose.update(example.source for example in valid)
        raise training.TooLittleError

    monkeypatch.setattr(training, "tune_generator", tune)
    options = short(corpus, 2, **{"tuning.minutes": 1}) | data
    run = bleuprint.train(out=tmp_path / "run", with_memory=True, **options)
    outputs = json.loads(run.outputs.read_text())
    scored = set(outputs["sources"])
    assert (outputs["split"], len(scored), len(chose)) == (
        ("held back", 67, 133) if given else ("held back", 60, 120)
    )
    assert not scored & chose
    if given:
        assert not scored & set(dict(data["train"]))
    assert run.log[0]["train"]["kept"] == 1620
    assert "exact" not in outputs["memory"]["bands"]


@pytest.mark.parametrize("name", ["paper-de-en", "paper-en-fr"])
def test_the_papers_recipes_take_a_step_in_every_phase(name, corpus, tmp_path):
    smaller = {"model.embedding": 8, "model.hidden": 8, "tuning.minutes": 0, "validation.most": 4}
    run = bleuprint.train(out=tmp_path, **toy.options(corpus, 6) | {"recipe": name, "settings": smaller})
    assert load_recipe(run.recipe, {}).parents["debleu-1-0"] == list(run.phases)[2]
    masks = [phase.objectives["debleu"].mask for phase in load_recipe(run.recipe, {}).phases[1:4]]
    assert masks == ["2:2", "4:2" if name == "paper-de-en" else "8:2", "1:0"]
    assert [event["step"] for event in events(run, "phase")] == [1, 2, 3, 4, 5, 6]
    assert list(run.phases)[4:] == ["policy-gradient", "control"]


def test_policy_gradient_mixes_with_cross_entropy_in_a_recipe_and_curves_are_tracked(
    lstm_run, corpus, tmp_path
):
    phase = {
        "name": "reward",
        "batch_tokens": 60,
        "policy_gradient": {"weight": 0.3, "samples": 2},
        "cross_entropy": {},
    }
    settings = {"phases": [phase], "tuning.minutes": 0, "trackers": ["tensorboard"], "validation.most": 4}
    run = bleuprint.train(
        start_from=lstm_run, out=tmp_path, **toy.options(corpus, 2) | {"settings": settings}
    )
    assert weights(run.phases["reward"]) != weights(run.phases["start"])
    (curves,) = (tmp_path / "curves").glob("events.*")
    assert b"bleu" in curves.read_bytes()


def test_two_processes_train_one_model_and_share_the_validation(corpus, tmp_path, torchrun):
    one = bleuprint.train(
        out=tmp_path / "one",
        **toy.options(corpus, 8, **{"model.dropout": 0, "phases.1.accumulate": 2, "phases.2.accumulate": 2}),
    )
    done = torchrun(
        "-m",
        "bleuprint",
        "train",
        one.recipe,
        "--out",
        tmp_path / "two",
        "--set",
        "phases.1.accumulate=1",
        "--set",
        "phases.2.accumulate=1",
    )
    assert done.returncode == 0, done.stderr
    two = type(one)(tmp_path / "two")
    for name in ("loss", "chrf"):
        assert [each[name] for each in events(two, "validation")] == pytest.approx(
            [each[name] for each in events(one, "validation")], abs=1e-3
        )
